//go:build linux

package main

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/rules"
)

const (
	wheelVersion = "10.1.0"
	wheelTag     = "py3-none-linux_x86_64"

	// joinedTree is the folder of a wheelhouse in which bsdtar has laid its wheels over each other.
	joinedTree = "joined"
)

// cached returns a path in the cache for something that is made from input, and
// calls build first if it is not there.
func (b *bench) cached(kind, input string, build func(path string) error) (string, error) {
	path, err := filepath.Abs(filepath.Join(b.cache,
		fmt.Sprintf("%s-%s-%d", kind, filepath.Base(input), diskSize(input))))
	if err != nil || diskSize(path) > 0 {
		return path, err
	}
	log.Print("building ", path)
	part := path + ".part"
	if err := errors.Join(os.RemoveAll(part), os.MkdirAll(b.cache, 0o755)); err != nil {
		return "", err
	}
	if err := build(part); err != nil {
		return "", err
	}
	return path, os.Rename(part, path)
}

// wheelhouseOf returns a package index with the runtime wheels of a tarball, for the seven targets.
func (b *bench) wheelhouseOf(input string) (string, error) {
	return b.cached("wheels", input, func(house string) error {
		if err := packWheels(input, house); err != nil {
			return err
		}
		_, err := b.time(`mkdir "$DIR"; for wheel in "$HOUSE"/*/*.whl; do
			bsdtar -xf "$wheel" -C "$DIR" --strip-components 1 '_rocm_sdk_*'; done`,
			"HOUSE="+house, "DIR="+filepath.Join(house, joinedTree))
		return err
	})
}

// forEachEntry calls visit for the entries of a tarball.
func forEachEntry(input string, visit func(*archive.Entry) error) error {
	source, err := archive.OpenFile(context.Background(), input)
	if err != nil {
		return err
	}
	defer source.Close()
	reader, err := archive.NewReader(context.Background(), source, archive.ReadOptions{})
	if err != nil {
		return err
	}
	for e, err := range reader.All() {
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// packWheels splits the files that the runtime profile keeps as AMD does: by
// target, and else into the core and the libraries. Wheels hold no links.
func packWheels(input, house string) error {
	rs, err := rules.Parse(nil)
	if err != nil {
		return err
	}
	selection := &rules.Selection{Targets: strings.Split(sevenTargets, ",")}
	filter, err := rs.NewFilter(rules.Policy{Selection: selection, Kpack: rules.KpackKeep, Profile: "runtime"})
	if err != nil {
		return err
	}
	wheels := map[string]*wheelWriter{}
	names := []string{rs.Wheels.Core, rs.Wheels.Libraries}
	for _, target := range selection.Targets {
		names = append(names, rs.Wheels.DeviceOf(target))
	}
	for _, name := range names {
		if wheels[name], err = createWheel(house, name); err != nil {
			return err
		}
	}
	err = forEachEntry(input, func(e *archive.Entry) error {
		path := archive.Clean(e.Name)
		switch v := filter.Judge(path); {
		case !v.Keep || e.Kind != archive.File:
			return nil
		case selection.Has(v.Target):
			return wheels[rs.Wheels.DeviceOf(v.Target)].add("_rocm_sdk_libraries/"+path, e.Mode, e)
		case slices.Contains([]string{"", "base", "hip", "compiler"}, v.Component):
			return wheels[rs.Wheels.Core].add("_rocm_sdk_core/"+path, e.Mode, e)
		}
		return wheels[rs.Wheels.Libraries].add("_rocm_sdk_libraries/"+path, e.Mode, e)
	})
	for _, w := range wheels {
		err = errors.Join(err, w.finish())
	}
	return err
}

// A wheelWriter writes the one wheel of a package.
type wheelWriter struct {
	name, stem string // such as rocm-sdk-core and rocm_sdk_core-10.1.0
	file       *os.File
	zip        *zip.Writer
	record     strings.Builder
}

// createWheel starts a wheel, and writes the package's page.
func createWheel(house, name string) (w *wheelWriter, err error) {
	w = &wheelWriter{name: name, stem: strings.ReplaceAll(name, "-", "_") + "-" + wheelVersion}
	dir, fileName := filepath.Join(house, name), w.stem+"-"+wheelTag+".whl"
	page := fmt.Appendf(nil, "<a href=%q>%s</a>\n", fileName, fileName)
	if err := errors.Join(os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "index.html"), page, 0o644)); err != nil {
		return nil, err
	}
	if w.file, err = os.Create(filepath.Join(dir, fileName)); err != nil {
		return nil, err
	}
	const level = 6 // zlib's default, which Python's packagers use
	compressor, err := flate.NewWriter(nil, level)
	w.zip = zip.NewWriter(w.file)
	w.zip.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) {
		compressor.Reset(out)
		return compressor, nil
	})
	return w, err
}

