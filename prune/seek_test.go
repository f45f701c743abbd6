package prune_test

import (
	"archive/tar"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

const megabyte = 1 << 20

func dropped(i int, parts ...[]byte) sample.Entry {
	return sample.Entry{Name: fmt.Sprintf("lib/rocblas/library/gfx90a/%d.co", i), Data: slices.Concat(parts...)}
}

func kept(i int, parts ...[]byte) sample.Entry {
	return sample.Entry{Name: fmt.Sprintf("lib/file%d", i), Data: slices.Concat(parts...)}
}

// misleading returns entries in which a hop over the first flies over the second, and
// lands in the third as if that were the first.
func misleading(second sample.Entry) []sample.Entry {
	return []sample.Entry{dropped(1, sample.Noise(1, megabyte), make([]byte, 2*megabyte)), second, dropped(2, sample.Noise(2, 2*megabyte-16384)), kept(9, sample.Noise(3, 200_000))}
}

// unpacked returns the files that a tar gives, with each hard link as its file.
func unpacked(t failer, archive []byte) map[string]string {
	t.Helper()
	files := map[string]string{}
	for r := tar.NewReader(bytes.NewReader(archive)); ; {
		h, err := r.Next()
		if err == io.EOF {
			return files
		}
		check(t, err)
		content, err := io.ReadAll(r)
		check(t, err)
		if files[h.Name] = "=" + string(content); h.Typeflag == tar.TypeLink {
			files[h.Name] = files[h.Linkname]
		}
	}
}

func TestSeekingSkipsAndStillSplices(t *testing.T) {
	var entries []sample.Entry
	for i := range 6 {
		entries = append(entries, dropped(i, sample.Noise(uint64(i), 3*megabyte+i)), kept(i, sample.Words(uint64(i), 700_000)))
	}
	input := oracle.Run(t, withKernel(entries...), "gzip", "-9")
	want, whole := mustRun(t, input, prune.Options{Format: prune.FormatGzip})
	server := origin.Start(origin.Config{Content: input, Fault: func(request int, _ *http.Request) origin.Fault {
		return map[int]origin.Fault{9: {Mishap: origin.Reset, After: 999}, 20: {Status: http.StatusServiceUnavailable}}[request]
	}})
	defer server.Close()
	var last prune.Progress
	got, report := mustRun(t, nil, prune.Options{Source: server.URL, Seek: true, Digests: true, Format: prune.FormatGzip, OnProgress: func(p prune.Progress) { last = p }})
	if !bytes.Equal(oracle.Run(t, got, "gzip", "-d"), oracle.Run(t, want, "gzip", "-d")) || len(got) > len(want)+len(want)/200 {
		t.Errorf("the result differs, or is not spliced: %d bytes against %d", len(got), len(want))
	}
	if sent := server.Sent.Load(); sent > int64(len(input))/2 || report.ChecksumVerified || !whole.ChecksumVerified || report.InputSHA256 != "" || last.Done != last.Total {
		t.Errorf("%d of %d bytes were sent; the last progress is %v, and the report %+v", sent, len(input), last, report)
	}
}

func TestEntriesThatAHopMissedComeLast(t *testing.T) {
	entries := append(misleading(kept(1, []byte("missed"))), sample.Entry{Name: "lib/link", HardLink: "lib/file1"},
		dropped(3, []byte("rescued")), sample.Entry{Name: "lib/rescue", HardLink: dropped(3).Name})
	input := sample.Gzip(withKernel(entries...))
	got, _ := mustRun(t, nil, prune.Options{Source: save(t, input), Seek: true})
	if order := listing(t, got); !strings.HasSuffix(order, " lib/file1=missed lib/link=>lib/file1 lib/rescue=rescued") {
		t.Errorf("it ends in %q", order[len(order)-80:])
	}
}

func TestAMisledRunStartsAgainOrFails(t *testing.T) {
	inner := sample.Tar(kept(7, sample.Noise(7, 60_000)))
	for name, entries := range map[string][]sample.Entry{
		"a tar that ends with its file": {dropped(1, sample.Noise(1, 2*megabyte), inner[:len(inner)-1024]), kept(1, sample.Noise(2, 200_000))},
		"a name that comes again":       append(misleading(kept(1, []byte("old"))), kept(1, []byte("new"))),
	} {
		input := sample.Gzip(withKernel(entries...))
		want, _ := mustRun(t, input, prune.Options{})
		opts := prune.Options{Source: save(t, input), Seek: true}
		streamed, _, err := run(nil, opts)
		if _, tarErr := oracle.Try(streamed, "tar", "-t"); !errors.Is(err, archive.ErrMisled) || tarErr == nil {
			t.Errorf("%s: the stream ends with %v, and tar with %v", name, err, tarErr)
		}
		opts.OutputFile = filepath.Join(t.TempDir(), "out.tar")
		if _, report := mustRun(t, nil, opts); !report.ChecksumVerified || !bytes.Equal(load(t, opts.OutputFile), want) {
			t.Errorf("%s: the file is not that of a full read", name)
		}
	}
}

func drawTraps(t *rapid.T) (entries []sample.Entry) {
	noise := func(least, most int) []byte {
		return sample.Noise(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(least, most).Draw(t, "size")&^rapid.SampledFrom([]int{0, 511}).Draw(t, "rounding"))
	}
	for i := 0; i < 4*rapid.IntRange(2, 5).Draw(t, "count"); i += 4 {
		dense := noise(megabyte, 2*megabyte)
		inner := sample.Tar(kept(100+i, noise(1000, 50_000)), kept(i, []byte("inner")))
		large := dropped(i, dense, rapid.SampledFrom([][]byte{nil, nil, make([]byte, megabyte), sample.Words(1, 300_000), inner, sample.Gzip(inner)}).Draw(t, "tail"))
		entries = append(entries, large)
		switch rapid.IntRange(0, 5).Draw(t, "next") {
		case 0: // which refers back into the skipped file
			entries = append(entries, kept(i, dense[len(dense)-20_000:]))
		case 1:
			entries = append(entries, sample.File(fmt.Sprintf("lib/%s%d", strings.Repeat("long", 50), i), "x"))
		case 2:
			entries = append(entries, sample.Entry{Name: fmt.Sprintf("lib/link%d", i), HardLink: rapid.SampledFrom(entries).Draw(t, "linked").Name})
		case 3:
			entries = append(entries, misleading(kept(i, noise(0, 3000)))[:3]...)
		case 4:
			entries = append(entries, kept(i, noise(0, megabyte)))
		}
	}
	return append(entries, kept(999, noise(0, 300_000)))
}

// A wrong guess may cost time, but never a file.
func TestSeekingGivesWhatAFullReadGives(t *testing.T) {
	hopped := 0
	rapid.Check(t, func(r *rapid.T) {
		plain := withKernel(drawTraps(r)...)
		cut := rapid.SampledFrom([]int{0, 0, anywhere(r, len(plain))}).Draw(r, "member")
		input := sample.Gzip(plain[cut:])
		if cut > 0 {
			input = append(sample.Gzip(plain[:cut]), input...)
		}
		opts := prune.Options{Source: save(t, input), Threads: rapid.IntRange(1, 4).Draw(r, "threads")}
		want, _ := mustRun(r, nil, opts)
		opts.Seek, opts.OutputFile = true, filepath.Join(t.TempDir(), "out.tar")
		if _, report := mustRun(r, nil, opts); !report.ChecksumVerified {
			hopped++
		}
		sameTree(r, unpacked(r, load(r, opts.OutputFile)), unpacked(r, want))

		opts.Source, opts.OutputFile = save(t, input[:anywhere(r, len(input))]), ""
		if _, _, err := run(nil, opts); err == nil {
			r.Fatalf("a cut file passes")
		}
	})
	if hopped == 0 {
		t.Error("no run has hopped")
	}
}

func TestSeekingPast4GiB(t *testing.T) {
	if testing.Short() {
		t.Skip("it decodes 4 GiB")
	}
	// Parts that are compressed alone and flushed can be joined, and so repeated.
	const repeats = 260
	input, sum, size := []byte("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03"), uint32(0), uint32(0)
	add := func(plain []byte, times int) {
		var packed bytes.Buffer
		w, _ := flate.NewWriter(&packed, flate.BestSpeed)
		_, err := w.Write(plain)
		check(t, errors.Join(err, w.Flush()))
		for range times {
			input, sum, size = append(input, packed.Bytes()...), crc32.Update(sum, crc32.IEEETable, plain), size+uint32(len(plain))
		}
	}
	var header bytes.Buffer
	check(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: dropped(0).Name, Size: repeats * 16 * megabyte}))
	add(header.Bytes(), 1)
	add(make([]byte, 16*megabyte), repeats)
	add(withKernel(misleading(kept(1, []byte("missed")))...), 1)
	input = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(append(input, 3, 0), sum), size)
	got, report := mustRun(t, nil, prune.Options{Source: save(t, input), Seek: true})
	if files := unpacked(t, got); files["lib/file1"] != "=missed" || len(files) != 3 || report.ChecksumVerified {
		t.Errorf("got %d files, and the report %+v", len(files), report)
	}
}

