package codec

import "io"

const (
	tarBlock = 512

	// For writes of gatherSize or more, a system call is cheaper than copying
	// into a buffer.
	gatherSize = 64 << 10
)

// A plainEncoder gathers small writes, and passes large ones on uncopied. It writes
// whole blocks, since GNU tar refuses to read anything else from a FIFO.
type plainEncoder struct {
	out     io.Writer
	pending []byte
	err     error
}

func (e *plainEncoder) Write(data []byte, _ int64) error {
	if len(data) >= gatherSize {
		head := -len(e.pending) & (tarBlock - 1)
		tail := head + (len(data)-head)&^(tarBlock-1)
		e.write(append(e.pending, data[:head]...))
		e.write(data[head:tail])
		e.pending, data = e.pending[:0], data[tail:]
	}
	e.pending = append(e.pending, data...)
	if len(e.pending) >= gatherSize {
		whole := len(e.pending) &^ (tarBlock - 1)
		e.write(e.pending[:whole])
		e.pending = e.pending[:copy(e.pending, e.pending[whole:])]
	}
	return e.err
}

func (e *plainEncoder) write(data []byte) {
	if e.err == nil && len(data) > 0 {
		_, e.err = e.out.Write(data)
	}
}

func (e *plainEncoder) Flush() error {
	e.write(e.pending)
	e.pending = e.pending[:0]
	return e.err
}

func (e *plainEncoder) Close() error { return e.Flush() }
func (e *plainEncoder) Stop()        {}