func (w *wheelWriter) add(name string, mode fs.FileMode, content io.Reader) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(mode & 0o755)
	out, err := w.zip.CreateHeader(header)
	if err != nil {
		return err
	}
	digest := sha256.New()
	size, err := io.Copy(io.MultiWriter(out, digest), content)
	fmt.Fprintf(&w.record, "%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(digest.Sum(nil)), size)
	return err
}

func (w *wheelWriter) finish() error {
	info := w.stem + ".dist-info/"
	addText := func(name, text string) error { return w.add(info+name, 0o644, strings.NewReader(text)) }
	return errors.Join(
		addText("METADATA", "Metadata-Version: 2.4\nName: "+w.name+"\nVersion: "+wheelVersion+"\n"),
		addText("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: "+wheelTag+"\n"),
		addText("RECORD", w.record.String()+info+"RECORD,,\n"),
		w.zip.Close(), w.file.Close())
}

// keptMembersSize returns the compressed size of the wheels' members that a directory has.
func keptMembersSize(house, dir string) (size int64, err error) {
	for _, path := range wheelsIn(house) {
		wheel, err := zip.OpenReader(path)
		if err != nil {
			return 0, err
		}
		for _, member := range wheel.File {
			_, name, _ := strings.Cut(member.Name, "/")
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				size += int64(member.CompressedSize64)
			}
		}
		wheel.Close()
	}
	return size, nil
}

func wheelsIn(house string) []string {
	paths, _ := filepath.Glob(filepath.Join(house, "*", "*.whl")) // the pattern is valid
	return paths
}

// largeZipOf returns a zip with one member past 4 GiB, which repeats the start of a tarball's libraries.
func (b *bench) largeZipOf(input string) (string, error) {
	const stretchSize, repeats = 64 << 20, 68
	return b.cached("large-member", input, func(path string) error {
		var content []byte
		err := forEachEntry(input, func(e *archive.Entry) error {
			if !strings.Contains(e.Name, ".so") || strings.Contains(e.Name, "gfx") {
				return nil
			}
			more, err := io.ReadAll(io.LimitReader(e, int64(stretchSize-len(content))))
			content = append(content, more...)
			return err
		})
		if err != nil {
			return err
		}
		return writeRepeatingZip(path, newMember(io.Discard).compress(content),
			repeats*stretchSize/max(1, len(content)))
	})
}

func writeRepeatingZip(path string, s stretch, repeats int) error {
	header := &zip.FileHeader{
		Name: "lib/liblarge.a", Method: zip.Deflate,
		UncompressedSize64: uint64(repeats * len(s.plain)),
		CompressedSize64:   uint64(repeats*len(s.packed) + len(emptyLastBlock)),
	}
	for range repeats {
		header.CRC32 = crc32.Update(header.CRC32, crc32.IEEETable, s.plain)
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := zip.NewWriter(f)
	out, err := w.CreateRaw(header)
	for i := 0; i < repeats && err == nil; i++ {
		_, err = out.Write(s.packed)
	}
	if err == nil {
		_, err = io.WriteString(out, emptyLastBlock)
	}
	return errors.Join(err, w.Close(), f.Close())
}