func TestWhereSeekingCannotBe(t *testing.T) {
	plain := withKernel(dropped(1, sample.Noise(1, 2*megabyte)), kept(1, sample.Noise(2, 200_000)))
	input := sample.Gzip(plain)
	for words, config := range map[string]origin.Config{
		"no byte ranges": {Content: input, IgnoreRange: true}, "no strong ETag": {Content: input, ETag: `W/"1"`}, "not gzip": {Content: plain},
	} {
		server, said := origin.Start(config), ""
		_, report := mustRun(t, nil, prune.Options{Source: server.URL, Seek: true, OnMessage: func(m prune.Message) { said += m.Text }})
		if server.Close(); !strings.Contains(said, words) || !report.ChecksumVerified {
			t.Errorf("want %q in %q", words, said)
		}
	}

	opts := prune.Options{Source: save(t, input), Index: indexOf(t, input), Seek: true, Digests: true}
	_, indexed := mustRun(t, nil, opts)
	opts.SHA256 = indexed.InputSHA256
	if _, report := mustRun(t, nil, opts); !report.Indexed {
		t.Error("the index has not won")
	}
	for _, opts.Index = range []string{"", filepath.Join(t.TempDir(), "missing")} {
		if _, _, err := run(nil, opts); !errors.Is(err, prune.ErrUsage) {
			t.Errorf("with a digest and the index %q: %v", opts.Index, err)
		}
	}

	changing := origin.Start(origin.Config{Content: input, Fault: func(request int, _ *http.Request) origin.Fault {
		return map[bool]origin.Fault{true: {Content: input, ETag: `"next"`}}[request > 4]
	}})
	defer changing.Close()
	_, _, err := run(nil, prune.Options{Source: changing.URL, Seek: true})
	wantError(t, err, "changed on the server")

	input[len(input)-2]++
	_, _, err = run(nil, prune.Options{Source: save(t, input), Seek: true})
	wantError(t, err, "length in its trailer")
}
