package archive

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/archive/internal/unpack"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

const stageName = "tree"

// DirectoryOptions says how to unpack.
type DirectoryOptions struct {
	Threads int   // zero means the CPUs that the process may use
	MaxSize int64 // limit on the total size of the files, enforced with a [SizeError]; zero means no limit

	// IsStage writes directly into path, which must be an empty directory that
	// nobody else uses. Commit and Close then neither rename nor delete anything.
	// It is for a caller that commits the directory itself.
	IsStage bool

	// OnWarning is told of entries that are left out, such as devices. It may be nil.
	OnWarning func(string)
}

// A DirectoryWriter is the [Sink] that unpacks.
//
// No entry can make a DirectoryWriter write outside its directory. Files get
// their permission bits and times, but no owner. Where the system does not
// allow symlinks, each symlink becomes a copy.
type DirectoryWriter struct {
	guard       guard
	name, path  string            // the directory as the caller gave it, and as an absolute path
	workspace   *osfile.Workspace // nil for a stage
	unpacker    *unpack.Unpacker  // nil once closed
	size, limit int64
}

// CreateDirectory starts a directory that appears at path on Commit. Until then
// it is built in a hidden directory beside path. path must not exist.
func CreateDirectory(ctx context.Context, path string, opts DirectoryOptions) (*DirectoryWriter, error) {
	absolute, err := osfile.Absolute(path)
	if err != nil {
		return nil, fault.Writing(path, err)
	}
	d := &DirectoryWriter{guard: guard{ctx: ctx}, name: path, path: absolute, limit: opts.MaxSize}
	root, warn := absolute, orSilence(opts.OnWarning)
	if !opts.IsStage {
		if err := d.claimWorkspace(); err != nil {
			return nil, err
		}
		d.workspace.WarnIfUnlocked(warn)
		root = d.workspace.Path(stageName)
	}
	d.unpacker = unpack.New(root, piece.Threads(opts.Threads), warn)
	return d, nil
}

func (d *DirectoryWriter) claimWorkspace() (err error) {
	if _, err := os.Lstat(d.path); err == nil {
		return fault.Usage("%s exists already", d.name).WithHint("choose a new name")
	}
	if d.workspace, err = osfile.Claim(osfile.Beside(d.path), d.name); err != nil {
		return err
	}
	if err := errors.Join(d.workspace.Clear(), os.Mkdir(d.workspace.Path(stageName), 0o777)); err != nil {
		d.workspace.Discard()
		return fault.Writing(d.name, err)
	}
	return nil
}

// Put implements [Sink]. A later entry replaces an earlier entry with the same
// name.
func (d *DirectoryWriter) Put(e *Entry) error {
	if e.IsOmitted() && e.raw.Size == 0 {
		return d.guard.do(func() error { return d.unpacker.Put(e.raw, nil) })
	}
	return d.guard.put(e, func(e *Entry) error {
		d.size += e.raw.Size
		if err := checkSize(d.size, d.limit); err != nil {
			return err
		}
		return d.unpacker.Put(e.raw, e.body)
	})
}

// An ExistingFile is a file on disk that has the content of an entry.
type ExistingFile struct {
	Path  string // must be on the same file system as the directory
	CRC32 uint32 // IEEE, for the Result

	// Stays leaves the file in place and unchanged. The Result lists it, and hard
	// links are made to it, but it is not put into the directory. This is for a
	// stage that will be merged into the tree that holds the file.
	Stays bool

	// LinksStay, together with Stays, also skips creating hard links to the file.
	// The Result still lists each link, with the file's StaysAt.
	LinksStay bool
}

// Adopt is like Put for a File whose content is already on disk. Unless
// file.Stays is set, it moves the file into the directory and gives it the
// header's mode and time.
func (d *DirectoryWriter) Adopt(h Header, file ExistingFile) error {
	return d.guard.do(func() error {
		d.size += h.Size
		if err := checkSize(d.size, d.limit); err != nil {
			return err
		}
		return d.unpacker.Adopt(&tarstream.Entry{Info: h.raw(), Mode: h.Mode.Perm(), ModTime: h.ModTime}, unpack.Existing(file), h.ContentHash)
	})
}

// Remove deletes the entry that was put under name, if there is one.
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
			result.Files[i] = Unpacked{f.Path, Kind(f.Kind), f.Mode, f.Size, f.CRC32, f.Link, f.ModTime, f.StaysAt, f.ContentHash, f.SameFileAs}
			files[i] = nil // so that the two lists are never both whole in memory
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
	if d.workspace == nil {
		return nil
	}
	err := osfile.Rename(d.workspace.Path(stageName), d.path)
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
	if d.workspace != nil {
		d.workspace.Discard()
	}
}
