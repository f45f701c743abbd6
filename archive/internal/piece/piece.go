// Package piece carries bytes between threads: pooled pieces from a decoder to
// their destination, and parts that are made in parallel and written in order.
package piece

// A Piece is a stretch of a decoded stream.
type Piece struct {
	Data   []byte
	Offset int64   // of Data in the decoded stream
	Buffer *Buffer // holds Data; retain it to use Data after the next piece
	CRC    uint32  // IEEE, of Data; zero if the decoder has not worked it out
	Origin Origin  // zero unless the stream is gzip
}

// End returns the offset after the piece.
func (p *Piece) End() int64 { return p.Offset + int64(len(p.Data)) }

// Made is the offset of bytes that are not from the decoded stream.
const Made = -1

// Origin tells which compressed bits a piece was decoded from. Positions count
// bits from the start of the gzip file.
type Origin struct {
	From, To int64
	Bytes    []byte  // the file from byte From/8 through the byte that holds bit To-1
	Buffer   *Buffer // holds Bytes
	Blocks   []Block // the deflate blocks that start in the piece

	Before     Checksum // of the gzip member up to the piece
	EndsMember bool     // so that Bytes ends in gzip's trailer
}

// A Checksum is what gzip's trailer has of a member: its CRC-32, and its length modulo 2^32.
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

	// Close stops all work. It waits for a Read of the input that is under way.
	Close()
}

// A Tap sees each piece before any of its bytes is used. Whatever lies before
// consumedUpTo has been used already, or never will be.
type Tap func(p *Piece, consumedUpTo int64)
