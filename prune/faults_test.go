package prune_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

func allFormats() []prune.Format {
	return []prune.Format{prune.FormatTar, prune.FormatGzip, prune.FormatZstd, prune.FormatXZ, prune.FormatZip}
}

func smallTar() []byte {
	return withKernel(sample.Entry{Name: "lib/a", Data: sample.Words(1, 30_000)}, sample.Kernel("gfx942"), sample.File("lib/b", "b"))
}

// anywhere spreads a draw evenly, where rapid would favour the ends.
func anywhere(t *rapid.T, size int) int {
	if rapid.Bool().Draw(t, "near the end") {
		return size - 1 - rapid.IntRange(0, min(40, size-1)).Draw(t, "back")
	}
	return int(rapid.Uint32().Draw(t, "at") * 2654435761 % uint32(size))
}

// destination draws a file in any format or a directory, and returns how to read it.
func destination(t *rapid.T, dir string) (prune.Options, func() map[string]string) {
	check(t, os.RemoveAll(dir))
	check(t, os.Mkdir(dir, 0o755))
	opts := prune.Options{Directory: dir}
	if format := rapid.SampledFrom(append(allFormats(), "")).Draw(t, "format"); format != "" {
		opts = prune.Options{OutputFile: filepath.Join(dir, "out"), Format: format}
		if format == prune.FormatXZ {
			opts.Level = 1
		}
	}
	return opts, func() map[string]string { return snapshot(t, dir) }
}

func TestDamageGivesTheExactResultOrNone(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "dest")
	for _, format := range []prune.Format{prune.FormatGzip, prune.FormatZstd, prune.FormatXZ} {
		input, _ := mustRun(t, smallTar(), prune.Options{Targets: []string{"all"}, Format: format, Level: 1})
		rapid.Check(t, func(t *rapid.T) {
			opts, read := destination(t, dir)
			mustRun(t, input, opts)
			want, damaged := read(), slices.Clone(input)
			at, cut := anywhere(t, len(input)), rapid.Bool().Draw(t, "cut")
			if damaged[at] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit"); cut {
				damaged = input[:at]
			}
			_, _, err := run(damaged, opts)
			if cut && err == nil || err != nil && (prune.Hint(err) == "" || errors.Is(err, prune.ErrUnfit) || errors.Is(err, prune.ErrUsage)) {
				t.Fatalf("%s: got %v", format, err)
			}
			sameTree(t, read(), want)
		})
	}
}

func TestNetworkFaultsChangeNothing(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "dest")
	rapid.Check(t, func(t *rapid.T) {
		packing := prune.Options{Targets: []string{"all"}, Format: rapid.SampledFrom(allFormats()[:4]).Draw(t, "input")}
		input, _ := mustRun(t, smallTar(), packing)
		opts, read := destination(t, dir)
		mustRun(t, input, opts)
		want := read()
		cuts := rapid.SliceOfN(rapid.Int64Range(1, 4000), 1, 6).Draw(t, "cuts")
		server := origin.Start(origin.Config{
			Content: input, ETag: rapid.SampledFrom([]string{"", origin.NoETag}).Draw(t, "etag"),
			Fault: func(n int, _ *http.Request) origin.Fault {
				if n > len(cuts) {
					return origin.Fault{}
				}
				return origin.Fault{Mishap: origin.Short, After: cuts[n-1]}
			},
		})
		defer server.Close()
		check(t, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)))
		opts.Source = server.URL
		mustRun(t, nil, opts)
		sameTree(t, read(), want)
	})
}

func TestMembersOfTwoVersionsAreNotJoined(t *testing.T) {
	t.Parallel()
	version := func(mark string) (file []byte, firstMember int) {
		archive := withKernel(sample.File("a", mark), sample.File("b", mark))
		head := sample.Gzip(archive[:2048])
		return append(slices.Clone(head), sample.Gzip(archive[2048:])...), len(head)
	}
	old, cut := version("1")
	updated, _ := version("2")
	server := origin.Start(origin.Config{Content: updated, ETag: origin.NoETag, Unframed: true, Fault: func(n int, _ *http.Request) origin.Fault {
		if n == 1 {
			return origin.Fault{Content: old, Mishap: origin.Short, After: int64(cut)}
		}
		return origin.Fault{}
	}})
	defer server.Close()
	_, _, err := run(nil, prune.Options{Source: server.URL})
	wantError(t, err, "changed on the server")
}

// A brokenWriter takes so many bytes.
type brokenWriter struct{ room int }

var errBroken = errors.New("broken")

