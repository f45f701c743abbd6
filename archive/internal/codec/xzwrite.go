package codec

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/ulikunitz/xz/lzma"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// xzFlags says that each block ends in a CRC-32.
const xzFlags = "\x00\x01"

// An xzEncoder compresses blocks in parallel and frames them as one stream, as
// xz -T does. The library could only make a separate stream of each block, and
// Python's streaming reader stops after the first stream.
type xzEncoder struct {
	out       *piece.OrderedWriter
	blockSize int
	block     []byte
	index     []*xzRecord
}

// An xzRecord is a block's line in the stream's index.
type xzRecord struct{ packed, plain int }

func newXZEncoder(ctx context.Context, out io.Writer, level, threads int) *xzEncoder {
	// The library has no speed settings, so the level only sets the block and
	// dictionary size.
	e := &xzEncoder{out: piece.NewOrderedWriter(ctx, out, threads), blockSize: 4 << 20}
	if level != 0 {
		e.blockSize = 1 << 20 << ((level - 1) / 2)
	}
	e.out.Fail(e.put(appendCRC([]byte(xzMagic+xzFlags), len(xzMagic))))
	return e
}

func (e *xzEncoder) put(data []byte) error {
	return e.out.Go(func(out *bytes.Buffer) error {
		_, err := out.Write(data)
		return err
	})
}

func (e *xzEncoder) Write(data []byte, _ int64) error {
	for len(data) > 0 && e.out.Err() == nil {
		n := min(len(data), e.blockSize-len(e.block))
		e.block, data = append(slices.Grow(e.block, e.blockSize-len(e.block)), data[:n]...), data[n:]
		if len(e.block) == e.blockSize {
			e.submit()
		}
	}
	return e.out.Err()
}

func (e *xzEncoder) submit() {
	block, record := e.block, &xzRecord{plain: len(e.block)}
	if len(block) == 0 {
		return
	}
	e.block, e.index = nil, append(e.index, record)
	e.out.Fail(e.out.Go(func(out *bytes.Buffer) error {
		header := append([]byte("\x02\x00"+xzLZMA2), lzma.EncodeDictCap(int64(e.blockSize)), 0, 0, 0)
		out.Write(appendCRC(header, 0))
		if err := e.compress(out, block); err != nil {
			return err
		}
		record.packed = out.Len() + crc32.Size
		out.Write(make([]byte, -out.Len()&3))
		return binary.Write(out, binary.LittleEndian, crc32.ChecksumIEEE(block))
	}))
}

func (e *xzEncoder) compress(out io.Writer, block []byte) error {
	w, err := lzma.Writer2Config{DictCap: e.blockSize}.NewWriter2(out)
	if err != nil {
		return err
	}
	for step := range slices.Chunk(block, 64<<10) {
		if err := e.out.Err(); err != nil { // check between steps, since a whole block takes seconds
			return err
		}
		if _, err := w.Write(step); err != nil {
			return err
		}
	}
	return w.Close()
}

func (e *xzEncoder) Flush() error {
	e.submit()
	return e.out.Wait()
}

func (e *xzEncoder) Close() error {
	if err := e.Flush(); err != nil {
		return err
	}
	index := binary.AppendUvarint([]byte{0}, uint64(len(e.index)))
	for _, record := range e.index {
		index = binary.AppendUvarint(binary.AppendUvarint(index, uint64(record.packed)), uint64(record.plain))
	}
	index = appendCRC(append(index, make([]byte, -len(index)&3)...), 0)
	footer := append(binary.LittleEndian.AppendUint32(nil, uint32(len(index)/4-1)), xzFlags...)
	index = binary.LittleEndian.AppendUint32(index, crc32.ChecksumIEEE(footer))
	e.out.Fail(e.put(slices.Concat(index, footer, []byte(xzFooterMagic))))
	return e.out.Wait()
}

func (e *xzEncoder) Stop() { e.out.Stop() }

// appendCRC appends the CRC-32 of data[from:].
func appendCRC(data []byte, from int) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data[from:]))
}
