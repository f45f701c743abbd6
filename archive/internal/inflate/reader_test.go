package inflate

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"slices"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestMain(m *testing.M) {
	oracle.Seed(150)
	goleak.VerifyTestMain(m)
}

// tiny has buffers so small that a short input crosses all their edges.
func tiny(threads, chunkSize int) *Inflater {
	return newSized(threads, 4+threads, chunkSize, 2*WindowSize+outSlack+777)
}

func anyInflater(t *rapid.T) *Inflater {
	return tiny(rapid.SampledFrom([]int{1, 2, 7}).Draw(t, "threads"), rapid.SampledFrom([]int{512, 4099, 70_000}).Draw(t, "chunk"))
}

func readAll(f *Inflater, src io.Reader, from Point) (data []byte, blocks []Point, err error) {
	r := f.Open(context.Background(), src, from)
	defer r.Close()
	for {
		p, err := r.Next()
		if err == io.EOF {
			return data, blocks, nil
		} else if err != nil {
			return data, blocks, err
		}
		for _, b := range p.Origin.Blocks {
			blocks = append(blocks, Point{Bit: b.Bit, Offset: p.Offset + int64(b.At)})
		}
		data = append(data, p.Data...)
	}
}

func TestDecodesWhatEncodersWrite(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		want := sample.Content(t, 600_000)
		packed := append(sample.AnyGzip(t, want), make([]byte, rapid.SampledFrom([]int{0, 1, 2000}).Draw(t, "zeros"))...)
		got, blocks, err := readAll(anyInflater(t), bytes.NewReader(packed), Point{})
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %d bytes and %v, want %d", len(got), err, len(want))
		}
		_, serial, _ := readAll(New(1), bytes.NewReader(packed), Point{})
		if !slices.EqualFunc(blocks, serial, func(a, b Point) bool { return a.Bit == b.Bit && a.Offset == b.Offset }) {
			t.Fatalf("%d blocks differ from the %d of one thread", len(blocks), len(serial))
		}
	})
}

func TestDecodesOutsideEncoders(t *testing.T) {
	t.Parallel()
	want := slices.Concat(sample.Words(1, 2<<20), sample.Noise(2, 300_000), make([]byte, 9<<20), sample.Gzip(sample.Words(3, 1<<20)))
	for _, command := range oracle.Sweep([][]string{{"gzip", "-1"}, {"gzip", "-9"}, {"pigz", "-b", "32"}, {"pigz", "-i"}, {"igzip", "-0"}, {"igzip", "-3"}}) {
		t.Run(command[0]+command[1], func(t *testing.T) {
			packed := oracle.Run(t, want, command[0], append(command[1:], "-c")...)
			for _, f := range []*Inflater{New(1), New(4), tiny(3, 30_000)} {
				if got, _, err := readAll(f, bytes.NewReader(packed), Point{}); err != nil || !bytes.Equal(got, want) {
					t.Errorf("%d threads: got %d bytes and %v", f.threads, len(got), err)
				}
			}
		})
	}
}

// disagreement compares with the standard library, which differs on purpose in
// refusing trailing zeros and in accepting reserved flags.
func disagreement(f *Inflater, packed []byte) string {
	const limit = 4 << 20
	var want []byte
	z, wantErr := gzip.NewReader(bytes.NewReader(packed))
	if wantErr == nil {
		if want, wantErr = io.ReadAll(io.LimitReader(z, limit)); len(want) == limit {
			return ""
		}
	}
	got, _, err := readAll(f, bytes.NewReader(packed), Point{})
	switch {
	case err != nil && !errors.Is(err, fault.ErrDamaged):
		return "an error of no known kind: " + err.Error()
	case err != nil && wantErr == nil && !bytes.Contains([]byte(err.Error()), []byte("invalid member header")):
		return "refused a valid stream: " + err.Error()
	case err == nil && wantErr != nil && packed[len(packed)-1] != 0 && !errors.Is(wantErr, gzip.ErrHeader):
		return "accepted a stream with: " + wantErr.Error()
	case err == nil && !bytes.Equal(got, want) && !errors.Is(wantErr, gzip.ErrHeader):
		return "decoded other bytes"
	}
	return ""
}

func TestDamageIsJudgedAsByTheStandardLibrary(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		packed := sample.AnyGzip(t, sample.Content(t, 200_000))
		at := int(rapid.Uint32().Draw(t, "at")*2654435761) % len(packed)
		if rapid.Bool().Draw(t, "cut") {
			packed = packed[:at]
		} else {
			packed[at] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		}
		if problem := disagreement(anyInflater(t), packed); problem != "" {
			t.Fatal(problem)
		}
	})
}

