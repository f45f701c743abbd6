package archive

import (
	"context"
	"io/fs"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Sink takes entries. Success is an explicit act: without Commit, Close leaves
// no archive, or a stream that its reader will refuse. A Sink is not safe for
// concurrent use.
type Sink interface {
	// Put writes an entry. After an error, the Sink can only be closed.
	Put(e *Entry) error

	// Commit completes the result, and gives an archive its name.
	Commit() (Result, error)

	// Close must always be called. After a Commit it changes nothing.
	Close()
}

// A Result describes what a Sink has committed.
type Result struct {
	Size   int64      // the archive's size, or the total size of a directory's files
	SHA256 string     // the archive's digest in hex, if WriteOptions.Digest asked for it
	Files  []Unpacked // a directory's contents, sorted by path
}

// Unpacked is one path of a directory. A hard link is a File under each of its names.
type Unpacked struct {
	Path  string // with slashes
	Kind  Kind
	Mode  fs.FileMode
	Size  int64
	CRC32 uint32 // IEEE
	Link  string

	ModTime time.Time // zero for a directory that had no entry

	IsAdopted   bool        // the file came by [DirectoryWriter.Adopt], so it is not in the directory
	ContentHash ContentHash // set only for an adopted file, from its Header

	// SameFileAs is the first path of the result that is a hard link to the same file. It is
	// empty in that first path, and in a file with one name.
	SameFileAs string
}

// A guard makes every call of a Sink fail after an error, a Commit or a Close.
type guard struct {
	ctx context.Context
	err error
}

// do runs a step unless the Sink has ended, and remembers its failure.
func (g *guard) do(step func() error) error {
	if g.err == nil {
		g.err = context.Cause(g.ctx)
	}
	if g.err == nil {
		g.err = step()
	}
	return g.err
}

func (g *guard) put(e *Entry, put func(*Entry) error) error {
	return g.do(func() error {
		if e.IsOmitted() {
			return errOmitted(e)
		}
		if err := e.body.CheckUnread(); err != nil {
			return err
		}
		return put(e)
	})
}

func (g *guard) end() { g.err = fault.Usage("the destination has been committed or closed") }
