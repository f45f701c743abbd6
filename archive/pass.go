package archive

import (
	"context"
	"io"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/deflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// A pass is one reading of the source: whole (whole.go), by an index (indexed.go), with
// hops (seeking.go), or of files on disk (listed.go).
type pass struct {
	// next returns the next wanted entry, and then io.EOF.
	next func() (*Entry, error)

	// verify makes the checks that remain after the last entry.
	verify func() error

	ctx       context.Context
	interrupt context.CancelFunc
	cleanups  []func()
	scanner   *tarstream.Scanner
	blocks    *deflate.Recorder // made for the first Sink that splices

	// Where the input's entries end, and the length of its end marker. A Sink that
	// has been given all of them ends as the input does.
	entriesEnd, trailer int64
}

func (r *Reader) newPass() *pass {
	p := new(pass)
	p.ctx, p.interrupt = context.WithCancel(r.ctx)
	return p
}

// use makes in the pass's input, and returns it with its progress counted.
func (p *pass) use(r *Reader, in io.ReadCloser, total func() int64) io.Reader {
	p.cleanups = append(p.cleanups, func() { _ = in.Close() }) // it was only read
	r.watch.expect(total)
	return io.TeeReader(in, counter{&r.bytesRead})
}

// scan makes the pass read its entries from pieces.
func (p *pass) scan(pieces piece.Source) {
	p.cleanups = append(p.cleanups, pieces.Close)
	p.scanner = tarstream.NewScanner(pieces)
}

// sourceBlocks returns the deflate blocks that the entries are decoded from.
// Recording them costs a copy, so it starts only here, at the body of an entry.
func (p *pass) sourceBlocks(body *tarstream.Body) *deflate.Recorder {
	if p.blocks == nil && p.scanner != nil {
		p.blocks = &deflate.Recorder{From: body.Start()}
		p.scanner.Tap(p.blocks.Observe)
	}
	return p.blocks
}

func (p *pass) close() {
	p.interrupt() // first, since a decoder waits for a Read that is under way
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
	// Entries that outlive the pass must not keep its buffers alive.
	p.next, p.verify, p.cleanups, p.scanner, p.blocks = nil, nil, nil, nil, nil
}

// wrap returns the result of a scanner as that of next.
func (p *pass) wrap(raw *tarstream.Entry, body *tarstream.Body, err error) (*Entry, error) {
	if err != nil {
		return nil, err
	}
	return wrapEntry(raw, body, p), nil
}
