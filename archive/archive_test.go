package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestMain(m *testing.M) {
	oracle.Seed(60)
	goleak.VerifyTestMain(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func saved(t testing.TB, content []byte) (path string, source Source) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	source = must(OpenFile(context.Background(), path))
	t.Cleanup(source.Close)
	return path, source
}

// putAll puts what a loop yields, and returns the loop's error.
func putAll(sink Sink, entries iter.Seq2[*Entry, error]) error {
	for e, err := range entries {
		if err != nil {
			return err
		}
		if err := sink.Put(e); err != nil {
			return err
		}
	}
	return nil
}

// filter copies the wanted entries of a source.
func filter(source Source, read ReadOptions, write WriteOptions) ([]byte, Summary, error) {
	r, err := NewReader(context.Background(), source, read)
	if err != nil {
		return nil, Summary{}, err
	}
	var out bytes.Buffer
	w := must(NewWriter(context.Background(), &out, write))
	defer w.Close()
	if err := putAll(w, r.All()); err != nil {
		return nil, r.Summary(), err
	}
	_, err = w.Commit()
	return out.Bytes(), r.Summary(), err
}

func without(name string) func(Info) (bool, error) {
	return func(i Info) (bool, error) { return i.Name != name, nil }
}

func TestPutSplices(t *testing.T) {
	t.Parallel()
	entries := []sample.Entry{{Name: "a", Data: sample.Words(1, 1<<20)}, {Name: "b", Data: sample.Words(2, 1<<20)}, {Name: "c", Data: sample.Words(3, 3<<20)}}
	input := sample.FastGzip(sample.Tar(entries...))
	for level, wantsCopies := range map[int]bool{0: true, 1: false} {
		out, _, err := filter(Stream(bytes.NewReader(input)), ReadOptions{Want: without("b")}, WriteOptions{Format: FormatGzip, Level: level})
		if err != nil {
			t.Fatal(err)
		}
		if got := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(out))))); !bytes.HasPrefix(got, sample.Tar(entries[0], entries[2])) {
			t.Errorf("level %d: the tar differs", level)
		}
		if bytes.Contains(out, input[len(input)*3/4:][:1000]) != wantsCopies {
			t.Errorf("level %d: copying the input's bits is %v", level, !wantsCopies)
		}
	}
}

func TestOneWriterTakesEntriesOfSeveralReaders(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	w := must(NewWriter(context.Background(), &out, WriteOptions{Format: FormatGzip}))
	defer w.Close()
	// The second entry of one input starts just where the first of the other ends.
	var want []sample.Entry
	for i, unwanted := range []string{"b", "a"} {
		entries := []sample.Entry{{Name: "a", Data: sample.Words(uint64(i), 1<<20)}, {Name: "b", Data: sample.Words(uint64(i+2), 1<<20)}}
		r := must(NewReader(context.Background(), Stream(bytes.NewReader(sample.FastGzip(sample.Tar(entries...)))), ReadOptions{Want: without(unwanted)}))
		if err := putAll(w, r.All()); err != nil {
			t.Fatal(err)
		}
		want = append(want, entries[i])
	}
	must(w.Commit())
	if got := must(io.ReadAll(must(gzip.NewReader(&out)))); !bytes.HasPrefix(got, sample.Tar(want...)) {
		t.Error("the tar differs")
	}
}

func TestContentIsUsedOnceOrRefused(t *testing.T) {
	t.Parallel()
	r := must(NewReader(context.Background(), Stream(bytes.NewReader(sample.Tar(sample.File("read", "content"), sample.File("passed", "x")))), ReadOptions{}))
	var spent []*Entry
	for e := range r.All() {
		if spent = append(spent, e); e.Name == "read" && string(must(io.ReadAll(e))) != "content" {
			t.Error("Read gives other bytes")
		}
	}
	for _, e := range spent {
		w := must(NewWriter(context.Background(), io.Discard, WriteOptions{}))
		err := w.Put(e)
		if _, again := w.Commit(); !errors.Is(err, ErrUsage) || again == nil {
			t.Errorf("%s: Put gives %v, and Commit %v", e.Name, err, again)
		}
		w.Close()
	}
	if _, err := io.ReadAll(spent[1]); !errors.Is(err, ErrUsage) {
		t.Errorf("reading an entry that has gone by: %v", err)
	}
}

