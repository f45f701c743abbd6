package zipfile

import (
	"cmp"
	"hash/crc32"
	"io"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

const (
	maxBatchItems = 1024

	// Members below minSplicedSize do not offer their deflate blocks for copying. Compressed
	// together with their neighbours, they take less time and less room.
	minSplicedSize = 4 << 10
)

// A decoded is the task whose pieces are all there.
type decoded struct {
	pieces  []piece.Piece
	err     error // what comes after the pieces; nil means io.EOF
	buffers []*piece.Buffer
}

func (d *decoded) next() (*piece.Piece, error) {
	if len(d.pieces) == 0 {
		return nil, cmp.Or(d.err, io.EOF)
	}
	p := &d.pieces[0]
	d.pieces = d.pieces[1:]
	return p, nil
}

func (d *decoded) close() {
	for _, buffer := range d.buffers {
		buffer.Release()
	}
}

// A batch is the task that decodes small members, one after the other, from one buffer into another.
type batch struct {
	decoded // valid once done is closed
	done    chan struct{}

	began           time.Time
	items           []Item
	in, out         *piece.Buffer
	inSize, outSize int64
}

func newBatch(pool *piece.Pool) *batch {
	b := &batch{done: make(chan struct{}), began: time.Now(), in: pool.Get(), out: pool.Get()}
	b.buffers = []*piece.Buffer{b.in, b.out}
	return b
}

func (b *batch) hasRoomFor(it Item) bool {
	return max(b.inSize+it.storedSize, b.outSize+it.Size) <= batchSize && len(b.items) < maxBatchItems
}

// add reads a member's data.
func (b *batch) add(it Item, input io.Reader) error {
	if _, err := io.ReadFull(input, b.in.Bytes[b.inSize:][:it.storedSize]); err != nil {
		return err
	}
	b.items, b.inSize, b.outSize = append(b.items, it), b.inSize+it.storedSize, b.outSize+it.Size
	return nil
}

func (b *batch) decode(inflater *inflate.Inflater) {
	defer close(b.done)
	in, out := b.in.Bytes, b.out.Bytes
	for _, it := range b.items {
		p := piece.Piece{Data: out[:it.Size], Offset: it.Offset, Buffer: b.out}
		isGood := true
		if it.isStored() {
			copy(p.Data, in)
		} else {
			p.Origin, isGood = b.inflate(inflater, p.Data, in[:it.storedSize])
		}
		p.CRC = crc32.ChecksumIEEE(p.Data)
		isKnownLink := it.Kind == tarstream.Symlink && it.Link != ""
		if !isGood || p.CRC != it.CRC32 || isKnownLink && string(p.Data) != it.Link {
			b.err = it.damaged()
			return
		}
		if it.Size > 0 && !isKnownLink {
			b.pieces = append(b.pieces, p, it.padding())
		}
		in, out = in[it.storedSize:], out[it.Size:]
	}
}

// inflate decodes data into content. It returns the whole stream as one block that can be copied
// into another stream, for which it clears the bit that marks the final block.
func (b *batch) inflate(inflater *inflate.Inflater, content, data []byte) (_ piece.Origin, ok bool) {
	finalBit, endBit, ok := inflater.DecodeWhole(content, data)
	if !ok || len(content) < minSplicedSize {
		return piece.Origin{}, ok
	}
	data[finalBit/8] &^= 1 << (finalBit % 8)
	return piece.Origin{
		To: int64(endBit), Bytes: data, Buffer: b.in, Blocks: []piece.Block{{}}, StartsStream: true, EndsStream: true,
	}, true
}

func (b *batch) next() (*piece.Piece, error) {
	<-b.done
	return b.decoded.next()
}

func (b *batch) close() {
	<-b.done
	b.decoded.close()
}
