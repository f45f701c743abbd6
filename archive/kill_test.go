package archive

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// A writeLog remembers where each write has ended, which is where a kill could cut the stream.
type writeLog struct {
	bytes.Buffer
	ends []int
}

func (l *writeLog) Write(p []byte) (int, error) {
	l.ends = append(l.ends, l.Len()+len(p))
	return l.Buffer.Write(p)
}

// logWrites copies a tar, and returns the ends of all writes before the last.
func logWrites(t *rapid.T, input []byte, opts WriteOptions) []int {
	var log writeLog
	w := must(NewWriter(context.Background(), &log, opts))
	defer w.Close()
	r := must(NewReader(context.Background(), Stream(bytes.NewReader(input)), ReadOptions{}))
	must(0, putAll(w, r.All()))
	must(w.Commit())
	if !bytes.Equal(log.Bytes(), input) {
		t.Fatal("the copy differs from the input")
	}
	return log.ends[:len(log.ends)-1]
}

func endsInsideAFile(stream []byte) bool {
	r := tar.NewReader(bytes.NewReader(stream))
	for {
		if _, err := r.Next(); err != nil {
			return false
		}
		if _, err := io.Copy(io.Discard, r); err != nil {
			return true
		}
	}
}

func entriesWithoutContent(count int) (entries []sample.Entry) {
	for i := range count {
		name := fmt.Sprint(i, strings.Repeat("n", i%7*20))
		kinds := []sample.Entry{{Name: name}, {Name: name + "/"}, {Name: name, Symlink: "a"}}
		entries = append(entries, kinds[i%len(kinds)])
	}
	return entries
}

func TestEachWriteOfATarEndsInsideAFile(t *testing.T) {
	t.Parallel()
	zeros := make([]byte, 700_000)
	rapid.Check(t, func(t *rapid.T) {
		var entries []sample.Entry
		for range rapid.IntRange(1, 8).Draw(t, "groups") {
			entries = append(entries, entriesWithoutContent(rapid.SampledFrom([]int{0, 0, 1, 200}).Draw(t, "run"))...)
			size := rapid.SampledFrom([]int{1, 512, 513, 30_000, 64 << 10, 64<<10 + 513, len(zeros)}).Draw(t, "size")
			for range min(150, 1+100_000/size) {
				entries = append(entries, sample.Entry{Name: "file", Data: zeros[:size]})
			}
		}
		input := sample.Tar(entries...)
		ends := logWrites(t, input, WriteOptions{MaxSize: rapid.SampledFrom([]int64{0, 1 << 30}).Draw(t, "limit")})
		if ends[0] != 511 || len(ends) < len(input)>>19 {
			t.Fatalf("the writes of %d bytes end at %v", len(input), ends)
		}
		for _, end := range ends[1:] {
			if end%512 != 0 || !endsInsideAFile(input[:end]) {
				t.Fatalf("a write ends at byte %d, which is not between two blocks of a file", end)
			}
		}
	})
}

func TestALongRunWithoutContentIsHeldUpToALimit(t *testing.T) {
	t.Parallel()
	var log writeLog
	w := must(NewWriter(t.Context(), &log, WriteOptions{}))
	defer w.Close()
	directory := must(NewEntry(Header{Info: Info{Name: "d", Kind: Directory}}, nil))
	for _, step := range []struct{ entries, leastWritten, mostWritten int }{{65_000, 511, 511},
		{5000, 1 << 20, 3 << 20}} {
		for range step.entries {
			must(0, w.Put(directory))
		}
		if log.Len() < step.leastWritten || log.Len() > step.mostWritten {
			t.Errorf("%+v: %d bytes were written", step, log.Len())
		}
	}
}

func TestACompressedStreamIsNeverEmpty(t *testing.T) {
	t.Parallel()
	input := sample.Tar(sample.File("a", "content"))
	for format, flag := range map[Format]string{FormatGzip: "-z", FormatZstd: "--zstd", FormatXZ: "-J",
		FormatZip: "-B"} {
		stream := must(os.Create(filepath.Join(t.TempDir(), "redirected")))
		opts := WriteOptions{Format: format, Digest: true}
		w := must(NewWriter(t.Context(), stream, opts))
		oracle.AllRefuse(t, string(format), must(os.ReadFile(stream.Name())), flag)

		must(0, putAll(w, must(NewReader(t.Context(), Stream(bytes.NewReader(input)), ReadOptions{})).All()))
		result := must(w.Commit())
		w.Close()
		must(0, stream.Close())
		want, _, err := filter(Stream(bytes.NewReader(input)), ReadOptions{}, opts)
		if got := must(os.ReadFile(stream.Name())); err != nil || !bytes.Equal(got, want) ||
			result.Size != int64(len(want)) {
			t.Errorf("%s: got %q and the size %d, want %q: %v", format, got, result.Size, want, err)
		}
	}
}
