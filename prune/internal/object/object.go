// Package object reads programs and shared libraries in the ELF and PE formats. It can also
// compute the patches that give a copy of an ELF file another run path.
//
// Start at [Read], which reads only the headers. Methods such as [Object.ReadSymbols] read the
// larger tables on demand, and [Object.WithOwnPath] changes the run path. No length in a file is
// trusted, and none of the file's code is run.
package object

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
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
	IsSigned  bool // the file has a signature, which any patch would invalidate
	Soname    string
	Needed    []string

	// The directories of DT_RPATH and DT_RUNPATH; nil where the tag is absent.
	RPath, RunPath []string

	Interpreter          string // the loader that a program names
	WantsExecutableStack bool
	IsOnlyProgram        bool // it was linked as a program, so glibc refuses to load it as a library
	SkipsSystemDirs      bool // it was linked with -z nodefaultlib

	NeededVersions []NeededVersion
	Versions       []string // the symbol versions that the object defines
	KnowsVersions  bool     // the object defines or needs at least one symbol version

	node     *tree.Node
	segments []segment
	sections map[string]extent
	elf      elfTables
	pe       peTables
}

// An extent is a part of a file.
type extent struct{ offset, size uint64 }

func (e extent) end() uint64 { return e.offset + e.size }

func (e extent) overlaps(other extent) bool {
	return max(e.offset, other.offset) < min(e.end(), other.end())
}

func (e extent) in(file *io.SectionReader) (*io.SectionReader, error) {
	size := uint64(file.Size())
	if e.size > 0 && (e.offset > size || e.size > size-e.offset) {
		return nil, errTruncated
	}
	return io.NewSectionReader(file, int64(e.offset), int64(e.size)), nil
}

// section returns the first of the named sections that the object has, or an empty extent.
func (o *Object) section(names ...string) extent {
	for _, name := range names {
		if e, ok := o.sections[name]; ok {
			return e
		}
	}
	return extent{}
}

// Suits reports whether o and other can be in one process.
func (o *Object) Suits(other *Object) bool {
	return o.Windows == other.Windows && o.Machine == other.Machine
}

// These errors mean that a file is not an object for the host's loader. They do not mean that the
// file is damaged.
var (
	ErrOtherKind    = errors.New("it is no library")
	ErrOtherMachine = errors.New("it is GPU code, or for another kind of processor")
)

var errTruncated = errors.New("it is cut short")

// Read returns the object in a regular file.
func Read(node *tree.Node) (*Object, error) {
	if node.HasFirstByte && node.FirstByte != 0x7f && node.FirstByte != 'M' {
		return nil, ErrOtherKind
	}
	o, err := readWith(node, parse)
	extension := strings.ToLower(filepath.Ext(node.Disk))
	if errors.Is(err, errNoSignature) && extension != ".dll" && extension != ".exe" {
		return nil, ErrOtherKind // many other files start with MZ
	}
	if err != nil {
		return nil, err
	}
	o.node = node
	return o, nil
}

func parse(file *io.SectionReader) (o *Object, err error) {
	var magic [4]byte
	n, _ := file.ReadAt(magic[:], 0)
	switch {
	case string(magic[:n]) == "\x7fELF":
		o, err = parseELF(file)
	case string(magic[:2]) == "MZ":
		o, err = parsePE(file)
	default:
		err = ErrOtherKind
	}
	return o, plainEOF(err)
}

func plainEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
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

func (o *Object) need(m *image, address uint64) error {
	if len(o.Needed) == maxNeeded {
		return fmt.Errorf("it needs more than the limit of %d libraries", maxNeeded)
	}
	name, err := m.text(address, maxNameSize)
	o.Needed = append(o.Needed, name)
	return err
}

// Trouble words the error of reading a file so that it can follow the file's name in a sentence.
func Trouble(err error) string {
	if errors.Is(err, fs.ErrPermission) {
		return "cannot be read: permission denied"
	}
	return "is damaged: " + fault.Bare(err).Error()
}
