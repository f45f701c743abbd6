package tarstream

import (
	"slices"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func searchInSteps(data []byte, fileSize int64, step int) (int64, bool) {
	s := NewSearch(fileSize)
	for part := range slices.Chunk(data, step) {
		s.Add(part)
	}
	return s.Found()
}

func TestSearch(t *testing.T) {
	t.Parallel()
	tail, inner := sample.Noise(1, 3001), sample.Tar(sample.File("inner", "x"))
	next := sample.Tar(sample.Entry{Name: "next", Data: sample.Noise(2, 5000)})[:2000]
	for _, tt := range []struct {
		why     string
		before  []byte
		size    int64
		isFound bool
	}{
		{"after its padding", slices.Concat(tail, make([]byte, 12)), 500, true},
		{"with too little padding", slices.Concat(tail, make([]byte, 11)), 500, false},
		{"after a tar inside the file", slices.Concat(tail, inner, tail), 512, true},
		{"after the word alone", slices.Concat(tail, []byte(magicWord), tail), 512, true},
	} {
		for _, step := range []int{1, 700, 1 << 20} {
			if at, ok := searchInSteps(slices.Concat(tt.before, next), tt.size, step); ok != tt.isFound || at != int64(len(tt.before)) {
				t.Errorf("%s, in steps of %d: got %d, %v", tt.why, step, at, ok)
			}
		}
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(append(make([]byte, 30), sample.Tar(sample.File("a", "b"))[:1024]...), uint16(500), uint8(7))
	f.Fuzz(func(t *testing.T, data []byte, fileSize uint16, step uint8) {
		at, ok := searchInSteps(data, int64(fileSize), 1+int(step))
		if whole, wholeOK := searchInSteps(data, int64(fileSize), 1+len(data)); ok != wholeOK || at != whole {
			t.Fatalf("in steps it finds %d, %v, and at once %d, %v", at, ok, whole, wholeOK)
		}
		if ok && !looksLikeTar(data[at:]) {
			t.Errorf("there is no header at %d", at)
		}
	})
}
