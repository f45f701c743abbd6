// Package sample makes archives in the shape of TheRock's, for tests, the demo
// and the benchmark. Each entry is labelled with its owner as it is made, and so
// independently of the rules.
//
// Start with [ROCm] for the entries, and pack them with [Tar] and [Gzip].
package sample

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"
)

// An Entry is a member of an archive. A name that ends in a slash is a directory.
type Entry struct {
	Name     string
	Data     []byte
	Symlink  string
	HardLink string
	Mode     int64  // zero means 755 for a directory, and else 644
	Owner    string // the target that the entry belongs to, if any
}

// File returns a regular file.
func File(name, content string) Entry { return Entry{Name: name, Data: []byte(content)} }

// Kernel returns one kernel file, which is enough for an archive to have the target.
func Kernel(target string) Entry {
	return Entry{Name: "lib/rocblas/library/Kernels.so-000-" + target + ".hsaco", Data: []byte(target), Owner: target}
}

// Header returns the entry's tar header.
func (e Entry) Header() *tar.Header {
	h := &tar.Header{Name: e.Name, Mode: 0o644, Size: int64(len(e.Data)), ModTime: time.Unix(1_790_000_000, 0), Format: tar.FormatGNU}
	switch {
	case e.Symlink != "":
		h.Typeflag, h.Linkname, h.Mode = tar.TypeSymlink, e.Symlink, 0o777
	case e.HardLink != "":
		h.Typeflag, h.Linkname = tar.TypeLink, e.HardLink
	case strings.HasSuffix(e.Name, "/"):
		h.Typeflag, h.Mode = tar.TypeDir, 0o755
	}
	if e.Mode != 0 {
		h.Mode = e.Mode
	}
	return h
}

// Tar packs entries in their order.
func Tar(entries ...Entry) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range entries {
		must(0, w.WriteHeader(e.Header()))
		must(w.Write(e.Data))
	}
	must(0, w.Close())
	return archive.Bytes()
}

// Gzip compresses with the standard library.
func Gzip(data []byte) []byte {
	var packed bytes.Buffer
	writeAll(gzip.NewWriter(&packed), data)
	return packed.Bytes()
}

func writeAll(w io.WriteCloser, data []byte) {
	must(w.Write(data))
	must(0, w.Close())
}

func must(_ int, err error) {
	if err != nil {
		panic(err)
	}
}

// Kept returns the entries that a run for the targets must keep.
func Kept(entries []Entry, kpack string, targets ...string) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool {
		isPack := strings.Contains(e.Name, ".kpack/")
		isOtherPack := isPack && e.Data != nil && !strings.HasPrefix(path.Base(e.Name), "blas_")
		return e.Owner != "" && !slices.Contains(targets, e.Owner) || isPack && kpack == "drop" || isOtherPack && kpack == "blas"
	})
}

// Noise returns bytes that do not compress.
func Noise(seed uint64, size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data))
	return data
}

// Words returns bytes that compress to about a third, with matches at all distances.
func Words(seed uint64, size int) []byte {
	random, words := rand.New(rand.NewPCG(seed, 1)), Noise(seed, 4096)
	var data []byte
	for len(data) < size {
		at := random.IntN(len(words)/8-2) * 8
		data = append(data, words[at:at+3+random.IntN(12)]...)
	}
	return data[:size]
}
