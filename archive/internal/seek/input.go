package seek

import (
	"context"
	"io"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A File is the tarball, local or remote.
type File interface {
	Size() int64

	// From starts a Stream at an offset. Two may be open at once.
	From(ctx context.Context, offset int64) Stream

	// Link returns the network's recent peak rate in bytes a second, how long a
	// request may wait for its reply, and how many requests can run at once.
	Link() (rate float64, delay time.Duration, connections int)
}

// A Stream reads onward from one offset. Bytes must be announced with Request
// before they are read.
type Stream interface {
	io.ReadCloser

	// Request announces the next bytes. It may be called during a Read.
	Request(start, end int64)
}

// An input is a Stream whose start can be read more than once.
type input struct {
	stream    Stream
	cancel    context.CancelFunc
	size      fileOffset
	requested fileOffset

	start     fileOffset
	kept      []byte // a copy of the bytes from start on, while isKeeping is set
	isKeeping bool
}

func openInput(ctx context.Context, file File, start fileOffset) *input {
	ctx, cancel := context.WithCancel(ctx)
	return &input{stream: file.From(ctx, int64(start)), cancel: cancel, size: fileOffset(file.Size()), start: start, requested: start}
}

// request asks for whole parts, until they reach end.
func (in *input) request(end fileOffset, partSize int64) {
	for in.requested < min(end, in.size) {
		next := min(in.requested.plus(partSize), in.size)
		in.stream.Request(int64(in.requested), int64(next))
		in.requested = next
	}
}

// readAt reads from the kept bytes if offset is within them, and otherwise
// reads the stream's next bytes.
func (in *input) readAt(out []byte, offset fileOffset) (int, error) {
	if at := offset.minus(in.start); at < int64(len(in.kept)) {
		return copy(out, in.kept[at:]), nil
	}
	if offset >= in.size {
		return 0, io.EOF
	}
	n, err := in.stream.Read(out)
	if in.isKeeping {
		in.kept = append(in.kept, out[:n]...)
	} else {
		in.kept = nil
	}
	switch {
	case n > 0: // the next read will return any error again
		return n, nil
	case err == io.EOF: // the file has shrunk
		return 0, fault.Cut()
	}
	return 0, err
}

// close must not be called during a Read. Call cancel first to end the Read.
func (in *input) close() {
	in.cancel()
	_ = in.stream.Close() // it was only read
}
