package inflate

import (
	"bytes"
	"io"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestALandingGoesOnExactly(t *testing.T) {
	t.Parallel()
	plain := append(sample.Noise(1, 600_000), sample.Words(1, 500_000)...)
	file, f := sample.Gzip(plain), New(2)
	if f.Land(file[650_000:][:100_000], 650_000) != nil {
		t.Error("text, which copies from the unknown all along, gives a landing")
	}
	l := f.Land(file[200_000:][:200_000], 200_000)
	if l == nil {
		t.Fatal("noise gives no landing")
	}
	got, r := l.Output[len(l.Output)-WindowSize:], f.Resume(t.Context(), bytes.NewReader(file[l.Bit()/8:]), l, 0)
	defer r.Close()
	for p, err := r.Next(); err != io.EOF; p, err = r.Next() {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, p.Data...)
	}
	if !bytes.HasSuffix(plain, got) || len(got) < 700_000 || r.ClaimedSize() != uint32(len(plain)) {
		t.Errorf("got %d bytes, of %d in all", len(got), r.ClaimedSize())
	}
}

func FuzzLand(f *testing.F) {
	f.Add(sample.Gzip(bytes.Repeat([]byte("abcdefgh"), 50_000))[5:])
	inflater := New(1)
	f.Fuzz(func(t *testing.T, input []byte) {
		if l := inflater.Land(input, 1); l != nil && (len(l.Output) < WindowSize || l.Bit() <= l.Block || l.Bit()/8 > int64(len(input))) {
			t.Errorf("a landing from bit %d to %d has %d bytes", l.Block, l.Bit(), len(l.Output))
		}
	})
}
