package receipt

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// The ways in which a file can differ from its entry.
var (
	ErrMissing    = errors.New("is missing")
	ErrUnreadable = errors.New("cannot be read")
	ErrChanged    = errors.New("has changed")
	ErrMode       = errors.New("is no longer executable")
)

// A Depth says how much of a file is compared.
type Depth int

// The depths.
const (
	Content  Depth = iota
	SizeOnly       // skip the checksum, for a caller that reads the content anyway
)

// A Finding is the result of examining a path on disk. The zero Finding means
// that the path does not exist.
type Finding struct {
	osfile.Status
	Exists    bool
	IsRead    bool // it is a regular file, and CRC32 and Hash are set
	firstByte byte
	CRC32     uint32
	Hash      archive.ContentHash
	IsFinal   bool // the file is old enough that any later write will change its Status

	Difference error // how it differs from its receipt entry; nil if it matches or has no entry
}

// An Examiner reads and hashes files one after another, reusing one buffer.
type Examiner struct {
	buffer [128 << 10]byte // small enough to stay in the processor's cache
	hasher xxh3.Hasher
}

// Stat examines a path without reading its content. The empty path counts as
// missing.
func Stat(path string) Finding {
	status, err := osfile.Lstat(path)
	if err != nil {
		return Finding{}
	}
	return Finding{Status: status, Exists: true}
}

// Read returns a finding with the file's checksums. It reuses the earlier
// finding if the file cannot have changed since.
func (e *Examiner) Read(path string, earlier Finding) Finding {
	if earlier.IsFinal && Stat(path).Status == earlier.Status {
		earlier.Difference = nil
		return earlier
	}
	start, crc, first := time.Now(), uint32(0), -1
	e.hasher.Reset()
	status, err := osfile.Scan(path, e.buffer[:], func(data []byte) {
		if first < 0 {
			first = int(data[0])
		}
		crc = crc32.Update(crc, crc32.IEEETable, data)
		_, _ = e.hasher.Write(data) // a hash cannot fail
	})
	if err != nil || !status.Mode.IsRegular() {
		return Stat(path)
	}
	return Finding{
		Status: status, Exists: true, IsRead: true, IsFinal: !status.IsRecent(start),
		firstByte: byte(first), CRC32: crc, Hash: e.hasher.Sum128().Bytes(),
	}
}

// Compare examines path, and records in the finding how it differs from the
// receipt entry f.
func (e *Examiner) Compare(f *File, path string, depth Depth, earlier Finding) (found Finding) {
	if f.Type == Regular && depth == Content {
		found = e.Read(path, earlier)
	} else {
		found = Stat(path)
	}
	isSame := found.Mode.IsDir()
	switch f.Type {
	case Symlink:
		link, _ := os.Readlink(path) // "" if path is not a symlink
		isSame = filepath.ToSlash(link) == string(f.Link)
	case Regular:
		hasItsCRC := depth == SizeOnly || found.IsRead && found.CRC32 == f.CRC32
		isSame = found.Mode.IsRegular() && found.Size == f.Size && hasItsCRC
	case Directory:
	}
	switch {
	case !found.Exists:
		found.Difference = ErrMissing
	case f.Type == Regular && depth == Content && found.Mode.IsRegular() && !found.IsRead:
		found.Difference = ErrUnreadable
	case !isSame:
		found.Difference = ErrChanged
	case f.Type == Regular && f.Mode&^found.Mode&0o100 != 0 && runtime.GOOS != "windows":
		found.Difference = ErrMode
	}
	return found
}

// HasItsContent reports whether the path has the content that its receipt entry
// lists. The mode may differ.
func (f *Finding) HasItsContent() bool { return f.Difference == nil || f.Difference == ErrMode }

// Matches reports whether path has the content of the receipt entry f. It is
// false if f is nil.
func (e *Examiner) Matches(f *File, path string) bool {
	if f == nil {
		return false
	}
	found := e.Compare(f, path, Content, Finding{})
	return found.HasItsContent()
}

// ExamineAll calls examine for each number below count, on all cores.
func ExamineAll(ctx context.Context, count int, examine func(e *Examiner, i int)) error {
	var next atomic.Int64
	var running sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) {
		running.Go(func() {
			e := new(Examiner)
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				examine(e, i)
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}

// CompareAll compares files in parallel, each with the node that locate gives it, which may be nil.
// It notes in each node how the file starts, which spares a search for binaries from opening it again.
func CompareAll(ctx context.Context, files []File, depth Depth, locate func(name string) *tree.Node) ([]error, error) {
	differences := make([]error, len(files))
	return differences, ExamineAll(ctx, len(files), func(e *Examiner, i int) {
		node := cmp.Or(locate(string(files[i].Path)), new(tree.Node))
		found := e.Compare(&files[i], node.Disk, depth, Finding{})
		if differences[i] = found.Difference; found.IsRead {
			node.FirstByte, node.HasFirstByte = found.firstByte, true
		}
	})
}

// HasAttributes reports whether the file has a mode and a time, in nanoseconds since 1970.
func (f *Finding) HasAttributes(mode fs.FileMode, modTime int64) bool {
	comparedBits := fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid
	if runtime.GOOS == "windows" {
		comparedBits = 0o200
	}
	return f.Mode&comparedBits == mode&comparedBits && f.ModTime == modTime
}