func TestEveryCutFails(t *testing.T) {
	t.Parallel()
	packed, f := sample.Gzip(sample.Words(1, 3000)), tiny(2, 512)
	for n := range packed {
		if _, _, err := readAll(f, bytes.NewReader(packed[:n]), Point{}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("cut at %d of %d: %v", n, len(packed), err)
		}
	}
}

func TestReadErrorIsPassedOn(t *testing.T) {
	t.Parallel()
	packed, broken := sample.Gzip(sample.Words(1, 3000)), errors.New("broken")
	for _, n := range []int{0, 700, len(packed)} {
		if _, _, err := readAll(tiny(2, 512), io.MultiReader(bytes.NewReader(packed[:n]), iotest.ErrReader(broken)), Point{}); !errors.Is(err, broken) {
			t.Errorf("after %d bytes: %v", n, err)
		}
	}
}

func TestLongHeaderFields(t *testing.T) {
	t.Parallel()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Extra, w.Name, w.Comment = sample.Noise(1, 3000), string(bytes.Repeat([]byte("n"), 2000)), "comment"
	if _, err := io.WriteString(w, "content"); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	if got, _, err := readAll(tiny(2, 512), &packed, Point{}); string(got) != "content" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRestartsAtAnyBlockWithASparseWindow(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		want, f := sample.Content(t, 600_000), New(2)
		packed := sample.AnyGzip(t, want)
		_, blocks, _ := readAll(f, bytes.NewReader(packed), Point{})
		p := rapid.SampledFrom(blocks).Draw(t, "block")
		p.Window = want[max(0, p.Offset-WindowSize):p.Offset]
		p.Window = f.Sparse(p, packed[p.Bit/8:])
		if got, _, err := readAll(anyInflater(t), bytes.NewReader(packed[p.Bit/8:]), p); err != nil || !bytes.Equal(got, want[p.Offset:]) {
			t.Fatalf("got %d bytes and %v, want %d", len(got), err, len(want[p.Offset:]))
		}
	})
}

