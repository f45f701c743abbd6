package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// A slot is the local file, given by --index, where the index of the input will be saved. The zero slot
// saves nothing.
type slot struct {
	path       string
	isOptional bool // a failure to write it is only a warning
}

func (s slot) isWanted() bool { return s.path != "" }

// findSlot finds the file in which to save the input's index, and tests that it is writable before the long
// download begins. An existing file that is not an index is never replaced.
//
// A failure to write is an error only if writing the index may be the purpose of the run: the index is
// missing, and either --index names a single file or this is a dry run. Otherwise it is a warning.
func (w *Way) findSlot(ctx context.Context) (slot, error) {
	isShelf, place := w.opts.Index.IsShelf, w.opts.Index.of(w.FileName)
	if cameFromThere := w.Index != nil && w.Stored == nil; place.path == "" || cameFromThere {
		return slot{}, nil
	}
	found := w.ways.load(ctx, candidate{input: w.Input, place: place})
	if w.Index == nil {
		forgetReplies(w.Input) // loading an index may have asked the server
	}
	isMissing := errors.Is(found.err, fs.ErrNotExist)
	isReplaceable := isMissing || found.isAnIndex || errors.Is(found.err, archive.ErrIndexDamaged)
	if !isReplaceable || isAsGood(found.index, w.Index) {
		return slot{}, nil
	}

	s := slot{path: place.path, isOptional: !isMissing || isShelf && !w.opts.IsDryRun}
	dir := filepath.Dir(s.path)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && !isShelf {
		return slot{}, fault.Usage("cannot write %s: there is no directory %s", s.path, dir).WithHint("create it first")
	}
	errTrial := errors.New("only a trial")
	if err := s.write(func(io.Writer) error { return errTrial }); !errors.Is(err, errTrial) {
		return slot{}, s.failOrWarn(err, w.opts.Warn)
	}
	return s, nil
}

// isAsGood reports whether a saved index tells all that another does. Either may be nil.
func isAsGood(saved, other *archive.Index) bool {
	return saved != nil && other != nil && saved.ID() == other.ID() && (saved.HasSHA256() || !other.HasSHA256())
}

// SaveIndex writes the input's complete index to where --index wants it, if anywhere. x is nil if the input
// cannot be indexed, which SaveIndex reports in a message.
func (w *Way) SaveIndex(x *archive.Index) error {
	const onlyGzip = "no index is written: only a gzip tarball can have one"
	switch {
	case !w.slot.isWanted():
		return nil
	case x == nil && w.opts.Index.IsShelf:
		w.opts.Note(onlyGzip)
		return nil
	case x == nil:
		w.opts.Warn(onlyGzip)
		return nil
	}
	data, err := x.MarshalBinary()
	if err == nil {
		err = w.slot.write(osfile.Content(data))
	}
	if err != nil {
		return w.slot.failOrWarn(err, w.opts.Warn)
	}
	w.opts.Note("wrote the index " + w.slot.path)
	return nil
}

// write replaces the file atomically. It takes no lock, since parallel CI jobs
// may all write the same index.
func (s slot) write(content func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o755); err != nil {
		return err
	}
	return osfile.Replace(s.path, false, content)
}

func (s slot) failOrWarn(err error, warn func(string)) error {
	err = fault.Writing(s.path, err)
	if errors.Is(err, fault.ErrNoRoom) { // that kind would blame the result's disk, and free its download
		err = fault.Failed("%v", err).WithHint("free some space there, or leave out --index")
	}
	if !s.isOptional {
		return err
	}
	warn(fmt.Sprintf("no index is written: %v", err))
	return nil
}
