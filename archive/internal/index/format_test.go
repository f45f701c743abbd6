package index

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
)

func frozenSample(t testing.TB, name string) ([]byte, *Index) {
	t.Helper()
	file, err := os.ReadFile("../../../testdata/formats/" + name)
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
	t.Parallel()
	for _, name := range []string{"index-v1.bin", "index-v2.bin"} {
		file, _ := frozenSample(t, name)
		for at := range file {
			if _, err := Decode(file[:at]); !errors.Is(err, ErrDamaged) {
				t.Fatalf("%s, cut at %d: %v", name, at, err)
			}
			file[at] ^= 1
			if _, err := Decode(file); err == nil || at >= len(magic) && !errors.Is(err, ErrDamaged) {
				t.Fatalf("%s, flip at %d: %v", name, at, err)
			}
			file[at] ^= 1
		}
	}
}

func TestADamagedLogKeepsTheSectionsBeforeTheDamage(t *testing.T) {
	t.Parallel()
	file, whole := frozenSample(t, "index-v2-partial.bin")
	counts := map[int]bool{}
	for i := range oracle.Sweep(file[headerSize:]) {
		at := headerSize + i
		cut, cutErr := Decode(file[:at])
		file[at] ^= 1
		flipped, flipErr := Decode(file)
		file[at] ^= 1
		if !errors.Is(flipErr, cutErr) || !reflect.DeepEqual(cut, flipped) {
			t.Fatalf("at %d, a cut gives %v and a flip %v", at, cutErr, flipErr)
		}
		if cut == nil {
			continue
		}
		counts[len(cut.Entries)] = true
		if !cut.IsPartial || len(cut.Entries) >= len(whole.Entries) || !reflect.DeepEqual(cut.Entries, whole.Entries[:len(cut.Entries)]) {
			t.Fatalf("a cut at %d leaves %+v", at, cut.Head)
		}
	}
	if len(counts) < 2 {
		t.Errorf("cuts leave only these numbers of entries: %v", counts)
	}
}

func TestEveryFormatIsWrittenBackWhole(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"index-v1.bin", "index-v2.bin", "index-v2-partial.bin"} {
		_, x := frozenSample(t, name)
		file, err := x.Encode()
		if again, decodeErr := Decode(file); errors.Join(err, decodeErr) != nil || !reflect.DeepEqual(x, again) {
			t.Errorf("%s changed on the way: %v, %v", name, err, decodeErr)
		}
	}
}

func TestANewerIndexIsNotDamaged(t *testing.T) {
	t.Parallel()
	content := []byte(magic + "\x03\x00\x00\x00")
	sum := sha256.Sum256(content)
	if _, err := Decode(append(content, sum[:]...)); errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "newer") {
		t.Errorf("got %v", err)
	}
}

func tableReaderOf(table []byte) *tableReader {
	return &tableReader{in: bufio.NewReader(bytes.NewReader(table))}
}

func TestAnIndexPastItsLimitsIsRefused(t *testing.T) {
	t.Parallel()
	for why, spoil := range map[string]func(*Index){
		"a long name":                func(x *Index) { x.Entries[0].Name = strings.Repeat("n", 4097) },
		"a huge entry":               func(x *Index) { x.Entries[0].Size = 65 << 30 },
		"an entry beyond the file":   func(x *Index) { x.Entries[len(x.Entries)-1].end = x.Size + 1 },
		"more than deflate can hold": func(x *Index) { x.Entries[len(x.Entries)-1].End = maxInflation*x.Size + 1 },
		"a name beyond its entry":    func(x *Index) { x.Entries[0].End, x.Entries[0].Name = 1024, strings.Repeat("n", 1025) },
		"points that crowd":          func(x *Index) { x.points[0].bit = minSpacing - 1 },
		"no point to go on from":     func(x *Index) { x.points = nil },
		"too few states":             func(x *Index) { x.states = x.states[:1] },
		"nothing to know it by":      func(x *Index) { x.landmark.bytes = "" },
		"a landmark beyond the end":  func(x *Index) { x.landmark.at = x.Size },
	} {
		_, x := frozenSample(t, "index-v2-partial.bin")
		if spoil(x); tableReaderOf(x.table(new(Index))).readSection(MaxSize) {
			t.Errorf("%s passes", why)
		}
	}
}

func TestAFewBytesCannotHoldManyStates(t *testing.T) {
	t.Parallel()
	x := &Index{Head: Head{Size: 1001 * cellSize, Trailer: 1024, HasSHA256: true}, states: make([][sha256.Size]byte, 1000)}
	file, err := x.Encode()
	if _, decodeErr := Decode(file); err != nil || !errors.Is(decodeErr, ErrDamaged) {
		t.Errorf("%d bytes give %v, %v", len(file), err, decodeErr)
	}
}

func TestPeekTellsTheTarballsSize(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"index-v1.bin", "index-v2.bin", "index-v2-partial.bin"} {
		file, x := frozenSample(t, name)
		if size, err := Peek(file[:min(len(file), PeekSize)]); err != nil || size != x.Size {
			t.Errorf("%s: got %d, want %d: %v", name, size, x.Size, err)
		}
	}
	if _, err := Peek([]byte("\x1f\x8b")); err == nil {
		t.Error("a tarball passes for an index")
	}
}

// FuzzIndex also goes in behind the checksum and the compression, which would keep a
// fuzzer out.
func FuzzIndex(f *testing.F) {
	for _, name := range []string{"index-v1.bin", "index-v2.bin", "index-v2-partial.bin"} {
		file, x := frozenSample(f, name)
		f.Add(file, x.table(new(Index)))
	}
	f.Add([]byte(magic), []byte("\x01\x00\x00\x00\x80\x04\x01\x01\x00a"))
	f.Fuzz(func(t *testing.T, file, table []byte) {
		if x, err := Decode(file); err == nil {
			checkRanges(t, x)
			if size, err := Peek(file); err != nil || size != x.Size {
				t.Errorf("Peek gives %d for %d: %v", size, x.Size, err)
			}
		}
		if window := file[:min(len(file), inflate.WindowSize)]; !bytes.HasSuffix(unpackWindow(packWindow(window)), window) {
			t.Error("a window changed on the way")
		}
		old := tableReaderOf(table)
		old.index = Index{Head: Head{Size: 3 * cellSize, Trailer: 1024, HasSHA256: true}, states: make([][sha256.Size]byte, 2)}
		if old.readFormat1() {
			checkRanges(t, &old.index)
		}
		r := tableReaderOf(table)
		if !r.readSection(MaxSize) {
			return
		}
		checkRanges(t, &r.index)
		if again := tableReaderOf(r.index.table(new(Index))); !again.readSection(MaxSize) || !reflect.DeepEqual(r.index, again.index) {
			t.Error("the table changed on the way")
		}
	})
}

// checkRanges requires that all that a reading may ask for lies in the file, and can be checked.
func checkRanges(t *testing.T, x *Index) {
	t.Helper()
	ranges := x.Landmarks()
	for _, e := range x.Entries {
		r := x.Ranges([]int64{e.Offset})[0]
		ranges = append(ranges, r)
		if x.HasSHA256 {
			x.checkCell(cellsIn(r.End)-1, nil)
		}
	}
	if x.IsPartial {
		rest, _ := x.Rest()
		ranges = append(ranges, rest)
		NewBuilder(BuildOptions{From: x})
	}
	for _, r := range ranges {
		if r.Start < 0 || r.Start >= r.End || r.End > x.Size {
			t.Errorf("the range %v is not in the file", r)
		}
	}
}
