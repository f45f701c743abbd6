package codec

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/deflate"
)

// gzipHeader has no name, time or system, so that output is reproducible.
const gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

// A gzipEncoder writes one gzip member.
type gzipEncoder struct {
	out       io.Writer
	encoder   *deflate.Encoder
	splicer   *deflate.Splicer
	started   bool
	crc, size uint32
}

func newGzipEncoder(ctx context.Context, out io.Writer, level, threads int) *gzipEncoder {
	encoder := deflate.NewEncoder(ctx, out, cmp.Or(level, deflate.DefaultLevel), threads)
	return &gzipEncoder{out: out, encoder: encoder, splicer: deflate.NewSplicer(encoder)}
}

func (e *gzipEncoder) Write(data []byte, offset int64) error {
	if !e.started {
		e.started = true
		if _, err := io.WriteString(e.out, gzipHeader); err != nil {
			return err
		}
	}
	e.crc, e.size = crc32.Update(e.crc, crc32.IEEETable, data), e.size+uint32(len(data))
	return e.splicer.Write(data, offset)
}

func (e *gzipEncoder) Flush() error { return cmp.Or(e.splicer.EndRun(), e.encoder.Flush()) }

func (e *gzipEncoder) Close() error {
	if err := cmp.Or(e.splicer.EndRun(), e.encoder.Close()); err != nil {
		return err
	}
	return binary.Write(e.out, binary.LittleEndian, [2]uint32{e.crc, e.size})
}

func (e *gzipEncoder) Stop() { e.encoder.Stop() }
