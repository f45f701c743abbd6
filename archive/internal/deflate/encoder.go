// Package deflate writes one deflate stream on all cores. If the bytes were
// decoded from another deflate stream, it can copy that stream's blocks instead
// of compressing them again.
//
// Start with the [Encoder], which compresses. The [Splicer] decides which
// blocks can be copied. The output depends neither on the number of threads nor
// on how the input is split into writes.
package deflate

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

const (
	windowSize = 32 << 10
	partSize   = 1 << 20

	// A part of at most maxHeaderPart plain bytes before copied blocks is little but a tar header.
	// It is compressed without the window, since hashing that would take ten times as long.
	maxHeaderPart = 2 << 10

	// DefaultLevel is gzip's.
	DefaultLevel = 6

	// maxThreads bounds the memory, of which a thread takes some 4 MiB.
	maxThreads = 16
)

// An Encoder compresses parts of a stream in parallel, as pigz does. Each part
// has the window before it as its dictionary and ends on a byte boundary, so the
// parts can be joined.
type Encoder struct {
	out                *piece.OrderedWriter
	level              int
	parts, compressors sync.Pool
	part               *part // the one being filled
}

// A part is plain bytes to compress, followed by blocks that are already
// compressed (ready).
type part struct {
	window, plain, ready []byte
	after                []byte // the window after ready
}

// NewEncoder returns an Encoder for a level from 1 to 9.
func NewEncoder(ctx context.Context, out io.Writer, level, threads int) *Encoder {
	e := &Encoder{out: piece.NewOrderedWriter(ctx, out, min(threads, maxThreads)), level: level, part: new(part)}
	e.parts.New = func() any { return new(part) }
	return e
}

// Write compresses data.
func (e *Encoder) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if len(e.part.plain) == partSize || len(e.part.ready) > 0 {
			if err := e.submit(); err != nil {
				return 0, err
			}
		}
		n := min(len(rest), partSize-len(e.part.plain))
		e.part.plain, rest = append(e.part.plain, rest[:n]...), rest[n:]
	}
	return len(data), nil
}

// insert adds blocks that are compressed already, and that decode to plain.
func (e *Encoder) insert(blocks, plain []byte) error {
	p := e.part
	if len(p.ready) == 0 {
		p.after = slide(append(p.after[:0], p.window...), p.plain)
	}
	p.ready, p.after = append(p.ready, blocks...), slide(p.after, plain)
	if len(p.ready) >= partSize {
		return e.submit()
	}
	return nil
}

// slide returns the window that follows window and data.
func slide(window, data []byte) []byte {
	data = data[max(0, len(data)-windowSize):]
	kept := copy(window, window[max(0, len(window)+len(data)-windowSize):])
	return append(window[:kept], data...)
}

func (e *Encoder) submit() error {
	p := e.part
	next := e.parts.Get().(*part)
	next.plain, next.ready = next.plain[:0], next.ready[:0]
	if len(p.ready) > 0 {
		next.window = append(next.window[:0], p.after...)
	} else {
		next.window = slide(append(next.window[:0], p.window...), p.plain)
	}
	e.part = next
	return e.out.Go(func(out *bytes.Buffer) error {
		defer e.parts.Put(p)
		err := e.compress(out, p)
		out.Write(p.ready)
		return err
	})
}

func (e *Encoder) compress(out io.Writer, p *part) (err error) {
	if len(p.plain) == 0 {
		return nil
	}
	w, ok := e.compressors.Get().(*flate.Writer)
	if !ok {
		if w, err = flate.NewWriter(nil, e.level); err != nil {
			return err
		}
	}
	defer e.compressors.Put(w)
	window := p.window
	if len(p.ready) > 0 && len(p.plain) <= maxHeaderPart {
		window = nil
	}
	w.ResetDict(out, window)
	if _, err := w.Write(p.plain); err != nil {
		return err
	}
	return w.Flush()
}

// Flush writes all that the Encoder has been given.
func (e *Encoder) Flush() error {
	e.out.Fail(e.submit())
	return e.out.Wait()
}

// Close ends the stream. A later Write starts a new stream.
func (e *Encoder) Close() error {
	const emptyFinalBlock = "\x03\x00"
	e.part.ready, e.part.after = append(e.part.ready, emptyFinalBlock...), e.part.after[:0]
	return e.Flush()
}

// Stop drops what has not been written, and waits for the threads.
func (e *Encoder) Stop() { e.out.Stop() }
