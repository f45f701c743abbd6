package archive

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/unpack"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

const stageName = "tree"

// DirectoryOptions says how to unpack.
type DirectoryOptions struct {
	Threads int   // zero means the CPUs that the process may use
	MaxSize int64 // of all files, past which the error is a [SizeError]; zero means any

	// OnWarning is told of entries that are left out, such as devices. It may be nil.
	OnWarning func(string)
}

// A DirectoryWriter is the [Sink] that unpacks.
//
// No entry can lead it outside its directory. Files get their permission bits and
// times, but no owner. Where the system does not allow symlinks, each becomes a copy.
type DirectoryWriter struct {
	guard       guard
	name, path  string // as the caller gave it, and absolute
	workspace   *osfile.Workspace
	unpacker    *unpack.Unpacker // nil once closed
	size, limit int64
}

// CreateDirectory starts a directory, which appears at path when it is committed.
// Until then it lies in a hidden directory beside that. Nothing may be at path yet.
func CreateDirectory(ctx context.Context, path string, opts DirectoryOptions) (*DirectoryWriter, error) {
	absolute, err := osfile.Absolute(path)
	if err != nil {
		return nil, fault.Writing(path, err)
	}
	if _, err := os.Lstat(absolute); err == nil {
		return nil, fault.Usage("%s exists already", path).WithHint("choose a new name")
	}
	workspace, err := osfile.Claim(osfile.Beside(absolute), path)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(workspace.Clear(), os.Mkdir(workspace.Path(stageName), 0o777)); err != nil {
		workspace.Discard()
		return nil, fault.Writing(path, err)
	}
	return &DirectoryWriter{
		guard: guard{ctx: ctx}, name: path, path: absolute, workspace: workspace, limit: opts.MaxSize,
		unpacker: unpack.New(workspace.Path(stageName), piece.Threads(opts.Threads), orSilence(opts.OnWarning)),
	}, nil
}

// Put implements [Sink]. A later entry replaces an earlier one of its name.
func (d *DirectoryWriter) Put(e *Entry) error {
	return d.guard.put(e, func(e *Entry) error {
		d.size += e.raw.Size
		if err := checkSize(d.size, d.limit); err != nil {
			return err
		}
		return d.unpacker.Put(e.raw, e.body)
	})
}

// Remove takes back what was put under a name, if anything was.
func (d *DirectoryWriter) Remove(name string) error {
	return d.guard.do(func() error { return d.unpacker.Remove(name) })
}

// Commit implements [Sink].
func (d *DirectoryWriter) Commit() (Result, error) {
	result := Result{Size: d.size}
	err := d.guard.do(func() error {
		files, err := d.unpacker.Finish()
		if err != nil {
			return err
		}
		result.Files = make([]Unpacked, len(files))
		for i, f := range files {
			result.Files[i] = Unpacked{f.Path, Kind(f.Kind), f.Mode, f.Size, f.CRC32, f.Link}
		}
		return d.rename()
	})
	if err != nil {
		return Result{}, err
	}
	d.guard.end()
	return result, nil
}

func (d *DirectoryWriter) rename() error {
	err := os.Rename(d.workspace.Path(stageName), d.path)
	if errors.Is(err, fs.ErrExist) {
		return fault.Failed("%s was created by something else meanwhile", d.name).WithHint("run again")
	}
	return fault.Writing(d.name, err)
}

// Close implements [Sink].
func (d *DirectoryWriter) Close() {
	if d.unpacker == nil {
		return
	}
	d.guard.end()
	d.unpacker.Stop()
	d.unpacker = nil
	d.workspace.Discard()
}
