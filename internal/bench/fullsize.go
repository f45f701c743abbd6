//go:build linux

package main

import (
	"archive/tar"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"os"
	"path"
	"path/filepath"

	"github.com/klauspost/compress/flate"

	"github.com/rocm-prune/rocm-prune/archive"
)

// A tarball of full size has each large file of a stand-in so many times as long, and each
// small one so many times over.
const (
	fullSizeFactor = 11
	largeFile      = 1 << 20
)

// fullSize returns a tarball of the real one's size, and builds it from a stand-in if need be.
func fullSize(cache, standIn string) (string, error) {
	name := filepath.Join(cache, "full-size.tar.gz")
	if _, err := os.Stat(name); err == nil {
		return name, nil
	}
	log.Print("building the tarball of full size")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	f, err := os.Create(name + ".part")
	if err != nil {
		return "", err
	}
	if err := errors.Join(enlarge(standIn, f), f.Close()); err != nil {
		return "", err
	}
	return name, os.Rename(f.Name(), name)
}

func enlarge(standIn string, out io.Writer) error {
	m := newMember(out)
	if err := forEachEntry(standIn, m.addEnlarged); err != nil {
		return err
	}
	return m.end()
}

// A member is one gzip member, joined from stretches that are compressed alone. So one
// that comes again need not be compressed again.
type member struct {
	out        *bufio.Writer // keeps its first error for Flush
	compressor *flate.Writer
	crc, size  uint32
}

// emptyLastBlock ends a deflate stream.
const emptyLastBlock = "\x03\x00"

type stretch struct{ plain, packed []byte }

func newMember(out io.Writer) *member {
	m := &member{out: bufio.NewWriterSize(out, 1<<20)}
	m.compressor, _ = flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
	_, _ = m.out.WriteString("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03")
	return m
}

func (m *member) compress(plain []byte) stretch {
	var packed bytes.Buffer
	m.compressor.Reset(&packed)
	_, _ = m.compressor.Write(plain) // a buffer takes all
	_ = m.compressor.Flush()
	return stretch{plain, packed.Bytes()}
}

func (m *member) add(s stretch) {
	m.crc, m.size = crc32.Update(m.crc, crc32.IEEETable, s.plain), m.size+uint32(len(s.plain))
	_, _ = m.out.Write(s.packed)
}

func (m *member) addEnlarged(e *archive.Entry) error {
	content, err := io.ReadAll(e)
	if err != nil {
		return err
	}
	copies, repeats := 1, 1
	if e.Size >= largeFile {
		repeats = fullSizeFactor
	} else if e.Kind == archive.File {
		copies = fullSizeFactor
	}
	types := map[archive.Kind]byte{archive.Directory: tar.TypeDir, archive.Symlink: tar.TypeSymlink, archive.HardLink: tar.TypeLink}
	h := tar.Header{Typeflag: types[e.Kind], Name: e.Name, Linkname: e.Link, Size: e.Size * int64(repeats), Mode: int64(e.Mode), ModTime: e.ModTime, Format: tar.FormatGNU}
	body, padding := m.compress(content), m.compress(make([]byte, -h.Size&511))
	for i := range copies {
		if i > 0 {
			dir, base := path.Split(e.Name)
			h.Name = fmt.Sprintf("%s%d-%s", dir, i, base)
		}
		var header bytes.Buffer
		if err := tar.NewWriter(&header).WriteHeader(&h); err != nil {
			return err
		}
		m.add(m.compress(header.Bytes()))
		for range repeats {
			m.add(body)
		}
		m.add(padding)
	}
	return nil
}

func (m *member) end() error {
	m.add(m.compress(make([]byte, 1024)))
	_, _ = m.out.Write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32([]byte(emptyLastBlock), m.crc), m.size))
	return m.out.Flush()
}
