package index

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
)

func frozenSample(t testing.TB) ([]byte, *Index) {
	t.Helper()
	file, err := os.ReadFile("../../../testdata/formats/index-v1.bin")
	if err != nil {
		t.Fatal(err)
	}
	x, err := Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	return file, x
}

func TestEveryCutAndFlipIsDamage(t *testing.T) {
	file, _ := frozenSample(t)
	for at := range file {
		if _, err := Decode(file[:at]); !errors.Is(err, ErrDamaged) {
			t.Fatalf("cut at %d: %v", at, err)
		}
		file[at] ^= 1
		if _, err := Decode(file); err == nil || at >= len(magic) && !errors.Is(err, ErrDamaged) {
			t.Fatalf("flip at %d: %v", at, err)
		}
		file[at] ^= 1
	}
}

func TestANewerIndexIsNotDamaged(t *testing.T) {
	if _, err := decodeContent([]byte(magic + "\x02\x00\x00\x00")); errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "newer") {
		t.Errorf("got %v", err)
	}
}

// FuzzIndex goes in behind the checksum and the compression, which would keep a
// fuzzer out.
func FuzzIndex(f *testing.F) {
	file, sample := frozenSample(f)
	small := Index{Entries: sample.Entries[:3], points: []point{{bit: minSpacing, window: []byte("\x05\x01x")}}}
	f.Add(file[:len(file)-32], sample.table())
	f.Add([]byte(magic), small.table())
	f.Fuzz(func(t *testing.T, content, table []byte) {
		if x, err := decodeContent(content); err == nil && int64(len(x.states)) != cellsIn(x.Size)-1 {
			t.Errorf("%d states for %d bytes", len(x.states), x.Size)
		}
		if window := content[:min(len(content), inflate.WindowSize)]; !bytes.HasSuffix(unpackWindow(packWindow(window)), window) {
			t.Error("a window changed on the way")
		}
		x, again := &Index{Size: sample.Size}, &Index{Size: sample.Size}
		if !x.readTable(&tableReader{in: bufio.NewReader(bytes.NewReader(table))}) {
			return
		}
		if !again.readTable(&tableReader{in: bufio.NewReader(bytes.NewReader(x.table()))}) || !reflect.DeepEqual(x, again) {
			t.Error("the table changed on the way")
		}
		for _, e := range x.Entries {
			if r := x.Ranges([]int64{e.Offset})[0]; r.Start < 0 || r.Start >= r.End || r.End > x.Size {
				t.Errorf("the range %v is not in the file", r)
			}
		}
	})
}
