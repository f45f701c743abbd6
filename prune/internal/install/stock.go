package install

import (
	"context"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Stock is the files that need not be fetched: those of the install, and the spares of a
// stopped download. Each is known by its content as it is now.
type Stock struct {
	installed map[string]*stocked              // by path in the install
	copyable  map[archive.ContentHash]*stocked // one of those for each content
	spares    map[archive.ContentHash][]*stocked
	claimed   map[tree.FileID]bool // installed files with several names
}

type stocked struct {
	*tree.Node
	name      string // in the install; empty for a spare
	digest    archive.ContentHash
	crc32     uint32
	isClaimed bool
}

// ReadStock reads the files for dir, whose receipt may be nil. It changes nothing.
func ReadStock(ctx context.Context, dir string, r *Receipt) (*Stock, error) {
	absolute, err := osfile.Absolute(dir)
	if err != nil {
		return nil, err
	}
	files := listStock(absolute, r)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		group.Go(func() error {
			f.read(ctx)
			return nil
		})
	}
	_ = group.Wait() // a file that cannot be read has no digest
	s := &Stock{map[string]*stocked{}, map[archive.ContentHash]*stocked{}, map[archive.ContentHash][]*stocked{}, map[tree.FileID]bool{}}
	for _, f := range files {
		if f.name == "" {
			s.spares[f.digest] = append(s.spares[f.digest], f)
		} else {
			s.installed[f.name], s.copyable[f.digest] = f, f
		}
	}
	return s, context.Cause(ctx)
}

func listStock(dir string, r *Receipt) (files []*stocked) {
	for _, workspace := range workspacesOf(dir) {
		for _, name := range []string{spareName, stageName} {
			walkFiles(filepath.Join(workspace, name), func(node *tree.Node) { files = append(files, &stocked{Node: node}) })
		}
	}
	if r == nil {
		return files
	}
	dirs := newRealDirectories(dir)
	for _, f := range r.Files {
		if f.Type == Regular && f.Size > 0 {
			walkOne(dirs.place(string(f.Path)), func(node *tree.Node) { files = append(files, &stocked{Node: node, name: string(f.Path)}) })
		}
	}
	return files
}

func (f *stocked) read(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	file, err := os.Open(f.Disk)
	if err != nil {
		return
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	if digest, err := archive.HashContent(io.TeeReader(file, sum)); err == nil {
		f.digest, f.crc32 = digest, sum.Sum32()
	}
}

// A Reuse is how a file on disk serves for an entry.
type Reuse struct {
	archive.ExistingFile
	IsCopy bool // it is installed under another name, and must not change there
}

// Claim finds a file with the digest of an entry, whose name is the one that it is staged under.
func (s *Stock) Claim(h archive.Header) (reuse Reuse, ok bool) {
	if f := s.atItsPlace(archive.Clean(h.Name)); f != nil && f.digest == h.ContentHash && s.claimInPlace(f, h) {
		return Reuse{ExistingFile: archive.ExistingFile{Path: f.Disk, CRC32: f.crc32, Stays: true}}, true
	}
	if spares := s.spares[h.ContentHash]; len(spares) > 0 {
		s.spares[h.ContentHash] = spares[1:]
		return Reuse{ExistingFile: archive.ExistingFile{Path: spares[0].Disk, CRC32: spares[0].crc32}}, true
	}
	if f := s.copyable[h.ContentHash]; f != nil {
		return Reuse{ExistingFile: archive.ExistingFile{Path: f.Disk, CRC32: f.crc32}, IsCopy: true}, true
	}
	return Reuse{}, false
}

// atItsPlace returns the installed file that a staged one would replace. Only the commit
// knows whether a wrapper directory goes, and mends a wrong guess.
func (s *Stock) atItsPlace(name string) *stocked {
	top, inside, _ := strings.Cut(name, "/")
	if s.installed[name] == nil && rules.IsWrapper(top) {
		return s.installed[inside]
	}
	return s.installed[name]
}

// claimInPlace reports whether f can stay as the entry's file. A mode or time is that of all
// the names of a file, so one with other names stays only as it is, and only for one entry.
func (s *Stock) claimInPlace(f *stocked, h archive.Header) bool {
	if f.isClaimed {
		return false
	}
	if f.HasOtherNames() {
		if s.claimed[f.FileID()] || f.Mode != h.Mode || !f.ModTime.Equal(h.ModTime) {
			return false
		}
		s.claimed[f.FileID()] = true
	}
	f.isClaimed = true
	return true
}

// DropSpares removes the spares that nothing has claimed.
func (s *Stock) DropSpares() {
	for _, spares := range s.spares {
		for _, f := range spares {
			_ = os.Remove(f.Disk) // or else it goes with the workspace
		}
	}
	clear(s.spares)
}
