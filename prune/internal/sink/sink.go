// Package sink is where the entries of a run go: into an archive, into a directory, or in a dry
// run nowhere.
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

	// IndexLog returns the writer for the index that the reading makes, or nil if it needs none.
	IndexLog() io.Writer

	Put(*archive.Entry) error
	Commit(context.Context, Outcome) (Result, error)

	// Stop must come last, with the run's error or nil. It drops what has not been committed,
	// unless the next run can resume from it. It returns what to tell the user about that.
	Stop(cause error, read archive.Summary) Parting
}

// An Input is what a Sink must know of where its entries come from. The zero Input serves for a bundle.
type Input struct {
	Recipe   install.Recipe // as far as it is known before the reading
	Tarball  string         // its file's name; empty if it cannot have an index
	IsRemote bool
	Seeks    bool

	Index     *archive.Index // that the reading uses; may be nil
	IndexPath string         // of the download's or the install's file that has it
}

// An Outcome is what a Sink must know at the end.
type Outcome struct {
	Recipe  install.Recipe
	Index   *archive.Index // the tarball's complete index; may be nil
	Retract []string       // names that were put, and are to go after all
	Prove   install.Proof  // may be nil

	KeptBytes, KeptTarBytes int64 // of the kept entries: unpacked, and with their headers
}

// A Result describes what a Sink has committed.
type Result struct {
	Size    int64
	SHA256  string           // of an archive, if that was asked for
	Receipt *install.Receipt // nil unless it is a directory
}

// A Parting says what a failed run leaves of its download. The zero Parting says nothing.
type Parting struct {
	Text   string
	IsKept bool
}
