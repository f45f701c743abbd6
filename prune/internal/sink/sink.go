// Package sink writes the entries of a run: into an archive, into a directory
// or, in a dry run, nowhere.
//
// Start with [Destination.Open]. Only the directory's sink reuses files, and it alone decides
// whether a download stays after a failure (directory.go).
package sink

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
)

// A Sink takes the entries of one run.
type Sink interface {
	// Has reports whether an entry of an index can be put without being fetched.
	Has(archive.Info) bool

	// IndexLog returns the writer for the index that is built while reading, or
	// nil if the sink wants no index.
	IndexLog() io.Writer

	Put(*archive.Entry) error
	Commit(context.Context, Outcome) (Result, error)

	// Stop must be called last, with the run's error or nil. It discards
	// uncommitted output, unless the next run can resume from it, and returns a
	// message for the user about that.
	Stop(cause error, read archive.Summary) Parting
}

// An Input describes the source of a Sink's entries. A bundle uses the zero
// Input.
type Input struct {
	Recipe    install.Recipe // as far as it is known before the input is read
	Tarball   string         // the tarball's file name; empty if it cannot have an index
	IsRemote  bool
	Seeks     bool
	IsOffline bool // all files come from the disk, so the run continues no download

	Index     *archive.Index // the index used for reading; may be nil
	IndexPath string         // the file of Index, if it belongs to the download or the install
}

// An Outcome holds the facts that a Sink needs for Commit.
type Outcome struct {
	Recipe  install.Recipe
	Index   *archive.Index // the tarball's complete index; may be nil
	Retract []string       // names that were put, and must now be removed
	Prove   install.Proof  // may be nil

	KeptBytes, KeptTarBytes int64 // size of the kept entries: unpacked, and with their tar headers
}

// A Result describes what a Sink has committed.
type Result struct {
	Size    int64
	SHA256  string           // an archive's digest, if it was asked for
	Receipt *install.Receipt // nil unless it is a directory
}

// A Parting is the message about what a failed run keeps of its download. The
// zero Parting means no message.
type Parting struct {
	Text   string
	IsKept bool
}
