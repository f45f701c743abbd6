package codec

import (
	"bytes"
	"context"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// maxWindow limits how much history an input can make a decoder keep.
const maxWindow = 2 << 30

// A Decoder is the [piece.Source] of the tar in an input.
type Decoder struct {
	piece.Source
	Format Format
}

// Decode finds the format of src from its first bytes, and starts to decode it.
// What is not compressed in a known way is passed on as it is.
func Decode(ctx context.Context, src io.Reader, threads int) (*Decoder, error) {
	in := &watchedReader{Reader: src}
	start := make([]byte, xzStartSize)
	n, _ := io.ReadFull(in, start) // a short input is for the decoder to refuse
	if in.failure != nil {
		return nil, in.failure
	}
	start = start[:n]
	whole := io.MultiReader(bytes.NewReader(start), in)

	d := &Decoder{Format: sniff(start)}
	switch d.Format {
	case Gzip:
		d.Source = inflate.New(threads).Open(ctx, whole, inflate.Point{})
	case Zstd:
		z, err := zstd.NewReader(whole, zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderConcurrency(min(threads, 4)))
		if err != nil {
			return nil, err
		}
		d.Source = newPump(ctx, &explainedDecoder{z, "zstd"}, z.Close)
	case XZ:
		if xzHasOtherFilter(start) {
			return nil, fault.Failed("the input is xz with a filter, such as --x86 or --delta, that cannot be read here").
				WithHint("decompress it with xz, and pipe the tar in")
		}
		if xzWindow(start) > maxWindow {
			return nil, windowTooLarge("xz")
		}
		d.Source = newPump(ctx, &explainedDecoder{newXZReader(whole), "xz"}, func() {})
	default:
		d.Source = newPump(ctx, whole, func() {})
	}
	return d, nil
}

// HasOneChecksum reports whether a single checksum covered the whole input. If
// so, a mix of two versions of the file cannot have passed. Call it after
// reading to the end.
func (d *Decoder) HasOneChecksum() bool {
	gzip, ok := d.Source.(*inflate.Reader)
	return ok && gzip.Members() == 1
}

func sniff(start []byte) Format {
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return Gzip
	case bytes.HasPrefix(start, []byte(zstdMagic)),
		len(start) >= 4 && start[0]&0xf0 == 0x50 && string(start[1:4]) == "\x2a\x4d\x18": // a skippable frame, as from pzstd
		return Zstd
	case bytes.HasPrefix(start, []byte(xzMagic)):
		return XZ
	}
	return Tar
}

// A watchedReader remembers whether reading the input failed. After io.EOF it
// does not read again, since a terminal or a FIFO could yield more data.
type watchedReader struct {
	io.Reader
	ended   bool
	failure error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if r.ended {
		return 0, io.EOF
	}
	n, err := r.Reader.Read(p)
	r.ended = err == io.EOF
	if err != nil && !r.ended {
		r.failure = inputError{err}
		return n, r.failure
	}
	return n, err
}
