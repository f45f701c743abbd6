package catalog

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

// A Slot is the local file, given by --index, where the index of the tarball
// being read will be saved. The zero Slot saves nothing.
type Slot struct {
	catalog    *Catalog
	path       string
	isOptional bool // a failure to write it is only a warning
}

// IsWanted reports whether the index is to be saved.
func (s Slot) IsWanted() bool { return s.path != "" }

// Slot finds the file in which to save the chosen tarball's index, and tests
// that it is writable before the long download begins. An existing file that is
// not an index is never replaced.
//
// A failure to write is an error only if writing the index may be the purpose
// of the run: the index is missing, and either --index names a single file or
// this is a dry run. Otherwise it is a warning.
func (c *Catalog) Slot(ctx context.Context, choice Choice) (Slot, error) {
	place := c.Place.of(choice.FileName)
	if place.path == "" || choice.Origin == FromPlace {
		return Slot{}, nil
	}
	found := c.load(ctx, candidate{choice.Tarball, FromPlace, place})
	isMissing := errors.Is(found.err, fs.ErrNotExist)
	isAsGood := found.index != nil && choice.Index != nil && found.index.ID() == choice.Index.ID() && (found.index.HasSHA256() || !choice.Index.HasSHA256())
	if isAsGood || !isMissing && !found.isAnIndex && !errors.Is(found.err, archive.ErrIndexDamaged) {
		return Slot{}, nil
	}
	slot := Slot{catalog: c, path: place.path, isOptional: !isMissing || c.Place.IsShelf && !c.IsDryRun}
	if _, err := os.Stat(filepath.Dir(slot.path)); errors.Is(err, fs.ErrNotExist) && !c.Place.IsShelf {
		return Slot{}, fault.Usage("cannot write %s: there is no directory %s", slot.path, filepath.Dir(slot.path)).WithHint("create it first")
	}
	errTrial := errors.New("only a trial")
	if err := slot.write(func(io.Writer) error { return errTrial }); !errors.Is(err, errTrial) {
		return Slot{}, slot.failOrWarn(err)
	}
	return slot, nil
}

// Save writes a complete index to the slot. x is nil if the tarball cannot be
// indexed, which Save reports in a message.
func (s Slot) Save(x *archive.Index) error {
	const onlyGzip = "no index is written: only a gzip tarball can have one"
	switch {
	case !s.IsWanted():
		return nil
	case x == nil && s.catalog.Place.IsShelf:
		s.catalog.Note(onlyGzip)
		return nil
	case x == nil:
		s.catalog.Warn(onlyGzip)
		return nil
	}
	data, err := x.MarshalBinary()
	if err == nil {
		err = s.write(osfile.Content(data))
	}
	if err != nil {
		return s.failOrWarn(err)
	}
	s.catalog.Note("wrote the index " + s.path)
	return nil
}

// write replaces the file atomically. It takes no lock, since parallel CI jobs
// may all write the same index.
func (s Slot) write(content func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o777); err != nil {
		return err
	}
	return osfile.Replace(s.path, false, content)
}

func (s Slot) failOrWarn(err error) error {
	if err = fault.Writing(s.path, err); errors.Is(err, fault.ErrNoRoom) { // that kind would blame the result's disk, and free its download
		err = fault.Failed("%v", err).WithHint("free some space there, or leave out --index")
	}
	if !s.isOptional {
		return err
	}
	s.catalog.Warn(fmt.Sprintf("no index is written: %v", err))
	return nil
}