func TestCombineCRC(t *testing.T) {
	t.Parallel()
	data := sample.Noise(1, 70_000)
	for _, at := range []int{0, 1, 4096, len(data)} {
		if got := piece.CombineCRC(crc32.ChecksumIEEE(data[:at]), crc32.ChecksumIEEE(data[at:]), len(data)-at); got != crc32.ChecksumIEEE(data) {
			t.Errorf("split at %d: %08x", at, got)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, data := range [][]byte{nil, []byte("abcabcabc"), sample.Words(1, 3000), sample.Noise(1, 600), make([]byte, 100_000)} {
		f.Add(sample.Gzip(data))
		f.Add(append(sample.Gzip(data), sample.Gzip(data)...))
	}
	inflater := tiny(2, 512)
	f.Fuzz(func(t *testing.T, packed []byte) {
		if problem := disagreement(inflater, packed); problem != "" {
			t.Fatal(problem)
		}
	})
}

// FuzzSymbols holds the assembly to the portable loop, on input that no checksum
// filters, and makes sure that it stays within its margin.
func FuzzSymbols(f *testing.F) {
	const gzipHeader = 10
	f.Add(sample.Gzip(sample.Words(1, 5000))[gzipHeader:], true)
	f.Add(sample.Gzip(bytes.Repeat([]byte("abc"), 5000))[gzipHeader:], false)
	f.Fuzz(func(t *testing.T, block []byte, wide bool) {
		in, table := append(slices.Clone(block), make([]byte, overhang)...), new(codes)
		bit, ok := table.readDynamic(in, 3)
		if !ok {
			table.useFixed()
			bit = 3
		}
		run := func(decode func(*cursor, *codes) stop) (cursor, stop) {
			const size = 4 * WindowSize
			guarded := append(sample.Noise(1, 2*WindowSize), make([]byte, size-2*WindowSize+outSlack+64)...)
			c := cursor{in: in, bit: bit, inStop: len(block), out: guarded[:size+outSlack], at: 2 * WindowSize, outStop: size, floor: 50_000}
			if wide {
				c.wide = 1
			}
			why := decode(&c, table)
			if !bytes.Equal(guarded[size+outSlack:], make([]byte, 64)) {
				t.Fatal("wrote past the slack")
			}
			return c, why
		}
		fast, fastWhy := run(decodeSymbols)
		plain, plainWhy := run(decodePortable)
		// Near a limit, each may do a few symbols more than the other.
		if n := min(fast.at, plain.at); !bytes.Equal(fast.out[:n], plain.out[:n]) {
			t.Fatal("the outputs differ")
		}
		if fastWhy != stopAtLimit && plainWhy != stopAtLimit && (fastWhy != plainWhy || fast.at != plain.at) {
			t.Fatalf("stopped with %d at %d, and the portable loop with %d at %d", fastWhy, fast.at, plainWhy, plain.at)
		}
	})
}

// Whether one guess is taken depends on which thread runs first, so it has many tries.
func TestGuessesAreTaken(t *testing.T) {
	t.Parallel()
	want := sample.Words(1, 3<<20)
	// A job that cannot send waits, and gives its thread to the next chunk's job.
	f := newSized(4, 8, 100_000, segmentSize)
	f.backlog = 1
	for range 200 {
		r := f.Open(context.Background(), bytes.NewReader(sample.Gzip(want)), Point{})
		var err error
		for err == nil {
			_, err = r.Next()
		}
		if r.Close(); err != io.EOF {
			t.Fatal(err)
		}
		if r.guesses > 0 {
			return
		}
	}
	t.Error("no job ever took over from another")
}

func TestAHeaderWithItsOwnChecksum(t *testing.T) {
	t.Parallel()
	plain := sample.Gzip([]byte("content"))
	header := append(slices.Clone(plain[:10]), "name\x00"...)
	header[3] = hasName | hasHeaderCRC
	sum := uint16(crc32.ChecksumIEEE(header))
	for stored, isValid := range map[uint16]bool{sum: true, sum + 1: false} {
		packed := slices.Concat(binary.LittleEndian.AppendUint16(slices.Clone(header), stored), plain[10:])
		if got, _, err := readAll(New(1), bytes.NewReader(packed), Point{}); (err == nil && string(got) == "content") != isValid {
			t.Errorf("with the checksum %04x for %04x: got %q, %v", stored, sum, got, err)
		}
	}
}

func TestSparseClearsWhatIsNotReferredTo(t *testing.T) {
	t.Parallel()
	window := sample.Noise(1, WindowSize)
	var packed bytes.Buffer
	w, _ := flate.NewWriterDict(&packed, flate.BestCompression, window)
	_, err := w.Write(slices.Concat(window[20_000:20_500], bytes.Repeat([]byte("more"), WindowSize)))
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	want := make([]byte, WindowSize)
	copy(want[20_000:20_500], window[20_000:])
	if got := New(1).Sparse(Point{Window: window}, packed.Bytes()); !bytes.Equal(got, want) {
		t.Errorf("%d bytes of the window are zero, want %d", bytes.Count(got, []byte{0}), bytes.Count(want, []byte{0}))
	}
}

func BenchmarkReader(b *testing.B) {
	plain := sample.Words(1, 32<<20)
	packed := sample.Gzip(plain)
	for _, threads := range []int{1, runtime.GOMAXPROCS(0)} {
		b.Run(fmt.Sprint(threads, " threads"), func(b *testing.B) {
			b.SetBytes(int64(len(plain)))
			for f := New(threads); b.Loop(); {
				r := f.Open(context.Background(), bytes.NewReader(packed), Point{})
				for _, err := r.Next(); err == nil; {
					_, err = r.Next()
				}
				r.Close()
			}
		})
	}
	b.Run("compress/gzip", func(b *testing.B) {
		b.SetBytes(int64(len(plain)))
		for b.Loop() {
			z, _ := gzip.NewReader(bytes.NewReader(packed))
			_, _ = io.Copy(io.Discard, z)
		}
	})
}

func BenchmarkNarrow(b *testing.B) {
	symbols, table := slices.Repeat(markers[:], 4), new(markerTable)
	dst := make([]byte, len(symbols)/2)
	for name, run := range map[string]func([]byte, []byte, *markerTable){"fastest": narrow, "portable": narrowPortable} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(dst)))
			for b.Loop() {
				run(dst, symbols, table)
			}
		})
	}
}

func BenchmarkGuessBlock(b *testing.B) {
	in, scratch := sample.Noise(1, searchLimit+overhang), new(codes)
	b.SetBytes(searchLimit)
	for b.Loop() {
		guessBlock(in, searchLimit, scratch)
	}
}
