package archive

import (
	"context"
	"io"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/deflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// A pass is one read through the source: whole (whole.go), by an index
// (indexed.go), with seeking (seeking.go), of members of zips (zipped.go), or of
// files on disk (listed.go).
type pass struct {
	// next returns the next wanted entry, and then io.EOF.
	next func() (*Entry, error)

	// verify makes the checks that remain after the last entry.
	verify func() error

	// explain rewords the errors of the decoder. It may be nil.
	explain func(error) error

	ctx       context.Context
	interrupt context.CancelFunc
	cleanups  []func()
	scanner   *tarstream.Scanner
	blocks    *deflate.Recorder // made for the first Sink that splices

	// entriesEnd is where the input's entries end, and trailer is the length of
	// its end marker. A Sink that was given every entry uses them to end exactly
	// as the input does.
	entriesEnd, trailer int64
}

// A passOpener starts a pass.
type passOpener func() (*pass, error)

func (r *Reader) newPass() *pass {
	p := new(pass)
	p.ctx, p.interrupt = context.WithCancel(r.ctx)
	return p
}

// use makes the pass close in when it ends, and returns a reader of in that
// counts progress.
func (p *pass) use(r *Reader, in io.ReadCloser, total func() int64) io.Reader {
	p.cleanups = append(p.cleanups, func() { _ = in.Close() }) // it was only read
	r.watch.expect(total)
	return io.TeeReader(in, counter{&r.bytesRead})
}

// scan makes the pass read its entries from pieces.
func (p *pass) scan(pieces piece.Source) {
	p.cleanups = append(p.cleanups, pieces.Close)
	p.scanner = tarstream.NewScanner(explainedPieces{pieces, p})
}

// explainedPieces passes a decoder's errors through its pass's explain. They reach the caller not
// only from next, but also from reading an entry's content.
type explainedPieces struct {
	piece.Source
	pass *pass
}

func (s explainedPieces) Next() (*piece.Piece, error) {
	p, err := s.Source.Next()
	if err != nil && s.pass.explain != nil {
		err = s.pass.explain(err)
	}
	return p, err
}

// sourceBlocks returns the recorder of the deflate blocks that the entries are
// decoded from. Recording costs a copy, so it starts only on the first call, at
// the start of body.
func (p *pass) sourceBlocks(body *tarstream.Body) *deflate.Recorder {
	if p.blocks == nil && p.scanner != nil {
		p.blocks = &deflate.Recorder{From: body.Start()}
		p.scanner.Tap(p.blocks.Observe)
	}
	return p.blocks
}

func (p *pass) close() {
	p.interrupt() // first, since closing a decoder waits for any blocked Read
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
	// Entries that outlive the pass must not keep its buffers alive.
	p.next, p.verify, p.cleanups, p.scanner, p.blocks = nil, nil, nil, nil, nil
}

// wrap converts a scanner's result to the result of next.
func (p *pass) wrap(raw *tarstream.Entry, body *tarstream.Body, err error) (*Entry, error) {
	if err != nil {
		return nil, err
	}
	return wrapEntry(raw, body, p), nil
}
