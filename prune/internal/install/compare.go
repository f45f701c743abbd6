package install

import (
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

// A finding is what has been seen at a path. The zero finding is a path with nothing there.
type finding struct {
	osfile.Status
	exists  bool
	isRead  bool // it is a regular file, and these are its checksums
	crc32   uint32
	hash    archive.ContentHash
	isFinal bool // any later write changes its Status

	difference error // from its entry in the receipt, if it has one
}

// An examiner looks at one path after another, with one buffer.
type examiner struct {
	buffer [128 << 10]byte // small enough to stay in the processor's cache
	hasher xxh3.Hasher
}

// stat looks at a path without reading it. "" is a path that cannot be reached.
func stat(path string) finding {
	status, err := osfile.Lstat(path)
	if err != nil {
		return finding{}
	}
	return finding{Status: status, exists: true}
}

// read returns a file's checksums. It reads the file only if that may have changed since an
// earlier finding.
func (e *examiner) read(path string, earlier finding) finding {
	if earlier.isFinal && stat(path).Status == earlier.Status {
		earlier.difference = nil
		return earlier
	}
	start, crc := time.Now(), uint32(0)
	e.hasher.Reset()
	status, err := osfile.Scan(path, e.buffer[:], func(data []byte) {
		crc = crc32.Update(crc, crc32.IEEETable, data)
		_, _ = e.hasher.Write(data) // a hash cannot fail
	})
	if err != nil || !status.Mode.IsRegular() {
		return stat(path)
	}
	return finding{Status: status, exists: true, isRead: true, crc32: crc, hash: e.hasher.Sum128().Bytes(), isFinal: !status.IsRecent(start)}
}

// compare looks at the path of a receipt's entry.
func (e *examiner) compare(f *File, path string, depth Depth, earlier finding) (found finding) {
	if f.Type == Regular && depth == Content {
		found = e.read(path, earlier)
	} else {
		found = stat(path)
	}
	isSame := found.Mode.IsDir()
	switch f.Type {
	case Symlink:
		link, _ := os.Readlink(path) // "" for what is no link
		isSame = filepath.ToSlash(link) == string(f.Link)
	case Regular:
		isSame = found.Mode.IsRegular() && found.Size == f.Size && (depth == SizeOnly || found.isRead && found.crc32 == f.CRC32)
	case Directory:
	}
	switch {
	case !found.exists:
		found.difference = ErrMissing
	case !isSame:
		found.difference = ErrChanged
	case f.Type == Regular && f.Mode&^found.Mode&0o100 != 0 && runtime.GOOS != "windows":
		found.difference = ErrMode
	}
	return found
}

// hasItsContent reports whether the path has what its entry lists, whatever its mode.
func (f *finding) hasItsContent() bool { return f.difference == nil || f.difference == ErrMode }

// finds reports whether a path has the content of an entry, which may be nil.
func (e *examiner) finds(f *File, path string) bool {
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

// CompareAll compares files in parallel, each with the path that locate gives it.
func CompareAll(ctx context.Context, files []File, depth Depth, locate func(name string) string) ([]error, error) {
	differences := make([]error, len(files))
	return differences, examineAll(ctx, len(files), func(e *examiner, i int) {
		differences[i] = e.compare(&files[i], locate(string(files[i].Path)), depth, finding{}).difference
	})
}
