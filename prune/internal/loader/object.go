package loader

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// The limits on what one file may claim.
const (
	maxNeeded   = 4096
	maxNameSize = 4096
	maxPathSize = 64 << 10
)

// An Object is a program or a shared library.
type Object struct {
	Windows   bool
	Machine   uint16
	IsProgram bool
	Soname    string
	Needed    []string

	// The directories of DT_RPATH and DT_RUNPATH; nil where the tag is absent.
	RPath, RunPath []string
}

// Suits reports whether o and other can be in one process.
func (o *Object) Suits(other *Object) bool {
	return o.Windows == other.Windows && o.Machine == other.Machine
}

// readObject returns the object in a file, or nil if the file is something else, such
// as GPU code.
func readObject(path string) (*Object, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	o, err := parse(io.NewSectionReader(f, 0, info.Size()))
	if extension := strings.ToLower(filepath.Ext(path)); errors.Is(err, errNoSignature) && extension != ".dll" && extension != ".exe" {
		return nil, nil // much else starts with MZ
	}
	return o, err
}

func parse(file *io.SectionReader) (*Object, error) {
	o, err := parseByMagic(file)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errCut
	}
	return o, err
}

func parseByMagic(file *io.SectionReader) (*Object, error) {
	var magic [4]byte
	switch n, _ := file.ReadAt(magic[:], 0); {
	case string(magic[:n]) == "\x7fELF":
		return parseELF(file)
	case string(magic[:2]) == "MZ":
		return parsePE(file)
	}
	return nil, nil
}

// guarded calls debug/elf or debug/pe, which do not promise to survive damaged
// files. A panic in our own code is not caught, so that its fuzzer sees it.
func guarded[F any](open func(io.ReaderAt) (*F, error), file io.ReaderAt) (f *F, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			f, err = nil, fmt.Errorf("%v", cause)
		}
	}()
	return open(file)
}

var errCut = errors.New("it is cut short")

// A segment maps addresses to a part of the file.
type segment struct{ address, offset, size uint64 }

// An image reads a file by the addresses that it has when loaded.
type image struct {
	file     *io.SectionReader
	segments []segment
}

// at returns the bytes from an address to the end of its segment.
func (m *image) at(address uint64) io.Reader {
	for _, s := range m.segments {
		if skip := address - s.address; address >= s.address && skip < s.size {
			return io.NewSectionReader(m.file, int64(s.offset+skip), int64(s.size-skip))
		}
	}
	return strings.NewReader("")
}

func (m *image) add(s segment) error {
	if size := uint64(m.file.Size()); s.size > 0 && (s.offset > size || s.size > size-s.offset) {
		return errCut
	}
	m.segments = append(m.segments, s)
	return nil
}

func (m *image) text(address uint64, limit int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(m.at(address), limit))
	text, _, ended := strings.Cut(string(data), "\x00")
	if err != nil || !ended {
		return "", errors.New("a name in it lies outside the file, or has no end")
	}
	return strings.Clone(text), nil
}

func (o *Object) need(m *image, address uint64) error {
	if len(o.Needed) == maxNeeded {
		return fmt.Errorf("it needs more than the limit of %d libraries", maxNeeded)
	}
	name, err := m.text(address, maxNameSize)
	o.Needed = append(o.Needed, name)
	return err
}
