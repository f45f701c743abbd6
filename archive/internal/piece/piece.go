// Package piece passes bytes between threads. A decoder is a [Source] of
// pieces, which are stretches of its output in pooled buffers. For encoders, an
// [OrderedWriter] makes parts in parallel and writes them in order.
package piece

import "io"

// A Piece is a stretch of a decoded stream.
type Piece struct {
	Data   []byte
	Offset int64   // where Data starts in the decoded stream
	Buffer *Buffer // holds Data; retain it to use Data after the next piece
	CRC    uint32  // IEEE CRC of Data; zero if the decoder has not computed it
	Origin Origin  // zero unless the stream is gzip
}

// End returns the offset after the piece.
func (p *Piece) End() int64 { return p.Offset + int64(len(p.Data)) }

// Made is used in place of an offset for bytes that were generated, rather than
// taken from the decoded stream.
const Made = -1

// Origin tells which compressed bits a piece was decoded from. Positions count
// bits from the start of the gzip file.
type Origin struct {
	From, To int64
	Bytes    []byte  // the file from byte From/8 through the byte that holds bit To-1
	Buffer   *Buffer // holds Bytes
	Blocks   []Block // the deflate blocks that start in the piece

	Before     Checksum // checksum of the gzip member before this piece
	EndsMember bool     // the piece ends a gzip member, and Bytes ends in its trailer

	// These are set only for the members of a zip, each of which is a deflate stream of its own
	// and counts its bits from zero.
	StartsStream bool // no block from this piece on refers to anything before it
	EndsStream   bool // the stream's last block ends at To, and is not marked as final
}

// A Checksum is the content of a gzip member's trailer: its CRC-32, and its
// length modulo 2^32.
type Checksum struct{ CRC, Size uint32 }

// A Block marks the start of a deflate block.
type Block struct {
	At    int   // index in the piece's Data of the block's first byte
	Bit   int64 // position of its header
	Final bool  // it ends a gzip member
}

// A Source yields the pieces of a stream in order.
type Source interface {
	// Next returns a piece, possibly empty, that is valid until the next call.
	// It returns io.EOF only after the stream's checksums have passed.
	Next() (*Piece, error)

	// Close stops all work. It waits for any Read of the input to return.
	Close()
}

// Drain discards the rest of a source, so that its checksums are verified.
func Drain(source Source) error {
	for {
		if _, err := source.Next(); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// A Tap is a callback that sees each piece before any of its bytes is used. The
// bytes before offset consumedUpTo have already been used or skipped.
type Tap func(p *Piece, consumedUpTo int64)
