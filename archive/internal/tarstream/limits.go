package tarstream

import "github.com/rocm-prune/rocm-prune/internal/fault"

// The limits on an archive, each far above real use.
const (
	MaxEntries   = 2_000_000
	MaxPath      = 4 << 10
	MaxEntrySize = 64 << 30
	MaxTotalSize = 1 << 40

	// MaxNames bounds all names together, which some destinations must remember.
	MaxNames = 256 << 20

	// maxTrailer is the size of the end marker plus the largest record that
	// bsdtar pads to.
	maxTrailer = 2*blockSize + 4<<20

	maxRecord = 1 << 20
	// maxHeader allows an entry its PAX record, two long names and a sparse map.
	maxHeader = 4*maxRecord + 8*blockSize
)

// A budget counts what an archive has used of the limits.
type budget struct {
	entries         int
	names, unpacked int64
}

func (b *budget) spend(e *Info) error {
	b.entries++
	b.names += int64(len(e.Name) + len(e.Link))
	b.unpacked += min(e.Size, MaxEntrySize)
	switch {
	case b.entries > MaxEntries:
		return fault.PastLimit("2 million entries")
	case max(len(e.Name), len(e.Link)) > MaxPath:
		return fault.PastLimit("4 KiB for a path")
	case b.names > MaxNames:
		return fault.PastLimit("256 MiB for all names together")
	case e.Size > MaxEntrySize, e.End-e.Offset > MaxEntrySize+maxHeader:
		return fault.PastLimit("64 GiB for an entry")
	case max(b.unpacked, e.End) > MaxTotalSize:
		return fault.PastLimit("1 TiB unpacked")
	}
	return nil
}

// A Layout assigns offsets to entries as if they were in a tar, and enforces
// the limits.
type Layout struct {
	budget budget
	end    int64
}

// Add returns where the next entry starts and ends.
func (l *Layout) Add(e Info) (offset, end int64, err error) {
	e.Offset, e.End = l.end, l.end+blockSize+padded(min(e.Size, MaxTotalSize))
	l.end = e.End
	return e.Offset, e.End, l.budget.spend(&e)
}
