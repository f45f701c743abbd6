package archive

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/zeebo/xxh3"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// frozenTarball is the one that testdata/formats/index-v2-partial.bin is the start of.
func frozenTarball() []byte {
	var entries []sample.Entry
	for i := range 12 {
		entries = append(entries, sample.Entry{Name: fmt.Sprint("file", i), Data: sample.Noise(uint64(i), 800_000)})
	}
	return sample.StoredGzip(sample.Tar(entries...))
}

func hashContent(r io.Reader) (ContentHash, error) {
	content, err := io.ReadAll(r)
	return xxh3.Hash128(content).Bytes(), err
}

// digests reads up to the named entry, or to the end. It takes most digests from the index if
// that has them, and the others from the content.
func digests(source Source, opts ReadOptions, stopAt string) (map[string]ContentHash, Summary, error) {
	found := map[string]ContentHash{}
	opts.Want = func(info Info) (bool, error) {
		if info.Name == stopAt {
			return false, context.Canceled
		}
		found[info.Name] = info.ContentHash
		return info.ContentHash == ContentHash{} || info.Size%3 == 0, nil
	}
	reader, err := NewReader(context.Background(), source, opts)
	if err != nil {
		return nil, Summary{}, err
	}
	err = func() error {
		for e, err := range reader.All() {
			if err != nil {
				return err
			}
			if found[e.Name], err = hashContent(e); err != nil {
				return err
			}
		}
		return nil
	}()
	return found, reader.Summary(), err
}

func TestAReadingGoesOnFromItsLog(t *testing.T) {
	t.Parallel()
	var entries []sample.Entry
	want := map[string]ContentHash{}
	for i := range 24 {
		data := slices.Concat(sample.Noise(uint64(i), 350_000+i), sample.Words(1, 40_000))
		entries, want[fmt.Sprint(i)] = append(entries,
			sample.Entry{Name: fmt.Sprint(i), Data: data}), must(hashContent(bytes.NewReader(data)))
	}
	plain, resumed := sample.Tar(entries...), 0
	packings := [][]byte{sample.FastGzip(plain), sample.StoredGzip(plain), append(sample.FastGzip(plain[:3e6]), sample.FastGzip(plain[3e6:])...)}
	rapid.Check(t, func(t *rapid.T) {
		packed := rapid.SampledFrom(packings).Draw(t, "packing")
		server := origin.Start(origin.Config{Content: packed})
		defer server.Close()
		source := must(OpenURL(server.URL, URLOptions{}))
		defer source.Close()
		opts := ReadOptions{Digest: rapid.Bool().Draw(t, "digest"), Threads: rapid.IntRange(1, 4).Draw(t, "threads")}
		for _, stop := range []int{rapid.IntRange(9, 14).Draw(t, "first stop"), rapid.IntRange(15, 23).Draw(t, "second stop")} {
			var log bytes.Buffer
			opts.IndexLog = &log
			_, summary, err := digests(source, opts, fmt.Sprint(stop))
			if !errors.Is(err, context.Canceled) || summary.Resumable < int64(stop-1)*350_000-3<<20 {
				t.Fatalf("stopping at %d: %v, with %d bytes resumable", stop, err, summary.Resumable)
			}
			opts.Index = must(ParseIndex(log.Bytes()))
		}
		var log bytes.Buffer
		opts.IndexLog = &log
		got, summary, err := digests(source, opts, "")
		if err != nil || !maps.Equal(got, want) || summary.BytesRead != summary.ToRead || opts.Digest != (summary.SHA256 == fmt.Sprintf("%x", sha256.Sum256(packed))) {
			t.Fatalf("%v, with %+v", err, summary)
		}
		if summary.BytesRead < int64(len(packed)) {
			resumed++
		}
		got, _, err = digests(source, ReadOptions{Index: must(ParseIndex(log.Bytes())), SHA256: summary.SHA256}, "")
		if err != nil || !maps.Equal(got, want) {
			t.Fatalf("the completed index does not serve: %v", err)
		}
	})
	if resumed == 0 {
		t.Error("no reading has spared a byte")
	}
}

func TestAResumedReadingChecksTheWhole(t *testing.T) {
	t.Parallel()
	partial := must(ParseIndex(must(os.ReadFile("../testdata/formats/index-v2-partial.bin"))))
	for why, tt := range map[string]struct {
		spoil func(packed []byte) []byte
		want  error
	}{
		"the same":        {func(packed []byte) []byte { return packed }, nil},
		"a changed end":   {func(packed []byte) []byte { packed[len(packed)-100_000]++; return packed }, ErrDamaged},
		"another size":    {func(packed []byte) []byte { return append(packed, 0) }, ErrIndexMismatch},
		"other bytes":     {func(packed []byte) []byte { return make([]byte, len(packed)) }, ErrIndexMismatch},
		"a changed start": {changeTheStart, ErrDamaged},
	} {
		server := origin.Start(origin.Config{Content: tt.spoil(frozenTarball())})
		source := must(OpenURL(server.URL, URLOptions{}))
		got, summary, err := digests(source, ReadOptions{Index: partial}, "")
		if !errors.Is(err, tt.want) || err == nil && (len(got) != 12 || summary.SHA256 != fmt.Sprintf("%x", sha256.Sum256(frozenTarball())) || summary.BytesRead > 3<<20) {
			t.Errorf("%s: %v, with %d entries and %+v", why, err, len(got), summary)
		}
		source.Close()
		server.Close()
	}
}

