package prune_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

// largerROCm spans some dozens of an index's cells, and has links to dropped files.
func largerROCm() []byte { return rocmOfScale(0.02) }

func rocmOfScale(scale float64) []byte {
	recipe := sample.Recipe{Code: sample.Words(1, 3<<20), Packed: sample.Noise(2, 3<<20), Scale: scale, Shapes: 1}
	const file = "lib/libMIOpenCKGroupedConv_gfx942.so"
	return sample.Tar(slices.Concat(
		sample.WithDirectories("./", recipe.Make([]string{"gfx942", "gfx1030", "gfx1100", "gfx1151", "gfx1201"})),
		entries("./lib/hard=>./"+file+" ./soft->"+file))...)
}

func indexOf(t *testing.T, input []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "index")
	mustRun(t, input, prune.Options{Index: path, DryRun: true, Targets: []string{"all"}, Kpack: prune.KpackKeep})
	return path
}

func TestAnIndexedRunGivesTheSameTar(t *testing.T) {
	t.Parallel()
	plain, index := rocmOfScale(0.008), filepath.Join(t.TempDir(), "index")
	rapid.Check(t, func(t *rapid.T) {
		server := origin.Start(origin.Config{Content: sample.AnyGzip(t, plain)})
		defer server.Close()
		check(t, os.RemoveAll(index))
		opts := prune.Options{
			Source: server.URL, Index: index, Threads: rapid.IntRange(1, 5).Draw(t, "threads"),
			Targets: rapid.SliceOfN(rapid.SampledFrom([]string{"gfx1151", "gfx1030", "gfx110X", "gfx942", "all"}), 1, 3).Draw(t, "targets"),
			Kpack:   rapid.SampledFrom([]prune.Kpack{"drop", "blas", "keep"}).Draw(t, "kpack"),
			Profile: rapid.SampledFrom([]string{"sdk", "runtime"}).Draw(t, "profile"),
			Prefix:  rapid.SampledFrom([]string{"", "opt"}).Draw(t, "prefix"),
			Keep:    []string{rapid.SampledFrom([]string{"", "**/*.dat", ".kpack/fft*"}).Draw(t, "keep")},
			Drop:    []string{rapid.SampledFrom([]string{"", "lib/hipblaslt", "**/*.co"}).Draw(t, "drop")},
		}
		want, first := mustRun(t, nil, opts)
		opts.Format = prune.FormatGzip
		packed, second := mustRun(t, nil, opts)
		z, err := gzip.NewReader(bytes.NewReader(packed))
		check(t, err)
		got, err := io.ReadAll(z)
		if err != nil || !bytes.Equal(got, want) || first.Indexed || !second.Indexed || first.Kept != second.Kept || first.InputSHA256 != second.InputSHA256 {
			t.Fatalf("got %d bytes, want %d: %v\n%+v", len(got), len(want), err, second)
		}
	})
}

func TestAnIndexSparesTheRest(t *testing.T) {
	t.Parallel()
	input := sample.FastGzip(largerROCm())
	index := origin.Start(origin.Config{Path: indexOf(t, input)})
	defer index.Close()
	for _, tt := range []struct {
		opts    prune.Options
		percent int64
		failure string
	}{
		{prune.Options{Kpack: prune.KpackDrop}, 50, ""},
		{prune.Options{DryRun: true}, 15, ""},
		{prune.Options{Targets: []string{"gfx900"}}, 15, "no rocBLAS kernels"},
		{prune.Options{SHA256: strings.Repeat("a", 64)}, 15, "SHA-256"},
	} {
		server := origin.Start(origin.Config{Content: input})
		var last prune.Progress
		tt.opts.Source, tt.opts.Index, tt.opts.OnProgress = server.URL, index.URL, func(p prune.Progress) { last = p }
		if _, _, err := run(nil, tt.opts); tt.failure != "" {
			wantError(t, err, tt.failure)
		} else {
			check(t, err)
		}
		if server.Close(); server.Sent.Load() > tt.percent*int64(len(input))/100 || last.Done != last.Total {
			t.Errorf("%+v: fetched %d of %d bytes, with the progress %v", tt.opts, server.Sent.Load(), len(input), last)
		}
	}
}

func TestAChangedByteInAFetchedRangeIsCaught(t *testing.T) {
	t.Parallel()
	input := sample.FastGzip(largerROCm())
	index := indexOf(t, input)
	input[len(input)/2] ^= 1
	opts := prune.Options{Source: save(t, input), Index: index, Targets: []string{"all"}, Kpack: prune.KpackKeep, OutputFile: index + ".tar"}
	stream := opts
	stream.OutputFile = ""
	_, _, err := run(nil, stream)
	wantError(t, err, "differs from the tarball that the index describes")
	_, _, err = run(nil, opts) // which starts again without the index
	wantError(t, err, "checksum")
	if _, err := os.Stat(opts.OutputFile); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("there is an output: %v", err)
	}
}

func TestAnIndexOfNoUseMeansAFullRun(t *testing.T) {
	t.Parallel()
	stored := func(mark string) []byte {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		_, err := w.Write(withKernel(sample.Entry{Name: "a", Data: make([]byte, 200_000)}, sample.File(mark, mark), sample.Entry{Name: "b", Data: make([]byte, 200_000)}))
		check(t, errors.Join(err, w.Close()))
		return packed.Bytes()
	}
	input := stored("1")
	want, _ := mustRun(t, input, prune.Options{})
	good := load(t, indexOf(t, input))
	for why, tt := range map[string]struct {
		index, after []byte
		noRanges     bool
		said         string
	}{
		"of a tarball of the same size": {load(t, indexOf(t, stored("2"))), good, false, "another tarball"},
		"cut":                           {good[:len(good)/2], good, false, "damaged"},
		"empty":                         {nil, good, false, "wrote the index"},
		"not an index":                  {[]byte("my notes"), []byte("my notes"), false, "not an index"},
		"no ranges":                     {good, good, true, "byte ranges"},
	} {
		server, said := origin.Start(origin.Config{Content: input, IgnoreRange: tt.noRanges}), ""
		opts := prune.Options{Source: server.URL, Index: save(t, tt.index), OnMessage: func(m prune.Message) { said += m.Text }}
		got, report := mustRun(t, nil, opts)
		if server.Close(); !bytes.Equal(got, want) || report.Indexed || !strings.Contains(said, tt.said) || !bytes.Equal(load(t, opts.Index), tt.after) {
			t.Errorf("%s: the run said %q", why, said)
		}
	}
}
