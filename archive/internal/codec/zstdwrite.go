package codec

import (
	"cmp"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
)

const (
	zstdMagic        = "\x28\xb5\x2f\xfd"
	zstdDefaultLevel = 3

	// Each thread of the library works on four windows at a time, and holds three
	// buffers of that size. So these two constants bound the memory.
	zstdWindow     = 1 << 20
	zstdMaxThreads = 8
)

// A zstdEncoder writes one zstd frame.
type zstdEncoder struct {
	*zstd.Encoder
	gate *gate
}

func newZstdEncoder(out io.Writer, level, threads int) (*zstdEncoder, error) {
	window := zstdWindow
	if level > zstdDefaultLevel {
		window *= 8
	}
	g := &gate{out: out}
	e, err := zstd.NewWriter(g,
		zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(cmp.Or(level, zstdDefaultLevel))), zstd.WithWindowSize(window),
		// With one thread the library would take another path, and write other bytes.
		zstd.WithConcurrentBlocks(true), zstd.WithEncoderConcurrency(min(max(threads, 2), zstdMaxThreads)))
	return &zstdEncoder{e, g}, err
}

func (e *zstdEncoder) Write(data []byte, _ int64) error {
	_, err := e.Encoder.Write(data)
	return err
}

// Stop discards further output and closes the frame, since only Close ends the
// library's goroutines.
func (e *zstdEncoder) Stop() {
	e.gate.shut.Store(true)
	_ = e.Close() // nothing reaches the output any more
}

// A gate is a writer that can be told to discard.
type gate struct {
	out  io.Writer
	shut atomic.Bool
}

func (g *gate) Write(p []byte) (int, error) {
	if g.shut.Load() {
		return len(p), nil
	}
	return g.out.Write(p)
}
