package codec

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/archive/internal/deflate"
	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestMain(m *testing.M) {
	oracle.Seed(40)
	goleak.VerifyTestMain(m)
}

func decode(packed []byte) (data []byte, err error) {
	d, err := Decode(context.Background(), bytes.NewReader(packed), 2)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	for {
		p, err := d.Next()
		if err == io.EOF {
			return data, nil
		} else if err != nil {
			return data, err
		}
		data = append(data, p.Data...)
	}
}

func encode(data []byte, format Format, threads int) []byte {
	var packed bytes.Buffer
	e, _, err := NewEncoder(context.Background(), &packed, format, 1, threads)
	if err == nil {
		defer e.Stop()
		err = errors.Join(e.Write(data, 0), e.Close())
	}
	if err != nil {
		panic(err)
	}
	return packed.Bytes()
}

// splice keeps every other stretch between the cuts.
func splice(packed []byte, cuts []int64, threads int) (spliced, kept []byte, err error) {
	var out bytes.Buffer
	e, splicer, _ := NewEncoder(context.Background(), &out, Gzip, 0, threads)
	defer e.Stop()
	d, err := Decode(context.Background(), bytes.NewReader(packed), threads)
	if err != nil {
		return nil, nil, err
	}
	defer d.Close()
	blocks := new(deflate.Recorder)
	err = errors.Join(splicer.SetSource(blocks), e.Write([]byte("a header"), piece.Made))
	for kept = []byte("a header"); err == nil; {
		var p *piece.Piece
		if p, err = d.Next(); err != nil {
			break
		}
		consumedUpTo := p.End() + 1
		for i := len(cuts) - 2; i >= 0; i -= 2 {
			if cuts[i+1] >= p.Offset {
				consumedUpTo = max(cuts[i], p.Offset)
			}
		}
		blocks.Observe(p, consumedUpTo)
		for i := 0; i+1 < len(cuts) && err == nil; i += 2 {
			if from, to := max(cuts[i], p.Offset), min(cuts[i+1], p.End()); from < to {
				data := p.Data[from-p.Offset : to-p.Offset]
				kept, err = append(kept, data...), e.Write(data, from)
			}
		}
	}
	if err == io.EOF {
		err = e.Close()
	}
	return out.Bytes(), kept, err
}

func oneMember(packed []byte) ([]byte, error) {
	in := bytes.NewReader(packed)
	z, err := gzip.NewReader(in)
	if err != nil {
		return nil, err
	}
	z.Multistream(false)
	data, err := io.ReadAll(z)
	if in.Len() > 0 {
		err = errors.Join(err, errors.New("more than one member"))
	}
	return data, err
}

func TestSplicingAnyPatternOfAnyPacking(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		data := slices.Concat(sample.Words(1, 200_000), sample.Content(t, 3<<20), sample.Words(2, 200_000))
		packed := sample.AnyGzip(t, data)
		cuts := make([]int64, 2*rapid.IntRange(1, 4).Draw(t, "runs"))
		for i := range cuts {
			cuts[i] = int64(rapid.Uint32().Draw(t, "cut")*2654435761) % int64(len(data))
		}
		slices.Sort(cuts)
		spliced, want, err := splice(packed, cuts, 1)
		got, readErr := oneMember(spliced)
		if err != nil || readErr != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %d bytes, want %d: %v, %v", len(got), len(want), err, readErr)
		}
		if parallel, _, _ := splice(packed, cuts, 16); !bytes.Equal(parallel, spliced) {
			t.Fatal("16 threads write other bytes than one")
		}
	})
}

func TestSplicedOutputIsCopiedAndAcceptedEverywhere(t *testing.T) {
	t.Parallel()
	var data []byte
	var cuts []int64
	for i := range 24 { // enough runs to start at every bit of a byte
		cuts = append(cuts, int64(len(data)+100), int64(len(data)+500_000))
		data = slices.Concat(data, sample.Words(uint64(i), 350_000), sample.Noise(uint64(i), 170_000))
	}
	packed := oracle.Run(t, data, "gzip", "-1")
	spliced, want, err := splice(packed, cuts, 2)
	if err != nil {
		t.Fatal(err)
	}
	copied := 0
	for stretch := range slices.Chunk(packed, len(packed)/100) {
		if bytes.Contains(spliced, stretch[:min(len(stretch), 64)]) {
			copied++
		}
	}
	if copied < 60 {
		t.Errorf("only %d%% of the source's bits were copied", copied)
	}
	for _, reader := range [][]string{
		{"gzip", "-d"}, {"pigz", "-d"}, {"igzip", "-dc"}, {"bsdcat"},
		{"python3", "-c", "import sys, zlib; sys.stdout.buffer.write(zlib.decompress(sys.stdin.buffer.read(), 31))"},
	} {
		t.Run(reader[0], func(t *testing.T) {
			if got := oracle.Run(t, spliced, reader[0], reader[1:]...); !bytes.Equal(got, want) {
				t.Error("it reads other bytes")
			}
		})
	}
}