func TestNewEntry(t *testing.T) {
	t.Parallel()
	large := sample.Words(1, 1<<20)
	path, _ := saved(t, large)
	for _, extra := range []int64{0, -1, 1} {
		for name, open := range map[string]func() io.Reader{
			"a file":   func() io.Reader { return must(os.Open(path)) },
			"a reader": func() io.Reader { return bytes.NewReader(large) },
		} {
			var out bytes.Buffer
			dir := t.TempDir()
			for _, sink := range []Sink{must(NewWriter(context.Background(), &out, WriteOptions{})),
				NewDirectoryWriter(context.Background(), dir, DirectoryOptions{})} {
				e := must(NewEntry(Header{Info: Info{Name: "d/f", Size: int64(len(large)) + extra}, Mode: 0o640}, open()))
				err := sink.Put(e)
				_, _ = sink.Commit()
				if sink.Close(); (err == nil) != (extra == 0) || err == nil && e.CRC32() != crc32.ChecksumIEEE(large) {
					t.Errorf("%s with %d bytes more: %v, and the checksum %x", name, extra, err, e.CRC32())
				}
			}
			unpacked, _ := os.ReadFile(filepath.Join(dir, "d/f"))
			packed := tar.NewReader(&out)
			if h := must(packed.Next()); extra == 0 &&
				(h.Mode != 0o640 || !bytes.Equal(must(io.ReadAll(packed)), large) || !bytes.Equal(unpacked, large)) {
				t.Errorf("%s with %d bytes more: the result differs", name, extra)
			}
		}
	}
}

func TestAFileThatChangesWhileItIsRead(t *testing.T) {
	t.Parallel()
	path, source := saved(t, sample.Tar(sample.File("a", "old")))
	_, _, err := filter(source, ReadOptions{Want: func(Info) (bool, error) {
		later := time.Now().Add(time.Hour)
		return true, os.Chtimes(path, later, later)
	}}, WriteOptions{})
	if !strings.Contains(fmt.Sprint(err), "changed while it was read") {
		t.Errorf("got %v", err)
	}
}

func TestASecondReadingMustBeOfTheSameFile(t *testing.T) {
	t.Parallel()
	stored := func(content string) []byte {
		var packed bytes.Buffer
		w := must(gzip.NewWriterLevel(&packed, gzip.NoCompression))
		must(w.Write(sample.Tar(sample.File("a", content))))
		must(0, w.Close())
		return packed.Bytes()
	}
	for _, tt := range []struct {
		why     string
		opts    ReadOptions
		later   time.Duration
		failure string
	}{
		{"its time shows it", ReadOptions{}, time.Hour, "changed while it was read"},
		{"the required digest does", ReadOptions{SHA256: fmt.Sprintf("%X", sha256.Sum256(stored("old")))}, 0, "SHA-256"},
		{"the first reading's digest does", ReadOptions{Digest: true}, 0, "changed while it was read"},
	} {
		path, source := saved(t, stored("old"))
		r, w := must(NewReader(context.Background(), source, tt.opts)), must(NewWriter(context.Background(), io.Discard, WriteOptions{}))
		modTime := must(os.Stat(path)).ModTime().Add(tt.later)
		if err := errors.Join(putAll(w, r.All()), putAll(w, r.Reread([]int64{0})), os.WriteFile(path, stored("new"), 0o644), os.Chtimes(path, modTime, modTime)); err != nil {
			t.Fatal(err)
		}
		if err := putAll(w, r.Reread([]int64{0})); !strings.Contains(fmt.Sprint(err), tt.failure) {
			t.Errorf("%s: got %v", tt.why, err)
		}
		w.Close()
	}
}

func TestAHeaderMustBeWhatItsIndexSays(t *testing.T) {
	t.Parallel()
	_, source := saved(t, sample.Gzip(sample.Tar(sample.File("secret", "x"))))
	_, summary, err := filter(source, ReadOptions{MakeIndex: true}, WriteOptions{})
	if err != nil {
		t.Fatal(err)
	}
	summary.Index.index.Entries[0].Name = "harmless"
	if _, _, err := filter(source, ReadOptions{Index: summary.Index}, WriteOptions{}); !errors.Is(err, ErrIndexMismatch) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkSplice(b *testing.B) {
	plain := sample.Tar(sample.Entry{Name: "a", Data: sample.Words(1, 32<<20)})
	input := sample.Gzip(plain)
	for name, level := range map[string]int{"spliced": 0, "compressed again": 6} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(plain)))
			for b.Loop() {
				if _, _, err := filter(Stream(bytes.NewReader(input)), ReadOptions{}, WriteOptions{Format: FormatGzip, Level: level}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkScanSmallEntries(b *testing.B) {
	input := sample.Tar(slices.Repeat([]sample.Entry{sample.File("include/some/header.h", "x")}, 27_000)...)
	for b.Loop() {
		if _, _, err := filter(Stream(bytes.NewReader(input)), ReadOptions{}, WriteOptions{}); err != nil {
			b.Fatal(err)
		}
	}
}
