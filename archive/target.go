package archive

import (
	"context"
	"hash"
	"io"
	"os"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// A target is where an archive's bytes go.
type target struct {
	ctx      context.Context
	writer   io.Writer
	name     string       // for messages
	file     *osfile.File // nil for a caller's writer
	isStream bool         // a reader sees the bytes as they are written
	limit    int64

	size   atomic.Int64 // encoders write from their own goroutines
	digest hash.Hash
	ahead  int // how many of the next bytes prepareForKill has already written
}

// prepareForKill sets up a stream to another program, so that this program fails if ours is killed.
//
// A plain tar must stop inside a file, so its writes must reach a pipe whole. Any other format is
// refused without its trailer, except that bsdtar accepts an empty input. So its signature is
// written at once, rather than with the first compressed bytes.
func (t *target) prepareForKill(stream *os.File, format Format) error {
	if format == FormatTar {
		t.writer = osfile.WholeWrites(t.ctx, stream)
		return nil
	}
	osfile.EnlargeOutputPipe(stream)
	var err error
	t.ahead, err = io.WriteString(stream, format.signature())
	return fault.Writing(t.name, err)
}

func (t *target) Write(p []byte) (int, error) {
	skipped := min(t.ahead, len(p))
	t.ahead -= skipped
	n, err := t.writer.Write(p[skipped:])
	n += skipped
	if t.digest != nil {
		t.digest.Write(p[:n])
	}
	t.size.Add(int64(n))
	return n, fault.Writing(t.name, err)
}

// mayGrow returns an error if the run is cancelled, or if more bytes would take
// the archive past its size limit.
func (t *target) mayGrow(more int64) error {
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	return checkSize(t.size.Load()+more, t.limit)
}

func (t *target) close() {
	if t.file != nil {
		t.file.Close()
	}
}
