package prune_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// The wheels of the test of random lives.

// A wheelRelease is one version as a package index, and a twin in which one file differs.
type wheelRelease struct {
	files, twin    map[string][]byte // by their URL paths
	hasRightRecord bool
}

// drawWheels packs a tree as wheels, whose RECORDs may be wrong.
func drawWheels(t *rapid.T, version string, tree []sample.Entry) wheelRelease {
	record := rapid.SampledFrom([]string{"right", "right", "right", "of other files", "garbage"}).Draw(t, "RECORD")
	swapped := rapid.SampledFrom([]string{"lib/mark", "bin/mark"}).Draw(t, "swapped file") // in devel, or in core
	pack := func(mark string) map[string][]byte {
		wheels := sample.Wheels(version, lastOfEachName(append(slices.Clone(tree), sample.File(swapped, mark))))
		for i := range wheels {
			switch record {
			case "garbage":
				wheels[i].Record = []byte("\"a,b\n\x00")
			case "of other files":
				wheels[i].Record = misleadingRecord(wheels[i])
			}
		}
		return sample.PackageIndex(wheels...)
	}
	return wheelRelease{files: pack("original"), twin: pack("replaced"), hasRightRecord: record == "right"}
}

// lastOfEachName resolves the names that a tar has twice, which no wheel does.
func lastOfEachName(tree []sample.Entry) (unique []sample.Entry) {
	for _, e := range tree {
		if i := slices.IndexFunc(unique, func(other sample.Entry) bool { return other.Name == e.Name }); i >= 0 {
			unique[i] = e
		} else if e.Name != "" {
			unique = append(unique, e)
		}
	}
	return unique
}

// misleadingRecord gives each member the digest of a content that is likely to be on disk under some other name.
func misleadingRecord(w sample.Wheel) (record []byte) {
	digest := sha256.Sum256(sample.Noise(0, blobSize))
	for _, e := range w.Members {
		record = fmt.Appendf(
			record,
			"%s,sha256=%s,%d\n",
			e.Name,
			base64.RawURLEncoding.EncodeToString(digest[:]),
			len(e.Data),
		)
	}
	return record
}

// publishWheels puts a version's wheels on the server, in the place of any that it had.
func (s *lifeServer) publishWheels(files map[string][]byte) {
	s.set(func() {
		for urlPath, content := range files {
			if strings.HasSuffix(urlPath, ".whl") {
				s.files[urlPath[1:]] = content
			}
		}
	})
}

// swapWheels replaces the wheels that the options name by their twins.
func (l *life) swapWheels() {
	r := l.wheels[l.opts.Source]
	r.files, r.twin = r.twin, r.files
	l.wheels[l.opts.Source], l.isSpoiled, l.wasSwapped = r, true, true
	l.server.publishWheels(r.files)
}

// halfUpload takes one of the wheels that the options name off the server, or cuts it short.
func (l *life) halfUpload(choice int) {
	var names []string
	for urlPath := range l.wheels[l.opts.Source].files {
		if strings.HasSuffix(urlPath, ".whl") {
			names = append(names, urlPath[1:])
		}
	}
	slices.Sort(names)
	name := names[choice/2%len(names)]
	l.server.set(func() {
		if content := l.server.files[name]; choice%2 == 0 {
			l.server.files[name] = content[:len(content)/2]
		} else {
			delete(l.server.files, name)
		}
	})
}