func TestEncodersDoNotDependOnThreads(t *testing.T) {
	t.Parallel()
	data := slices.Concat(sample.Words(1, 1<<20), sample.Noise(2, 200_000), make([]byte, 8<<20), sample.Words(3, 100_000))
	for format, program := range map[Format]string{Gzip: "gzip", Zstd: "zstd", XZ: "xz"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			data := data
			if format == XZ && testing.Short() { // xz is slow under the race detector, and this is still three of its blocks
				data = data[len(data)-2<<20-1:]
			}
			packed := encode(data, format, 1)
			if !bytes.Equal(packed, encode(data, format, 16)) {
				t.Error("16 threads write other bytes than one")
			}
			if !bytes.Equal(oracle.Run(t, packed, program, "-d"), data) {
				t.Errorf("%s reads other bytes", program)
			}
		})
	}
}

func TestNoDamageGoesUnseen(t *testing.T) {
	t.Parallel()
	want := sample.Words(1, 1500)
	for _, format := range []Format{Gzip, Zstd, XZ} {
		packed := encode(want, format, 1)
		const magicSize = 6 // without its magic, an input is passed on for the tar scanner to refuse
		for i := range oracle.Sweep(packed[magicSize:]) {
			at := magicSize + i
			if _, err := decode(packed[:at]); err == nil {
				t.Fatalf("%s: a cut at %d of %d passes", format, at, len(packed))
			}
			flipped := slices.Clone(packed)
			flipped[at] ^= 1 << (at % 8)
			if got, err := decode(flipped); err == nil && !bytes.Equal(got, want) {
				t.Fatalf("%s: a flip at %d gives other bytes", format, at)
			}
		}
	}
}

func TestDecodesOutsideEncoders(t *testing.T) {
	t.Parallel()
	want := sample.Words(1, 300_000)
	for _, command := range [][]string{{"xz", "-T2", "--block-size=100000"}, {"xz", "--check=sha256"}, {"zstd", "--long=30"}, {"pzstd", "-c"}} {
		t.Run(strings.Join(command, " "), func(t *testing.T) {
			packed := oracle.Run(t, want, command[0], command[1:]...)
			if got, err := decode(slices.Concat(packed, packed)); err != nil || !bytes.Equal(got, slices.Concat(want, want)) {
				t.Errorf("%v: got %d bytes and %v", command, len(got), err)
			}
		})
	}
}

func TestAnXZFilterIsNoDamage(t *testing.T) {
	t.Parallel()
	for _, filter := range []string{"--x86", "--delta"} {
		if _, err := decode(oracle.Run(t, []byte("content"), "xz", filter, "--lzma2")); errors.Is(err, fault.ErrDamaged) || !strings.Contains(fmt.Sprint(err), "filter") {
			t.Errorf("%s: got %v", filter, err)
		}
	}
}

func TestWindowLimit(t *testing.T) {
	t.Parallel()
	xz := encode(sample.Words(1, 100), XZ, 1)
	xz[xzFrameSize+4] = 40 // 4 GiB
	binary.LittleEndian.PutUint32(xz[xzFrameSize+8:], crc32.ChecksumIEEE(xz[xzFrameSize:xzFrameSize+8]))
	for name, packed := range map[string][]byte{"xz": xz, "zstd": []byte("\x28\xb5\x2f\xfd\x00\xb0\x01\x00\x00")} {
		if _, err := decode(packed); err == nil || !strings.Contains(err.Error(), "limit of 2 GiB") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// FuzzXZFraming covers what we read of xz ourselves.
func FuzzXZFraming(f *testing.F) {
	f.Add(encode([]byte("content"), XZ, 1), uint8(5))
	f.Fuzz(func(t *testing.T, file []byte, step uint8) {
		if window := xzWindow(file[:min(len(file), xzStartSize)]); window < 0 || window > 4<<30 {
			t.Fatalf("a window of %d", window)
		}
		xzHasOtherFilter(file)
		r := &tailReader{Reader: bytes.NewReader(file)}
		for buffer, err := make([]byte, int(step)+1), error(nil); err == nil; {
			_, err = r.Read(buffer)
		}
		trimmed := bytes.TrimRight(file, "\x00")
		if want := trimmed[max(0, len(trimmed)-xzFrameSize):]; !bytes.Equal(r.tail, want) {
			t.Fatalf("the tail is %q, want %q", r.tail, want)
		}
	})
}
