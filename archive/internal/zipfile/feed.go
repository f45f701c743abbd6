package zipfile

import (
	"bufio"
	"cmp"
	"context"
	"hash/crc32"
	"io"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

// maxBatchTime ends a batch early on a slow network, because members that wait in an unfinished
// batch are lost if the run is stopped.
const maxBatchTime = 100 * time.Millisecond

// A feeder reads a Reader's input, and queues its tasks.
type feeder struct {
	*Reader
	input    *bufio.Reader
	position int64  // in the input, once the current member has been read
	batch    *batch // the one being filled; may be nil
}

func newFeeder(r *Reader, input io.Reader) *feeder {
	return &feeder{Reader: r, input: bufio.NewReaderSize(input, 32<<10)}
}

// feed returns io.EOF if it has read all of the input.
func (f *feeder) feed(items []Item) error {
	defer f.startBatch() // also after a failure, since the members before it are good
	for _, it := range items {
		if err := f.feedItem(it); err != nil {
			return explainCut(it.zipName, err)
		}
	}
	f.startBatch()
	for f.ctx.Err() == nil {
		if _, err := f.input.Discard(batchSize); err != nil {
			return err
		}
	}
	return context.Cause(f.ctx)
}

func (f *feeder) feedItem(it Item) error {
	if err := f.skip(it.Position - f.position); err != nil {
		return err
	}
	extraSize, err := it.readHeader(f.input)
	if err != nil {
		return err
	}
	if err := f.skip(extraSize); err != nil {
		return err
	}
	f.position = it.Position + it.headerSize() + extraSize + it.storedSize
	if max(it.Size, it.storedSize) <= batchSize {
		return f.feedSmall(it)
	}
	f.startBatch()
	if it.isStored() {
		return f.feedLargeStored(it)
	}
	return f.feedLargeDeflated(it)
}

// skip discards n bytes. It goes in steps, since reading a file ignores a cancellation.
func (f *feeder) skip(n int64) error {
	for ; n > 0 && f.ctx.Err() == nil; n -= batchSize {
		if _, err := f.input.Discard(int(min(n, batchSize))); err != nil {
			return err
		}
	}
	return context.Cause(f.ctx)
}

// reserve waits until a task with this much content may run ahead, and returns its weight.
func (f *feeder) reserve(size int64) (weight int64, err error) {
	weight = min(max(size, batchSize), f.maxAhead)
	if f.ahead.Acquire(f.ctx, weight) != nil {
		return 0, context.Cause(f.ctx)
	}
	return weight, nil
}

func (f *feeder) feedSmall(it Item) error {
	if f.batch != nil && !f.batch.hasRoomFor(it) {
		f.startBatch()
	}
	if f.batch == nil {
		if _, err := f.reserve(batchSize); err != nil {
			return err
		}
		f.batch = newBatch(f.buffers)
	}
	err := f.batch.add(it, f.input)
	if time.Since(f.batch.began) > maxBatchTime {
		f.startBatch()
	}
	return err
}

// startBatch queues the batch that is being filled, if there is one.
func (f *feeder) startBatch() {
	b := f.batch
	if b == nil {
		return
	}
	f.batch = nil
	f.threads <- struct{}{}
	go func() {
		b.decode(f.inflater)
		<-f.threads
	}()
	f.tasks <- queuedTask{b, batchSize}
}

func (f *feeder) feedLargeStored(it Item) error {
	var crc uint32
	for done := int64(0); done < it.Size; done += batchSize {
		weight, err := f.reserve(batchSize)
		if err != nil {
			return err
		}
		buffer := f.buffers.Get()
		data := buffer.Bytes[:min(batchSize, it.Size-done)]
		if _, err := io.ReadFull(f.input, data); err != nil {
			return err
		}
		p := piece.Piece{Data: data, Offset: it.Offset + done, Buffer: buffer, CRC: crc32.ChecksumIEEE(data)}
		crc = piece.CombineCRC(crc, p.CRC, len(data))
		part := &decoded{pieces: []piece.Piece{p}, buffers: []*piece.Buffer{buffer}}
		if done+batchSize >= it.Size {
			if crc != it.CRC32 {
				return it.damaged()
			}
			part.pieces = append(part.pieces, it.padding())
		}
		f.tasks <- queuedTask{part, weight}
	}
	return nil
}

// feedLargeDeflated lends the input to the member's decoder, until that has read all of the data.
func (f *feeder) feedLargeDeflated(it Item) error {
	weight, err := f.reserve(it.Size)
	if err != nil {
		return err
	}
	data := &loan{input: f.input, left: it.storedSize, returned: make(chan error, 1)}
	f.tasks <- queuedTask{startLarge(f.ctx, f.inflater, it, data), weight}
	select {
	case err := <-data.returned:
		return cmp.Or(err, context.Cause(f.ctx))
	case <-f.ctx.Done():
		return context.Cause(f.ctx)
	}
}

// A loan is the next bytes of the input, for another goroutine to read.
type loan struct {
	input    io.Reader
	left     int64
	returned chan error // receives nil or the input's error, once the input is no longer used
}

func (l *loan) Read(p []byte) (int, error) {
	if l.left == 0 {
		l.giveBack(nil)
		return 0, io.EOF
	}
	n, err := l.input.Read(p[:min(int64(len(p)), l.left)])
	l.left -= int64(n)
	if err != nil && l.left > 0 {
		l.left = 0
		l.giveBack(err)
		return n, err
	}
	return n, nil
}

func (l *loan) giveBack(err error) {
	select {
	case l.returned <- err:
	default:
	}
}
