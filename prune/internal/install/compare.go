package install

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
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

// A finding is the result of examining a path on disk. The zero finding means
// that the path does not exist.
type finding struct {
	osfile.Status
	exists    bool
	isRead    bool // it is a regular file, and crc32 and hash are set
	firstByte byte
	crc32     uint32
	hash      archive.ContentHash
	isFinal   bool // the file is old enough that any later write will change its Status

	difference error // how it differs from its receipt entry; nil if it matches or has no entry
}

// An examiner reads and hashes files one after another, reusing one buffer.
type examiner struct {
	buffer [128 << 10]byte // small enough to stay in the processor's cache
	hasher xxh3.Hasher
}

// stat examines a path without reading its content. The empty path counts as
// missing.
func stat(path string) finding {
	status, err := osfile.Lstat(path)
	if err != nil {
		return finding{}
	}
	return finding{Status: status, exists: true}
}

// read returns a finding with the file's checksums. It reuses the earlier
// finding if the file cannot have changed since.
func (e *examiner) read(path string, earlier finding) finding {
	if earlier.isFinal && stat(path).Status == earlier.Status {
		earlier.difference = nil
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
		return stat(path)
	}
	return finding{Status: status, exists: true, isRead: true, firstByte: byte(first), crc32: crc, hash: e.hasher.Sum128().Bytes(), isFinal: !status.IsRecent(start)}
}

// compare examines path, and records in the finding how it differs from the
// receipt entry f.
func (e *examiner) compare(f *File, path string, depth Depth, earlier finding) (found finding) {
	if f.Type == Regular && depth == Content {
		found = e.read(path, earlier)
	} else {
		found = stat(path)
	}
	isSame := found.Mode.IsDir()
	switch f.Type {
	case Symlink:
		link, _ := os.Readlink(path) // "" if path is not a symlink
		isSame = filepath.ToSlash(link) == string(f.Link)
	case Regular:
		isSame = found.Mode.IsRegular() && found.Size == f.Size && (depth == SizeOnly || found.isRead && found.crc32 == f.CRC32)
	case Directory:
	}
	switch {
	case !found.exists:
		found.difference = ErrMissing
	case f.Type == Regular && depth == Content && found.Mode.IsRegular() && !found.isRead:
		found.difference = ErrUnreadable
	case !isSame:
		found.difference = ErrChanged
	case f.Type == Regular && f.Mode&^found.Mode&0o100 != 0 && runtime.GOOS != "windows":
		found.difference = ErrMode
	}
	return found
}

// hasItsContent reports whether the path has the content that its receipt entry
// lists. The mode may differ.
func (f *finding) hasItsContent() bool { return f.difference == nil || f.difference == ErrMode }

// matches reports whether path has the content of the receipt entry f. It is
// false if f is nil.
func (e *examiner) matches(f *File, path string) bool {
	if f == nil {
		return false
	}
	found := e.compare(f, path, Content, finding{})
	return found.hasItsContent()
}

// examineAll calls examine for each number below count, on all cores.
func examineAll(ctx context.Context, count int, examine func(e *examiner, i int)) error {
	var next atomic.Int64
	var running sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) {
		running.Go(func() {
			e := new(examiner)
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
	return differences, examineAll(ctx, len(files), func(e *examiner, i int) {
		node := cmp.Or(locate(string(files[i].Path)), new(tree.Node))
		found := e.compare(&files[i], node.Disk, depth, finding{})
		if differences[i] = found.difference; found.isRead {
			node.FirstByte, node.HasFirstByte = found.firstByte, true
		}
	})
}
