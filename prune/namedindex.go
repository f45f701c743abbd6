package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// shelfRetries keeps a shelf that is down from holding up a run that can do without it.
const shelfRetries = 2

// A namedIndex is what a run does about --index: use the file, write it, or neither. An
// index only saves time, so a run goes on without one that is of no use.
type namedIndex struct {
	job     *job
	client  *fetch.Client
	isShelf bool
	isLocal bool
	loaded  map[string]loadedIndex // by place

	name     string         // of the input's index, safe to show; empty if there can be none
	stored   *archive.Index // nil if there is none that can be read
	mayWrite bool
	next     *osfile.File // the one being written, unless it goes on a shelf
}

type loadedIndex struct {
	index *archive.Index
	err   error
}

func newNamedIndex(j *job) *namedIndex {
	o := j.opts
	x := &namedIndex{job: j, isShelf: isShelf(o.Index), isLocal: !fetch.IsURL(o.Index), loaded: map[string]loadedIndex{}}
	opts := fetch.Options{Header: o.Header, Retries: o.Retries, Stall: o.StallTimeout, LimitRate: o.LimitRate, HTTPClient: o.HTTPClient, Note: j.note}
	if x.isShelf {
		opts.Retries = cmp.Or(opts.Retries, shelfRetries)
	}
	x.client = fetch.NewClient(opts)
	return x
}

// trust lets the user's headers go to an index on the host of a URL.
func (x *namedIndex) trust(address string) (*url.URL, error) {
	u, err := fetch.ParseURL(address)
	if err == nil {
		x.client.Trust(u)
	}
	return u, err
}

func (x *namedIndex) close() {
	if x.next != nil {
		x.next.Close()
	}
	x.client.Close()
}

// find looks for the index of the input, and says why if there is none.
func (x *namedIndex) find(ctx context.Context, in *input) error {
	j, place := x.job, x.job.opts.Index
	if x.isShelf {
		place = onShelf(place, in.fileName)
		if place == "" {
			j.note("the shelf is not used, since the source has no file name")
		}
	}
	if place == "" {
		return nil
	}
	x.name = place
	if !x.isLocal {
		u, err := fetch.ParseURL(place)
		if err != nil {
			return fault.Usage("--index: %w", err)
		}
		x.name = fetch.Redact(u)
	}
	found := x.load(ctx, place)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case found.err == nil, x.isLocal && errors.Is(found.err, fs.ErrNotExist):
		x.stored, x.mayWrite = found.index, x.isLocal
	case x.isShelf && fetch.IsMissing(found.err):
		j.note("the shelf has no " + x.name + "; going on without an index")
	case x.isLocal && errors.Is(found.err, archive.ErrIndexDamaged):
		j.warn(fmt.Sprintf("the index %s is damaged, and will be written anew", x.name))
		x.mayWrite = true
	case !x.isLocal && !x.isShelf:
		j.warn(fmt.Sprintf("cannot use %s as an index: %v; going on without. If it is a shelf, end it with /", x.name, fault.Bare(found.err)))
	default:
		j.warn(fmt.Sprintf("cannot use %s as an index: %v; leaving it alone, and going on without", x.name, fault.Bare(found.err)))
	}
	return nil
}

// load reads the index at a place once.
func (x *namedIndex) load(ctx context.Context, place string) loadedIndex {
	found, ok := x.loaded[place]
	if !ok {
		found.index, found.err = x.read(ctx, place)
		x.loaded[place] = found
	}
	return found
}

func (x *namedIndex) read(ctx context.Context, place string) (*archive.Index, error) {
	index, err := readIndex(ctx, x.client, place)
	if err == nil && index.IsPartial() { // it has been cut off
		return nil, archive.ErrIndexDamaged
	}
	return index, err
}

func readIndex(ctx context.Context, client *fetch.Client, place string) (*archive.Index, error) {
	u, err := fetch.ParseURL(place)
	if err != nil {
		return readIndexFile(place)
	}
	data, _, err := client.Page(ctx, u, archive.MaxIndexSize)
	if err != nil {
		return nil, err
	}
	return archive.ParseIndex(data)
}

func readIndexFile(path string) (*archive.Index, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() == 0: // as mktemp makes one
		return nil, fs.ErrNotExist
	case info.Size() > archive.MaxIndexSize:
		return nil, errors.New("it is past the limit of 256 MiB for an index")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return archive.ParseIndex(data)
}

// explainMisfit says why the stored index is of no use.
func (x *namedIndex) explainMisfit(err error, in *input) {
	j := x.job
	switch {
	case in.isStream:
		j.warn("an index cannot spare any of a stream; give SOURCE as a file or URL")
	case fetch.IsMissing(err): // the reading will say so
	case !errors.Is(err, archive.ErrIndexMismatch):
		j.warn("the server does not serve byte ranges, so the index is of no use; reading the whole tarball")
	case x.isLocal:
		j.note(fmt.Sprintf("the index %s is of another tarball, and will be replaced", x.name))
	default:
		j.warn(fmt.Sprintf("the index %s is of another tarball; going on without", x.name))
	}
}

// create makes sure that the index can be written, before the long reading. A shelf that
// cannot be written fails only a dry run, whose purpose is the index.
func (x *namedIndex) create(ctx context.Context) (err error) {
	if !x.mayWrite {
		return nil
	}
	if x.isShelf {
		err = putOnShelf(x.name, nil)
	} else {
		x.next, err = osfile.Create(ctx, x.name)
	}
	if errors.Is(err, archive.ErrBusy) || x.stored != nil {
		x.giveUp(err)
		return nil
	}
	return x.excuse(err)
}

func (x *namedIndex) excuse(err error) error {
	if x.isShelf && !x.job.opts.DryRun {
		x.giveUp(err)
		return nil
	}
	return err
}

func (x *namedIndex) giveUp(err error) {
	if err != nil {
		x.job.warn(fmt.Sprintf("no index is written: %v", err))
		x.mayWrite = false
	}
}

// save writes the input's index, unless it is there already. made is nil if the input can have none.
func (x *namedIndex) save(made *archive.Index) error {
	switch {
	case !x.mayWrite:
		return nil
	case made == nil && x.isShelf:
		x.job.note("no index is written: only a gzip tarball can have one")
		return nil
	case made == nil:
		x.job.warn("no index is written: only a gzip tarball can have one")
		return nil
	case x.stored != nil && x.stored.SHA256() == made.SHA256() && !x.job.isPlain:
		return nil
	}
	if err := x.write(made); err != nil {
		return x.excuse(err)
	}
	x.job.note("wrote the index " + x.name)
	return nil
}

func (x *namedIndex) write(index *archive.Index) error {
	data, err := index.MarshalBinary()
	if err != nil {
		return err
	}
	if x.isShelf {
		return putOnShelf(x.name, data)
	}
	if _, err := x.next.Write(data); err != nil {
		return err
	}
	return x.next.Commit()
}