func TestWhatProvesAnIndex(t *testing.T) {
	t.Parallel()
	plain := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(frozenTarball())))))
	one, several := frozenTarball(), append(sample.StoredGzip(plain[:1e6]), sample.StoredGzip(plain[1e6:])...)
	const strong, weak = `"1"`, `W/"1"`
	for why, tt := range map[string]struct {
		tarball             []byte
		stopAt              string // where the indexing stops, if it does
		etagThen, etag, url string
		want                error
	}{
		"one member":                          {one, "", strong, `"2"`, "/other", nil},
		"the same URL and ETag":               {several, "", strong, strong, "", nil},
		"another URL":                         {several, "", strong, strong, "/other", ErrIndexUnproved},
		"another query":                       {several, "", strong, strong, "?other", ErrIndexUnproved},
		"a weak ETag":                         {several, "", weak, weak, "", ErrIndexUnproved},
		"a stop in the first member":          {one, "file9", origin.NoETag, origin.NoETag, "/other", nil},
		"such a stop, and another ETag":       {one, "file9", strong, `"2"`, "", nil},
		"a later stop, with the same ETag":    {several, "file9", strong, strong, "", nil},
		"a later stop, with nothing to go by": {several, "file9", strong, origin.NoETag, "", ErrIndexUnproved},
	} {
		var isLater atomic.Bool
		server := origin.Start(origin.Config{Content: tt.tarball, Fault: func(int, *http.Request) origin.Fault {
			return origin.Fault{ETag: map[bool]string{false: tt.etagThen, true: tt.etag}[isLater.Load()]}
		}})
		first, second := must(OpenURL(server.URL, URLOptions{})), must(OpenURL(server.URL+tt.url, URLOptions{}))
		var log bytes.Buffer
		_, _, _ = digests(first, ReadOptions{IndexLog: &log, Digest: true}, tt.stopAt) // ParseIndex shows any failure
		isLater.Store(true)
		x, hasHashes := must(ParseIndex(log.Bytes())), false
		_, err := NewReader(t.Context(), second, ReadOptions{Index: x, Want: func(info Info) (bool, error) {
			hasHashes = hasHashes || info.ContentHash != ContentHash{}
			return false, nil
		}})
		if proof := x.Prove(t.Context(), second); !errors.Is(proof, tt.want) || hasHashes != (tt.want == nil) ||
			!errors.Is(err, tt.want) {
			t.Errorf("%s: the proof gives %v, and a reader %v; it has hashes: %v", why, proof, err, hasHashes)
		}
		first.Close()
		second.Close()
		server.Close()
	}
}

func TestAStopThatNothingCouldProveIsNotCalledResumable(t *testing.T) {
	t.Parallel()
	plain := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(frozenTarball())))))
	several := append(sample.StoredGzip(plain[:1000]), sample.StoredGzip(plain[1000:])...)
	for etag, want := range map[string]bool{`"1"`: true, origin.NoETag: false} {
		server := origin.Start(origin.Config{Content: several, ETag: etag})
		source := must(OpenURL(server.URL, URLOptions{}))
		_, summary, err := digests(source, ReadOptions{IndexLog: io.Discard}, "file9")
		if !errors.Is(err, context.Canceled) || summary.CanResume != want || summary.Resumable > 0 != want {
			t.Errorf("with the ETag %s: %v, and %+v", etag, err, summary)
		}
		source.Close()
		server.Close()
	}
}

// changeTheStart returns a sound tarball that differs only in what a resumed reading leaves out, and in its CRC.
func changeTheStart(packed []byte) []byte {
	plain := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))
	plain[1000]++
	return sample.StoredGzip(plain)
}

func TestAnIndexWithoutASHA256ProvesEachEntry(t *testing.T) {
	t.Parallel()
	packed := frozenTarball()
	_, source := saved(t, packed)
	_, summary, err := digests(source, ReadOptions{IndexLog: io.Discard}, "")
	if err != nil || summary.Index.HasSHA256() || summary.Index.SHA256() != "" || summary.SHA256 != "" {
		t.Fatalf("%v, with %+v", err, summary)
	}
	if _, err := NewReader(t.Context(), source, ReadOptions{Index: summary.Index, Digest: true}); !errors.Is(err, ErrUsage) {
		t.Errorf("asking it for a digest gives %v", err)
	}
	const inMode = 15 + 105 // after gzip's framing
	for _, at := range []int{1000, len(packed) - 100_000, inMode} {
		spoiled := slices.Clone(packed)
		spoiled[at]++
		if at == inMode {
			spoiled[at+1]-- // which leaves the header's checksum
		}
		_, source := saved(t, spoiled)
		var last error
		for _, err := range must(NewReader(t.Context(), source, ReadOptions{Index: summary.Index})).All() {
			last = err // no entry need be read
		}
		if !errors.Is(last, ErrIndexMismatch) {
			t.Errorf("a change at %d gives %v", at, last)
		}
	}
}
