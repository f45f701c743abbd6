// Package tarstream reads and writes tar archives as raw blocks.
//
// archive/tar parses the headers, but it neither notices every truncation nor
// writes back what it read. So a [Scanner] keeps each entry's own bytes and
// checks the end marker, and a [Writer] copies those bytes.
package tarstream

import (
	"archive/tar"
	"io/fs"
	"path"
	"strings"
	"time"
)

const blockSize = 512

// A Kind is the type of an entry. The values are part of the index format.
type Kind uint8

// The kinds. As POSIX requires, an entry of unknown type is a File.
const (
	File Kind = iota
	Directory
	Symlink
	HardLink
	Special  // a device or a FIFO
	Metadata // a global header or a volume label
)

// Info is what is known of an entry without reading its content.
type Info struct {
	Name        string // as in the archive
	Link        string
	Kind        Kind
	Size        int64 // a File's unpacked size
	Offset, End int64 // where its blocks lie in the tar, header included
}

// An Entry is an archive member, without its body.
type Entry struct {
	Info
	Mode    fs.FileMode // permission bits only
	ModTime time.Time

	header []byte // all blocks before the body
	stored int64  // bytes in the body, without padding
	sparse bool
	made   bool // header was generated or rewritten, rather than copied from the input
}

// IsVerbatim reports whether the header is still the input's own.
func (e *Entry) IsVerbatim() bool { return !e.made }

// Stored returns the number of bytes in the entry's body. For a sparse file it
// also returns the header, since the sparse map there determines the content
// too.
func (e *Entry) Stored() (sparseHeader []byte, size int64) {
	if e.sparse {
		return e.header, e.stored
	}
	return nil, e.stored
}

func kindOf(h *tar.Header) Kind {
	const gnuDumpDir, gnuVolumeLabel = 'D', 'V'
	switch h.Typeflag {
	case tar.TypeDir, gnuDumpDir:
		return Directory
	case tar.TypeSymlink:
		return Symlink
	case tar.TypeLink:
		return HardLink
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		return Special
	case tar.TypeXGlobalHeader, gnuVolumeLabel:
		return Metadata
	}
	if strings.HasSuffix(h.Name, "/") && h.Size == 0 {
		return Directory // as old tars mark one
	}
	return File
}

// Clean returns a name without ./ and without slashes at its ends. The top
// directory is "".
func Clean(name string) string {
	// Nearly every name is clean after its ./, and path.Clean would copy it.
	if rest := strings.TrimPrefix(name, "./"); isClean(rest) {
		return rest
	}
	name = strings.TrimPrefix(path.Clean(name), "/")
	if name == "." {
		return ""
	}
	return name
}

// isClean reports whether a name has no empty part, and no part that starts with a dot.
func isClean(name string) bool {
	return name != "" && name[0] != '/' && name[0] != '.' && name[len(name)-1] != '/' && !strings.Contains(name, "//") && !strings.Contains(name, "/.")
}

// Escapes reports whether a name is absolute or has a .. in it.
func Escapes(name string) bool {
	return strings.HasPrefix(name, "/") || strings.Contains(name, "..") && strings.Contains("/"+name+"/", "/../")
}

func padded(n int64) int64 { return (n + blockSize - 1) &^ (blockSize - 1) }
