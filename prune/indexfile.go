package prune

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// An indexFile is what a run does about --index: use it, write it, or neither.
type indexFile struct {
	*events
	name     string // safe to show
	isLocal  bool
	stored   *archive.Index // nil if there is none that can be read
	isUsed   bool
	mayWrite bool
	next     *osfile.File // the one being written
}

// openReader returns a Reader that uses the index if that fits, and else makes one
// where it may. An index only saves time, so a run goes on without one that is of no use.
func (j *job) openReader(ctx context.Context, ends *ends, opts archive.ReadOptions) (entryReader, *indexFile, error) {
	if directory := ends.input.directory; directory != nil {
		return directory.reader(ctx, opts), new(indexFile), nil
	}
	x, err := j.loadIndex(ctx, ends.client)
	if err != nil {
		return nil, nil, err
	}
	source := ends.input.source
	if opts.Index = x.stored; opts.Index != nil {
		reader, err := archive.NewReader(ctx, source, opts)
		if x.isUsed = err == nil; x.isUsed {
			return reader, x, nil
		}
		if !x.explainMisfit(err, source) {
			return nil, nil, err
		}
	}
	opts.Index = nil
	if reader, err := j.trySeeking(ctx, source, opts); reader != nil || err != nil {
		return reader, x, err
	}
	if err := x.create(ctx); err != nil {
		return nil, nil, err
	}
	opts.MakeIndex = x.next != nil
	reader, err := archive.NewReader(ctx, source, opts)
	if err != nil {
		x.close()
		return nil, nil, err
	}
	return reader, x, nil
}

func (j *job) loadIndex(ctx context.Context, client *fetch.Client) (*indexFile, error) {
	x := &indexFile{events: j.events, name: j.opts.Index, isLocal: !fetch.IsURL(j.opts.Index)}
	if x.name == "" {
		return x, nil
	}
	switch err := x.read(ctx, client); {
	case err == nil, x.isLocal && errors.Is(err, fs.ErrNotExist):
		x.mayWrite = x.isLocal
	case errors.Is(err, ErrUsage), ctx.Err() != nil:
		return nil, err
	case x.isLocal && errors.Is(err, archive.ErrIndexDamaged):
		x.warn(fmt.Sprintf("the index %s is damaged; reading the whole tarball, and writing it anew", x.name))
		x.mayWrite = true
	default:
		x.warn(fmt.Sprintf("cannot use %s as an index: %v; leaving it alone, and reading the whole tarball", x.name, fault.Bare(err)))
	}
	return x, nil
}

func (x *indexFile) read(ctx context.Context, client *fetch.Client) error {
	data, err := x.readBytes(ctx, client)
	if err != nil {
		return err
	}
	x.stored, err = archive.ParseIndex(data)
	return err
}

func (x *indexFile) readBytes(ctx context.Context, client *fetch.Client) ([]byte, error) {
	if x.isLocal {
		return readIndexFile(x.name)
	}
	u, err := fetch.ParseURL(x.name)
	if err != nil {
		return nil, fault.Usage("--index: %w", err)
	}
	x.name = fetch.Redact(u)
	data, _, err := client.Page(ctx, u, archive.MaxIndexSize)
	return data, err
}

func readIndexFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() == 0: // as mktemp makes one
		return nil, fs.ErrNotExist
	case info.Size() > archive.MaxIndexSize:
		return nil, errors.New("it is past the limit of 256 MiB for an index")
	}
	return os.ReadFile(path)
}

// explainMisfit says why the index is of no use, and reports whether that is what err means.
func (x *indexFile) explainMisfit(err error, source archive.Source) bool {
	_, canReread := source.(archive.RangeSource)
	switch {
	case errors.Is(err, archive.ErrNoRanges) && !canReread:
		x.warn("an index cannot spare any of a stream; give SOURCE as a file or URL")
	case errors.Is(err, archive.ErrNoRanges):
		x.warn("the server does not serve byte ranges, so the index is of no use; reading the whole tarball")
	case errors.Is(err, archive.ErrIndexMismatch) && x.isLocal:
		x.note(fmt.Sprintf("the index %s is of another tarball, and will be replaced", x.name))
	case errors.Is(err, archive.ErrIndexMismatch):
		x.warn(fmt.Sprintf("the index %s is of another tarball; reading the whole of this one", x.name))
	default:
		return false
	}
	return true
}

// create claims the index's path before the long reading.
func (x *indexFile) create(ctx context.Context) error {
	if !x.mayWrite {
		return nil
	}
	next, err := osfile.Create(ctx, x.name)
	switch {
	case err == nil:
		x.next = next
	case errors.Is(err, archive.ErrBusy), x.stored != nil:
		x.warn(fmt.Sprintf("no index is written: %v", err))
	default:
		return err
	}
	return nil
}

// save writes the index that a reading has made, unless it is there already.
func (x *indexFile) save(made *archive.Index) error {
	switch {
	case x.next == nil:
		return nil
	case made == nil:
		x.warn("no index is written: only a gzip tarball can have one")
		return nil
	case x.stored != nil && x.stored.SHA256() == made.SHA256():
		return nil
	}
	data, err := made.MarshalBinary()
	if err != nil {
		return err
	}
	if _, err := x.next.Write(data); err != nil {
		return err
	}
	if err := x.next.Commit(); err != nil {
		return err
	}
	x.note("wrote the index " + x.name)
	return nil
}

func (x *indexFile) close() {
	if x.next != nil {
		x.next.Close()
	}
}
