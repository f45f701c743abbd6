package install

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// The ways in which a file can differ from its entry.
var (
	ErrMissing = errors.New("is missing")
	ErrChanged = errors.New("has changed")
	ErrMode    = errors.New("is no longer executable")
)

// A Depth says how much of a file is compared.
type Depth int

// The depths.
const (
	Content  Depth = iota
	SizeOnly       // for a caller that reads the content anyway
)

// Compare returns how the file at a path on disk differs from f, or nil.
func (f *File) Compare(path string) error { return f.compare(path, Content) }

func (f *File) compare(path string, depth Depth) error {
	info, err := os.Lstat(path)
	if err != nil {
		return ErrMissing
	}
	same := info.IsDir()
	switch f.Type {
	case Symlink:
		link, _ := os.Readlink(path) // "" for what is no link
		same = filepath.ToSlash(link) == string(f.Link)
	case Regular:
		same = info.Mode().IsRegular() && info.Size() == f.Size
		if same && depth == Content {
			sum, err := checksum(path)
			same = err == nil && sum == f.CRC32
		}
		if same && f.Mode&^info.Mode()&0o100 != 0 && runtime.GOOS != "windows" {
			return ErrMode
		}
	case Directory:
	}
	if !same {
		return ErrChanged
	}
	return nil
}

// CompareAll compares files in parallel, each with the path that locate gives it.
func CompareAll(ctx context.Context, files []File, depth Depth, locate func(name string) string) ([]error, error) {
	differences := make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(files) && ctx.Err() == nil; i++ {
		path := locate(string(files[i].Path))
		group.Go(func() error {
			differences[i] = files[i].compare(path, depth)
			return nil
		})
	}
	return differences, errors.Join(group.Wait(), context.Cause(ctx))
}

// checksum returns the CRC-32 of a file.
func checksum(path string) (uint32, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, f)
	return sum.Sum32(), errors.Join(err, f.Close())
}

// Differences returns how each file of the install in dir differs from r, or nil.
func (r *Receipt) Differences(ctx context.Context, dir string) ([]error, error) {
	return CompareAll(ctx, r.Files, Content, func(name string) string { return filepath.Join(dir, filepath.FromSlash(name)) })
}

// realDirectories knows which paths of a tree are directories that no symlink leads
// to. A user may have put a link in place of one of ours, and what lies behind it is theirs.
type realDirectories struct {
	root  string
	known map[string]bool
}

func newRealDirectories(root string) realDirectories {
	return realDirectories{root, map[string]bool{"": true}}
}

func (r realDirectories) has(dir string) bool {
	is, ok := r.known[dir]
	if !ok {
		info, err := os.Lstat(r.place(dir))
		is = err == nil && info.IsDir()
		r.known[dir] = is
	}
	return is
}

// place returns where a path is on disk, or "" if a symlink lies on the way.
func (r realDirectories) place(name string) string {
	if !r.has(tree.Dir(name)) {
		return ""
	}
	return filepath.Join(r.root, filepath.FromSlash(name))
}

// checkSearchable fails for a directory whose files cannot be looked at, and would so
// pass for missing.
func checkSearchable(dir string) error {
	_, err := os.Lstat(dir + string(filepath.Separator) + ".")
	return err
}
