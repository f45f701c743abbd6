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
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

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

// misleading returns entries in which a skip over the first also passes the second, and
// lands in the third as if that were the first.
func misleading(second sample.Entry) []sample.Entry {
	return []sample.Entry{dropped(1, sample.Noise(1, 2*megabyte), make([]byte, 3*megabyte)), second, dropped(2, sample.Noise(2, 3*megabyte-16384)), kept(9, sample.Noise(3, 200_000))}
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
	t.Parallel()
	var entries []sample.Entry
	for i := range 4 {
		entries = append(entries, dropped(i, sample.Noise(uint64(i), 5*megabyte+i)), kept(i, sample.Words(uint64(i), 700_000)))
	}
	input := oracle.Run(t, withKernel(entries...), "gzip", "-6")
	want, whole := mustRun(t, input, prune.Options{Format: prune.FormatGzip})
	var got []byte
	synctest.Test(t, func(t *testing.T) { // so that the link does not depend on the machine's load
		server, client := origin.StartInMemory(origin.Config{Content: input, TotalRate: 5e6, Delay: time.Millisecond, Fault: func(request int, _ *http.Request) origin.Fault {
			return map[int]origin.Fault{9: {Mishap: origin.Reset, After: 999}, 20: {Status: http.StatusServiceUnavailable}}[request]
		}})
		defer server.Close()
		defer client.CloseIdleConnections()
		var last prune.Progress
		var report prune.Report
		got, report = mustRun(t, nil, prune.Options{
			Source: server.URL, HTTPClient: client, Seek: true, Digests: true, Format: prune.FormatGzip, OnProgress: func(p prune.Progress) { last = p },
		})
		if sent := server.Sent.Load(); sent > int64(len(input))/2 || report.ChecksumVerified || !whole.ChecksumVerified || report.InputSHA256 != "" || last.Done != last.Total {
			t.Errorf("%d of %d bytes were sent; the last progress is %v, and the report %+v", sent, len(input), last, report)
		}
	})
	if !bytes.Equal(oracle.Run(t, got, "gzip", "-d"), oracle.Run(t, want, "gzip", "-d")) || len(got) > len(want)+len(want)/200 {
		t.Errorf("the result differs, or is not spliced: %d bytes against %d", len(got), len(want))
	}
}

func TestARunWithoutSeekVerifiesWhatOneWithItInstalled(t *testing.T) {
	t.Parallel()
	m, dir := startMirror(t), t.TempDir()
	data := sample.Noise(2, 300_000)
	good := sample.StoredGzip(withKernel(dropped(1, sample.Noise(1, 4*megabyte)), kept(1, data)))
	bad := slices.Clone(good)
	bad[len(bad)-100_000]++
	mustRun(t, nil, prune.Options{Source: save(t, bad), Seek: true, Directory: dir})
	// A path is read again anyway, so the receipt is made that of a release.
	m.publish("10.1.0", good)
	receipt := filepath.Join(dir, ".rocm-prune/receipt.json")
	source := regexp.MustCompile(`"source": ".*"`).Find(load(t, receipt))
	check(t, os.WriteFile(receipt, bytes.Replace(load(t, receipt), source, fmt.Appendf(nil, `"source": "%s/%s"`, m.URL, tarballName("multiarch", "10.1.0")), 1), 0o644))

	opts := m.options("stable", dir)
	opts.Seek = true
	if _, report := mustRun(t, nil, opts); !report.UpToDate || !statusOf(t, dir).Unverified {
		t.Errorf("with --seek: %+v", report)
	}
	opts.Seek = false
	if _, report := mustRun(t, nil, opts); report.UpToDate || statusOf(t, dir).Unverified || snapshot(t, dir)[kept(1).Name] != "="+string(data) {
		t.Errorf("without: %+v", report)
	}
}

func TestWhatAPlainRunSurvivesLeadsToOne(t *testing.T) {
	t.Parallel()
	input := sample.FastGzip(withKernel(dropped(1, sample.Noise(1, 4*megabyte)), kept(1, sample.Noise(2, 200_000))))
	want, _ := mustRun(t, input, prune.Options{})
	for why, fault := range map[string]origin.Fault{
		"no more ranges": {IgnoreRange: true}, "another ETag": {ETag: `"next"`}, "no ETag": {ETag: origin.NoETag}, "a refusal": {Status: 403}, "an outage of ranges": {Status: 503},
	} {
		for _, from := range []int{1, 3} {
			server := origin.Start(origin.Config{Content: input, Fault: func(request int, r *http.Request) origin.Fault {
				return map[bool]origin.Fault{true: fault}[request >= from && r.Header.Get("Range") != ""]
			}})
			opts := prune.Options{Source: server.URL, Seek: true, Retries: -1, OutputFile: filepath.Join(t.TempDir(), "out.tar")}
			_, report, err := run(nil, opts)
			if server.Close(); err != nil || !bytes.Equal(load(t, opts.OutputFile), want) || from > 1 && !report.ChecksumVerified {
				t.Errorf("%s from request %d on: %v", why, from, err)
			}
		}
	}
}

func TestEntriesThatASkipMissedComeLast(t *testing.T) {
	t.Parallel()
	entries := append(misleading(kept(1, []byte("missed"))), sample.Entry{Name: "lib/link", HardLink: "lib/file1"},
		dropped(3, []byte("rescued")), sample.Entry{Name: "lib/rescue", HardLink: dropped(3).Name})
	input := sample.FastGzip(withKernel(entries...))
	got, _ := mustRun(t, nil, prune.Options{Source: save(t, input), Seek: true})
	if order := listing(t, got); !strings.HasSuffix(order, " lib/file1=missed lib/link=>lib/file1 lib/rescue=rescued") {
		t.Errorf("it ends in %q", order[len(order)-80:])
	}
}

func TestAMisledRunStartsAgainOrFails(t *testing.T) {
	t.Parallel()
	inner := sample.Tar(kept(7, sample.Noise(7, 60_000)))
	for name, entries := range map[string][]sample.Entry{
		"a tar that ends with its file": {dropped(1, sample.Noise(1, 4*megabyte), inner[:len(inner)-1024]), kept(1, sample.Noise(2, 200_000))},
		"a name that comes again":       append(misleading(kept(1, []byte("old"))), kept(1, []byte("new"))),
	} {
		input := sample.FastGzip(withKernel(entries...))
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

func TestSeekingPast4GiB(t *testing.T) {
	t.Parallel()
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
	add(withKernel(append([]sample.Entry{dropped(5, sample.Noise(5, 8*megabyte))}, misleading(kept(1, []byte("missed")))...)...), 1)
	input = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(append(input, 3, 0), sum), size)
	got, report := mustRun(t, nil, prune.Options{Source: save(t, input), Seek: true})
	if files := unpacked(t, got); files["lib/file1"] != "=missed" || len(files) != 3 || report.ChecksumVerified {
		t.Errorf("got %d files, and the report %+v", len(files), report)
	}
}

func TestWhereSeekingCannotBe(t *testing.T) {
	t.Parallel()
	plain := withKernel(dropped(1, sample.Noise(1, 4*megabyte)), kept(1, sample.Noise(2, 200_000)))
	input := sample.FastGzip(plain)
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
