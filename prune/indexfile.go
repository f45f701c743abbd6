package prune

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/index"
	"github.com/rocm-prune/rocm-prune/internal/source"
	"github.com/rocm-prune/rocm-prune/internal/stage"
)

// indexing is what a run does about an index: use one, make one, or neither.
type indexing struct {
	fitting *index.Index

	builder *index.Builder
	file    *stage.File
	old     *index.Index // the one that is there, if it may yet prove to be the same
}

// openIndex finds out whether the index fits. An index only saves time, so a run
// goes on without one that is of no use.
func (r *run) openIndex(ctx context.Context) error {
	if r.opts.Index == "" {
		return nil
	}
	name, x, err := r.loadIndex(ctx)
	isLocal := !fetch.IsURL(r.opts.Index)
	switch {
	case errors.Is(err, ErrUsage), ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case isLocal && errors.Is(err, fs.ErrNotExist):
		return r.startIndex()
	case isLocal && errors.Is(err, index.ErrDamaged):
		r.warn(fmt.Sprintf("the index %s is damaged; reading the whole tarball, and writing it anew", name))
		return r.startIndex()
	case err != nil:
		r.warn(fmt.Sprintf("cannot use %s as an index: %v; leaving it alone, and reading the whole tarball", name, fault.Bare(err)))
		return nil
	}

	seekable, ok := r.source.(source.Seekable)
	fits, err := false, fetch.ErrNoRanges
	if ok {
		fits, err = x.Fits(ctx, seekable)
	}
	switch {
	case fits && err == nil:
		r.index.fitting = x
		return nil
	case !ok:
		r.warn("an index cannot spare any of a stream; give SOURCE as a file or URL")
	case errors.Is(err, fetch.ErrNoRanges):
		r.warn(fmt.Sprintf("%v, so the index is of no use; reading the whole tarball", fetch.ErrNoRanges))
	case err != nil:
		return err
	case isLocal:
		r.note(fmt.Sprintf("the index %s is of another tarball, and will be replaced", name))
	default:
		r.warn(fmt.Sprintf("the index %s is of another tarball; reading the whole of this one", name))
	}
	if !isLocal {
		return nil
	}
	r.index.old = x
	return r.startIndex()
}

func (r *run) loadIndex(ctx context.Context) (name string, x *index.Index, err error) {
	var data []byte
	if name = r.opts.Index; fetch.IsURL(name) {
		u, err := fetch.ParseURL(name)
		if err != nil {
			return "", nil, fault.Usage("--index: %w", err)
		}
		name = fetch.Redact(u)
		if data, _, err = r.client.Page(ctx, u, index.MaxSize); err != nil {
			return name, nil, err
		}
	} else if data, err = readIndexFile(name); err != nil {
		return name, nil, err
	}
	x, err = index.Decode(data)
	return name, x, err
}

func readIndexFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() == 0: // as mktemp makes one
		return nil, fs.ErrNotExist
	case info.Size() > index.MaxSize:
		return nil, errors.New("it is past the limit of 256 MiB for an index")
	}
	return os.ReadFile(path)
}

func (r *run) startIndex() (err error) {
	r.index.file, err = stage.Create(r.opts.Index)
	switch {
	case err == nil:
		r.index.builder = index.NewBuilder()
	case errors.Is(err, stage.ErrBusy), r.index.old != nil:
		r.warn(fmt.Sprintf("no index is written: %v", err))
	default:
		return err
	}
	return nil
}

func (r *run) checkIndexable(format codec.Format) {
	if r.index.builder != nil && format != codec.Gzip {
		r.warn("no index is written: only a gzip tarball can have one")
		r.index.builder = nil
	}
}

func (r *run) saveIndex(trailer int64) error {
	if r.index.builder == nil {
		return nil
	}
	x := r.index.builder.Finish(trailer)
	if r.index.old != nil && r.index.old.SHA256 == x.SHA256 {
		return nil
	}
	data, err := x.Encode()
	if err == nil {
		_, err = r.index.file.Write(data)
	}
	if err == nil {
		err = r.index.file.Commit()
	}
	if err == nil {
		r.note("wrote the index " + r.opts.Index)
	}
	return err
}
