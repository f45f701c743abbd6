package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A file stays open, so that a second reading sees the same one.
type file struct {
	*os.File
	info fs.FileInfo
}

// Local returns the source at a path, which may be a FIFO or a device.
func Local(path string) (Source, error) {
	f, err := os.Open(path)
	if err != nil {
		remedy := "check its permissions"
		if errors.Is(err, fs.ErrNotExist) && strings.Trim(path, "0123456789.") == "" {
			remedy = "for the newest release of a line, write stable@" + path
		} else if errors.Is(err, fs.ErrNotExist) {
			remedy = "SOURCE is a path, a URL, or a release: stable, rc, nightly, dev, stable@7.14 or 7.14.1"
		}
		return nil, fault.Usage("cannot open %s: %w", path, fault.Bare(err)).WithHint("%s", remedy)
	}
	info, err := f.Stat()
	switch {
	case err != nil || info.IsDir():
		_ = f.Close() // nothing was read
		return nil, fault.Usage("%s is not a file", path).WithHint(`to prune a directory, pipe it in: tar -c -C DIR . | rocm-prune`)
	case info.Mode().IsRegular():
		return &file{f, info}, nil
	}
	return &stream{reader: f, name: path, owned: f}, nil
}

func (f *file) Size() int64 { return f.info.Size() }
func (f *file) Close()      { _ = f.File.Close() } // it was only read

func (f *file) Open(ctx context.Context) io.ReadCloser {
	return f.Ranges(ctx, []fetch.Range{{End: f.Size()}})
}

func (f *file) HasSize(_ context.Context, size int64) (bool, error) { return f.Size() == size, nil }

func (f *file) Ranges(_ context.Context, ranges []fetch.Range) io.ReadCloser {
	sections := make([]io.Reader, len(ranges))
	for i, r := range ranges {
		sections[i] = io.NewSectionReader(f, r.Start, r.End-r.Start)
	}
	return io.NopCloser(explained{io.MultiReader(sections...), f.Name()})
}

func (f *file) Confirm(context.Context) error {
	now, err := f.Stat()
	if err != nil || now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime()) {
		return fault.Failed("%s changed while it was read", f.Name()).WithHint("run again when it is complete")
	}
	return nil
}

// explained names the input in a reader's errors.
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
