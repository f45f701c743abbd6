package archive

import (
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// A file is a Source on disk. It stays open, so that a second pass reads the
// same file even if the path has been replaced.
type file struct {
	*os.File
	info fs.FileInfo
}

// OpenFile returns the source at a path, which must be closed. A regular file is a
// [RangeSource]. For a FIFO it waits for a writer, or until ctx is cancelled.
func OpenFile(ctx context.Context, path string) (Source, error) {
	f, err := osfile.Open(ctx, path, os.O_RDONLY)
	if err != nil {
		return nil, fault.Usage("cannot open %s: %w", path, fault.Bare(err)).WithHint("check the path and its permissions")
	}
	info, err := f.Stat()
	switch {
	case err != nil || info.IsDir():
		_ = f.Close() // nothing was read
		return nil, fault.Usage("%s is not a file", path).WithHint("name an archive")
	case info.Mode().IsRegular():
		return &file{f, info}, nil
	}
	return &stream{reader: f, name: path, owned: f}, nil
}

func (f *file) Size() int64 { return f.info.Size() }
func (f *file) Close()      { _ = f.File.Close() } // it was only read

func (f *file) Open(ctx context.Context) io.ReadCloser {
	return f.Ranges(ctx, []Range{{End: f.Size()}})
}

func (f *file) Probe(ctx context.Context) (Probe, error) {
	start, err := io.ReadAll(f.Ranges(ctx, []Range{{End: 2}}))
	return Probe{Size: f.Size(), HasRanges: true, HasVersion: true, Start: string(start)}, err
}

func (f *file) Ranges(_ context.Context, ranges []Range) io.ReadCloser {
	sections := make([]io.Reader, len(ranges))
	for i, r := range ranges {
		sections[i] = io.NewSectionReader(f, r.Start, r.End-r.Start)
	}
	return io.NopCloser(explained{io.MultiReader(sections...), f.Name()})
}

func (f *file) Confirm(context.Context) error {
	now, err := f.Stat()
	if err != nil || now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime()) {
		return changed(f.Name())
	}
	return nil
}

func (f *file) client() *fetch.Client { return nil }
func (f *file) version() string       { return "" }
func (f *file) offersRanges() bool    { return true }

func (f *file) checkedRanges(ctx context.Context, ranges []Range) io.ReadCloser {
	return f.Ranges(ctx, ranges)
}

func (f *file) openRest(ctx context.Context, from int64, _ bool) io.ReadCloser {
	return f.Ranges(ctx, []Range{{Start: from, End: f.Size()}})
}

// explained adds the input's name to a reader's errors.
type explained struct {
	io.Reader
	name string
}

func (r explained) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = fault.Failed("cannot read %s: %w", r.name, fault.Bare(err)).WithHint("check the input and run again")
	}
	return n, err
}