func (w *brokenWriter) Write(p []byte) (int, error) {
	if w.room -= len(p); w.room < 0 {
		return 0, errBroken
	}
	return len(p), nil
}

func TestAWriteErrorIsNeverLost(t *testing.T) {
	t.Parallel()
	input := sample.Gzip(smallTar())
	rapid.Check(t, func(t *rapid.T) {
		opts := prune.Options{Targets: []string{"gfx1151"}, Format: rapid.SampledFrom(allFormats()).Draw(t, "format")}
		whole, _ := mustRun(t, input, opts)
		opts.Input, opts.Output = bytes.NewReader(input), &brokenWriter{anywhere(t, len(whole))}
		if _, err := prune.Run(context.Background(), opts); !errors.Is(err, errBroken) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestEveryFailureFailsTheReaderDownstream(t *testing.T) {
	t.Parallel()
	plain := smallTar()
	flipped := sample.Gzip(plain)
	flipped[len(flipped)-6] ^= 1
	missing := origin.Start(origin.Config{Path: "no such file"})
	defer missing.Close()
	refused := map[string]bool{} // many failures give the same stream
	for _, tt := range []struct {
		words string
		input []byte
		opts  prune.Options
	}{
		{"HTTP 404", nil, prune.Options{Source: missing.URL}},
		{"an HTML page", []byte("\n<!DOCTYPE html><title>Sign in</title>"), prune.Options{}},
		{"is empty", nil, prune.Options{}},
		{"cut short", plain[:1024], prune.Options{}}, // between entries
		{"cut short", plain[:600], prune.Options{}},  // in the padding
		{"cut short", plain[:4096], prune.Options{}}, // in a file
		{"cut short", plain[:len(plain)-512], prune.Options{}},
		{"after its tar end marker", append(slices.Clone(plain), plain...), prune.Options{}},
		{"checksum", flipped, prune.Options{}},
		{"no rocBLAS kernels", plain, prune.Options{Targets: []string{"gfx900"}}},
		{"unknown target", plain, prune.Options{Targets: []string{"gfx1511"}}},
		{"SHA-256", plain, prune.Options{SHA256: strings.Repeat("0", 64)}},
		{"--max-size", plain, prune.Options{MaxSize: 300}},
	} {
		for format, flags := range map[prune.Format][]string{prune.FormatTar: nil, prune.FormatGzip: {"-z"}, prune.FormatXZ: {"-J"}, prune.FormatZstd: {"--zstd"}, prune.FormatZip: nil} {
			tt.opts.Format = format
			out, _, err := run(tt.input, tt.opts)
			if wantError(t, err, tt.words); prune.Hint(err) == "" {
				t.Errorf("%v has no remedy", err)
			}
			if stream := string(format) + string(out); !refused[stream] {
				oracle.AllRefuse(t, tt.words+" as "+string(format), out, flags...)
				refused[stream] = true
			}
		}
	}
	good, _ := mustRun(t, plain, prune.Options{})
	for _, reader := range oracle.TarReaders() {
		t.Run(reader[0], func(t *testing.T) { oracle.Run(t, good, reader[0], reader[1:]...) })
	}
}

// TestMain sees to it that no goroutine is left.
func TestCancellingEndsARunThatWaits(t *testing.T) {
	t.Parallel()
	input := sample.FastGzip(withKernel(sample.Entry{Name: "lib/a", Data: sample.Noise(1, 8<<20)}))
	server := origin.Start(origin.Config{Content: input, Fault: func(int, *http.Request) origin.Fault {
		return origin.Fault{Mishap: origin.Stall, After: 1 << 20}
	}})
	defer server.Close()
	fileReader, fileWriter, err := os.Pipe()
	check(t, err)
	defer fileReader.Close()
	defer fileWriter.Close()
	memoryReader, memoryWriter := io.Pipe()
	defer memoryWriter.Close()

	for _, opts := range []prune.Options{
		{Source: server.URL, Directory: filepath.Join(t.TempDir(), "rocm")}, {Source: server.URL, Connections: 4, Format: prune.FormatXZ},
		{Source: server.URL, Format: prune.FormatZstd}, {Input: fileReader}, {Input: memoryReader},
	} {
		cause := errors.New("enough")
		ctx, cancel := context.WithTimeoutCause(context.Background(), 150*time.Millisecond, cause)
		opts.Targets, opts.Output = []string{"gfx1151"}, io.Discard
		if _, err := prune.Run(ctx, opts); !errors.Is(err, cause) {
			t.Errorf("%+v: got %v", opts, err)
		}
		if cancel(); opts.Directory != "" {
			sameTree(t, snapshot(t, filepath.Dir(opts.Directory)), nil)
		}
	}
}
