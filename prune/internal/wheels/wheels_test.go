package wheels

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A server serves packed wheels, and counts what it is asked for.
type server struct {
	sources                   []archive.RangeSource
	requests, sent, develSent atomic.Int64
}

type countingWriter struct {
	http.ResponseWriter
	counts []*atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	for _, count := range w.counts {
		count.Add(int64(len(p)))
	}
	return w.ResponseWriter.Write(p)
}

func serve(t *testing.T, wheels []sample.Wheel) *server {
	s, files := new(server), sample.PackageIndex(wheels...)
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		counts := []*atomic.Int64{&s.sent}
		if strings.Contains(r.URL.Path, "devel") {
			counts = append(counts, &s.develSent)
		}
		http.ServeContent(countingWriter{w, counts}, r, "a.whl", time.Time{}, bytes.NewReader(files[r.URL.Path]))
	}))
	t.Cleanup(index.Close)
	var addresses []string
	for _, w := range wheels {
		addresses = append(addresses, index.URL+"/"+w.Package+"/"+w.FileName())
	}
	s.sources = must(archive.OpenURLs(addresses, archive.URLOptions{}))
	t.Cleanup(s.sources[0].Close)
	return s
}

func onDisk(t *testing.T, wheels []sample.Wheel) (sources []archive.RangeSource) {
	for _, w := range wheels {
		file := filepath.Join(t.TempDir(), w.FileName())
		must(0, os.WriteFile(file, w.Pack(), 0o644))
		source := must(archive.OpenFile(t.Context(), file))
		t.Cleanup(source.Close)
		sources = append(sources, source.(archive.RangeSource))
	}
	return sources
}

func describe(kind archive.Kind, mode int64, link string, content []byte) string {
	return fmt.Sprintf("%d %o %s %d %08x", kind, mode, link, len(content), crc32.ChecksumIEEE(content))
}

// treeOf describes each entry by its path, and fails if a path or an offset comes twice.
func treeOf(entries iter.Seq2[*archive.Entry, error]) (map[string]string, error) {
	tree, offsets := map[string]string{}, map[int64]bool{}
	for e, err := range entries {
		if err != nil {
			return tree, err
		}
		name := archive.Clean(e.Name)
		if tree[name] != "" || offsets[e.Offset] {
			return nil, fmt.Errorf("%s, or its offset, comes twice", name)
		}
		tree[name], offsets[e.Offset] = "omitted", true
		if e.IsOmitted() {
			continue
		}
		content, err := io.ReadAll(e)
		if err != nil {
			return tree, err
		}
		tree[name] = describe(e.Kind, int64(e.Mode), e.Link, content)
	}
	return tree, nil
}

func read(t *testing.T, wheels []sample.Wheel) (map[string]string, error) {
	set, err := Open(t.Context(), serve(t, wheels).sources)
	if err != nil {
		return nil, err
	}
	return treeOf(must(set.Read(t.Context(), archive.ReadOptions{})).All())
}

func smallTree() []sample.Entry {
	return sample.WithDirectories("./", []sample.Entry{
		sample.File("lib/libamdhip64.so.7", "hip"), sample.File("lib/librocblas.so.5", "blas"),
		sample.Kernel("gfx1151"), sample.File("include/rocblas/rocblas.h", "header"),
	})
}

// withDevel returns the wheels of smallTree with the given entries as the devel tar.
func withDevel(entries ...sample.Entry) []sample.Wheel {
	wheels := sample.Wheels("10.1.0", smallTree())
	for i := range entries {
		entries[i].Name = develTop + "/" + entries[i].Name
	}
	wheels[len(wheels)-1].Members[1].Data = sample.Tar(entries...)
	return wheels
}

func TestTheJoinedWheelsAreTheTree(t *testing.T) {
	t.Parallel()
	entries := sample.ROCm("gfx942", "gfx1151")
	want := must(treeOf(must(archive.NewReader(t.Context(), archive.Stream(bytes.NewReader(sample.Tar(entries...))),
		archive.ReadOptions{})).All()))
	delete(want, "")
	got, err := read(t, sample.Wheels("10.1.0+abc", entries))
	if err != nil || len(want) < 50 || !maps.Equal(got, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

func TestTheSameWheelsGiveTheSameTarball(t *testing.T) {
	t.Parallel()
	entries := append(sample.ROCm("gfx1151"), sample.Entry{Name: "./lib/libLLVM.so", Data: sample.Words(1, 3<<20)})
	wheels := sample.Wheels("10.1.0", entries)
	var outputs [][]byte
	for threads, sources := range map[int][]archive.RangeSource{1: onDisk(t, wheels), 4: serve(t, wheels).sources} {
		var out bytes.Buffer
		w := must(archive.NewWriter(t.Context(), &out, archive.WriteOptions{Format: archive.FormatGzip}))
		for e, err := range must(must(Open(t.Context(), sources)).Read(t.Context(),
			archive.ReadOptions{Threads: threads})).All() {
			must(0, err)
			must(0, w.Put(e))
		}
		must(w.Commit())
		w.Close()
		outputs = append(outputs, out.Bytes())
	}
	again := must(treeOf(must(archive.NewReader(t.Context(), archive.Stream(bytes.NewReader(outputs[0])),
		archive.ReadOptions{})).All()))
	if !bytes.Equal(outputs[0], outputs[1]) || !maps.Equal(again, must(read(t, wheels))) {
		t.Error("the tarballs differ from each other, or from the tree")
	}
}

func TestDevelEntries(t *testing.T) {
	t.Parallel()
	type entries = []sample.Entry
	folder := describe(archive.Directory, 0o755, "", nil)
	for why, tt := range map[string]struct {
		devel       entries
		path, want  string
		wantFailure string
	}{
		"a link to its own path in another wheel": {
			devel: entries{{Name: "lib/librocblas.so.5", Symlink: "../../_rocm_sdk_libraries/lib/librocblas.so.5"}},
			path:  "lib/librocblas.so.5", want: describe(archive.File, 0o644, "", []byte("blas")),
		},
		"a link to another path in another wheel": {
			devel: entries{{Name: "bin/blas", Symlink: "../../_rocm_sdk_libraries/lib/librocblas.so.5"}},
			path:  "bin/blas", want: describe(archive.Symlink, 0o777, "../lib/librocblas.so.5", nil),
		},
		"a hard link": {
			devel: entries{sample.File("a", "x"), {Name: "b", HardLink: develTop + "/a"}},
			path:  "b", want: describe(archive.HardLink, 0o644, "./a", nil),
		},
		"a folder without an entry": {devel: entries{sample.File("a/b/c", "x")}, path: "a/b", want: folder},
		"a folder with two entries": {devel: entries{{Name: "a/"}, {Name: "a/"}}, path: "a", want: folder},
		"a deeper __init__.py": {
			devel: entries{sample.File("lib/__init__.py", "")}, path: "lib/__init__.py",
			want: describe(archive.File, 0o644, "", nil),
		},
		"a copy of another wheel's file": {
			devel: entries{sample.File("lib/librocblas.so.5", "blas")},
			path:  "lib/librocblas.so.5", want: describe(archive.File, 0o644, "", []byte("blas")),
		},
		"other bytes": {devel: entries{sample.File("lib/librocblas.so.5", "BLAS")},
			wantFailure: "disagree about lib/librocblas.so.5"},
		"another size": {devel: entries{sample.File("lib/librocblas.so.5", "b")},
			wantFailure: "disagree about lib/librocblas.so.5"},
		"a link in place of a file": {devel: entries{{Name: "lib/librocblas.so.5", Symlink: "x"}},
			wantFailure: "disagree"},
		"a link in place of a folder": {devel: entries{{Name: "lib", Symlink: "lib64"}},
			wantFailure: "disagree about lib"},
		"a file below a file": {devel: entries{sample.File("lib/librocblas.so.5/x", "")},
			wantFailure: "disagree about lib/librocblas.so.5"},
		"a name that leads out":      {devel: entries{sample.File("../x", "")}, wantFailure: "not known"},
		"a hard link that leads out": {devel: entries{{Name: "b", HardLink: "other/a"}}, wantFailure: "not known"},
	} {
		tree, err := read(t, withDevel(tt.devel...))
		if tt.wantFailure != "" && (!strings.Contains(fmt.Sprint(err), tt.wantFailure) ||
			!strings.Contains(fault.Hint(err), "--wheels")) {
			t.Errorf("%s: the error is %v", why, err)
		}
		if tt.wantFailure == "" && (err != nil || tree[tt.path] != tt.want) {
			t.Errorf("%s: %s is %q, not %q; %v", why, tt.path, tree[tt.path], tt.want, err)
		}
	}
}

func TestWhatOpenRefuses(t *testing.T) {
	t.Parallel()
	const core, libraries, device, devel = 0, 1, 2, 3
	add := func(wheel int, name, content string) func([]sample.Wheel) {
		return func(w []sample.Wheel) { w[wheel].Members = append(w[wheel].Members, sample.File(name, content)) }
	}
	for why, tt := range map[string]struct {
		change func([]sample.Wheel)
		want   string // "" if it is accepted
	}{
		"the same file twice": {add(device, librariesTop+"/lib/librocblas.so.5", "blas"), ""},
		"a folder entry":      {add(core, coreTop+"/lib/", ""), ""},
		"two contents": {add(device, librariesTop+"/lib/librocblas.so.5", "BLAS"),
			"disagree about lib/librocblas.so.5"},
		"a file and a folder": {add(libraries, librariesTop+"/lib/libamdhip64.so.7/x", ""),
			"disagree about lib/libamdhip64.so.7"},
		"another top folder":          {add(core, "_rocm_sdk_new/lib/a.so", ""), "it has _rocm_sdk_new/lib/a.so"},
		"a library among Python's":    {add(core, "rocm_sdk_core/a.so", ""), "it has rocm_sdk_core/a.so"},
		"a name that leads out":       {add(core, coreTop+"/../"+coreTop+"/a", ""), "not known"},
		"a second tar":                {add(devel, "rocm_sdk_devel/_more.tar", ""), "it has rocm_sdk_devel/_more.tar"},
		"devel as xz":                 {func(w []sample.Wheel) { w[devel].Members[1].Name += ".xz" }, "_devel.tar.xz"},
		"devel without its tar":       {func(w []sample.Wheel) { w[devel].Members = w[devel].Members[:1] }, "it lacks"},
		"core without its top folder": {func(w []sample.Wheel) { w[core].Members = w[core].Members[:1] }, "it lacks"},
		"libraries as a tar": {func(w []sample.Wheel) {
			w[libraries].Members = []sample.Entry{sample.File(librariesTop+"/_libs.tar", "x")}
		}, "no bin, lib or .kpack"},
		"another package": {func(w []sample.Wheel) { w[core].Package = "numpy" }, "not named"},
	} {
		wheels := sample.Wheels("10.1.0", smallTree())
		tt.change(wheels)
		_, err := Open(t.Context(), serve(t, wheels).sources)
		isRefused := err != nil && strings.Contains(err.Error(), tt.want) &&
			strings.Contains(fault.Hint(err), "--wheels")
		if tt.want == "" && err != nil || tt.want != "" && (!isRefused || errors.Is(err, archive.ErrUsage)) {
			t.Errorf("%s: the error is %v", why, err)
		}
	}
}

// largeTree has files of 300 KB, but the devel wheel has 30 of 200 KB.
func largeTree() (entries []sample.Entry) {
	for i, name := range []string{"lib/libamdhip64.so.7", "lib/libLLVM.so", "lib/librocblas.so.5",
		"lib/librocfft.so.0"} {
		entries = append(entries, sample.Entry{Name: name, Data: sample.Noise(uint64(i), 300_000)})
	}
	for i := range 30 {
		entries = append(entries, sample.Entry{Name: fmt.Sprintf("lib/static%02d.a", i),
			Data: sample.Noise(uint64(10+i), 200_000)})
	}
	return sample.WithDirectories("./", entries)
}

func TestFilesAreReusedByTheirRecord(t *testing.T) {
	t.Parallel()
	installed := map[archive.Checksums]bool{}
	for _, e := range largeTree() {
		installed[archive.Checksums{CRC32: crc32.ChecksumIEEE(e.Data),
			SHA256: sha256.Sum256(e.Data)}] = !strings.Contains(e.Name, "fft")
	}
	has := func(info archive.Info) bool { return info.Checksums != nil && installed[*info.Checksums] }
	for why, tt := range map[string]struct {
		coreRecord  []byte
		wantFetched int64
	}{"the right RECORD": {nil, 1}, "a malformed one": {[]byte("\"\x00,,sha256=\n"), 3}} {
		wheels := sample.Wheels("10.1.0", largeTree())[:2]
		wheels[0].Record = tt.coreRecord
		s := serve(t, wheels)
		r := must(must(Open(t.Context(), s.sources)).Read(t.Context(), archive.ReadOptions{Has: has}))
		before, omitted := r.Summary(), slices.Collect(r.Omitted())
		for e, err := range r.All() {
			if must(0, err); e.IsOmitted() && !has(e.Renamed("other", "").Info) {
				t.Errorf("%s: %s has lost its checksums", why, e.Name)
			}
		}
		after := r.Summary()
		if before.ToRead/300_000 != tt.wantFetched || len(omitted) != int(4-tt.wantFetched) || !before.IsListed {
			t.Errorf("%s: %+v, with %d omitted", why, before, len(omitted))
		}
		if after.BytesRead != before.BytesRead+before.ToRead || s.sent.Load()-after.BytesRead > 10 ||
			after.Arrived < after.BytesRead || after.Resumable != before.ToRead || !after.CanResume {
			t.Errorf("%s: %+v, and %d bytes were sent", why, after, s.sent.Load())
		}
	}
}

func TestRequestsWithoutHas(t *testing.T) {
	t.Parallel()
	s := serve(t, sample.Wheels("10.1.0", largeTree())[:2])
	must(treeOf(must(must(Open(t.Context(), s.sources)).Read(t.Context(), archive.ReadOptions{})).All()))
	if got := s.requests.Load(); got != 2*3 {
		t.Errorf("%d requests, where each wheel needs one for its size, its directory and its files", got)
	}
}

func TestDevelIsIndexedResumedAndReused(t *testing.T) {
	t.Parallel()
	wheels := sample.Wheels("10.1.0", largeTree())
	want := must(read(t, wheels))
	var log bytes.Buffer
	var totals []int64
	start := func(index *archive.Index, has func(archive.Info) bool) (*archive.Reader, *server) {
		s := serve(t, wheels)
		set := must(Open(t.Context(), s.sources))
		if index != nil {
			must(0, index.Prove(t.Context(), set.Devel()))
		}
		log.Reset()
		totals = nil
		return must(set.Read(t.Context(), archive.ReadOptions{
			Index: index, IndexLog: &log, Has: has, OnProgress: func(p archive.Progress) {
				totals = append(totals, p.Total)
			},
		})), s
	}

	stopped, _ := start(nil, nil)
	for e, err := range stopped.All() {
		if must(0, err); path.Base(e.Name) == "static25.a" {
			break
		}
	}
	first := stopped.Summary()
	if first.IsListed || first.ToRead < 7.2e6 || first.Resumable < 3e6 ||
		!slices.Equal(slices.Compact(totals), []int64{first.ToRead}) {
		t.Errorf("the stopped run has %+v, and the totals %v", first, totals)
	}

	isIndexed := func(info archive.Info) bool { return info.ContentHash != archive.ContentHash{} }
	resumed, s := start(must(archive.ParseIndex(slices.Clone(log.Bytes()))), isIndexed)
	omitted := slices.Collect(resumed.Omitted())
	tree := must(treeOf(resumed.All()))
	if len(tree) != len(want) || len(omitted) < 10 || tree[archive.Clean(omitted[0].Name)] != "omitted" ||
		resumed.Summary().IsListed || s.develSent.Load() > 4e6 {
		t.Errorf("the resumed run has %d entries, omits %d, and fetches %d bytes", len(tree), len(omitted),
			s.develSent.Load())
	}

	complete := resumed.Summary().Index
	repair, s := start(complete, func(info archive.Info) bool {
		return isIndexed(info) && path.Base(info.Name) != "static07.a"
	})
	tree = must(treeOf(repair.All()))
	if uncounted := s.sent.Load() - repair.Summary().BytesRead; uncounted > 10 {
		t.Errorf("%d bytes were sent, but not counted", uncounted)
	}
	if tree["lib/static07.a"] != want["lib/static07.a"] || !repair.Summary().IsListed || s.develSent.Load() > 1e6 {
		t.Errorf("the repair has %+v, and fetches %d bytes", repair.Summary(), s.develSent.Load())
	}

	changed := largeTree()
	changed[len(changed)-1].Data[0]++
	other := must(Open(t.Context(), serve(t, sample.Wheels("10.1.0", changed)).sources))
	if err := complete.Prove(t.Context(), other.Devel()); !errors.Is(err, archive.ErrIndexMismatch) {
		t.Errorf("the proof for another devel gives %v", err)
	}
}

func TestRereadFindsMembersAndDevelsFiles(t *testing.T) {
	t.Parallel()
	wheels := sample.Wheels("10.1.0", smallTree())
	want := must(read(t, wheels))
	maps.DeleteFunc(want, func(name, _ string) bool { return name != "lib/librocblas.so.5" && path.Ext(name) != ".h" })
	for _, log := range []io.Writer{nil, io.Discard} {
		var offsets []int64
		r := must(must(Open(t.Context(), serve(t, wheels).sources)).Read(t.Context(), archive.ReadOptions{
			IndexLog: log,
			Want: func(info archive.Info) (bool, error) {
				if want[archive.Clean(info.Name)] != "" {
					offsets = append(offsets, info.Offset)
				}
				return false, nil
			},
		}))
		none, firstErr := treeOf(r.All())
		got, err := treeOf(r.Reread(offsets))
		if cmp.Or(firstErr, err) != nil || len(none) > 0 || len(got) != 2 || !maps.Equal(got, want) ||
			r.RereadSize(offsets) == 0 {
			t.Errorf("got %v, %v, and then %v, %v", none, firstErr, got, err)
		}
	}
}

func TestDamageInAnyWheelIsFoundAndNamed(t *testing.T) {
	t.Parallel()
	wheels := sample.Wheels("10.1.0", largeTree())
	for damaged, wheel := range wheels {
		sources := onDisk(t, wheels)
		packed := wheel.Pack()
		packed[len(packed)/2] ^= 1
		must(0, os.WriteFile(sources[damaged].Name(), packed, 0o644))
		_, err := treeOf(must(must(Open(t.Context(), sources)).Read(t.Context(), archive.ReadOptions{})).All())
		if !errors.Is(err, archive.ErrDamaged) || strings.Count(err.Error(), wheel.FileName()) != 1 ||
			fault.Hint(err) == "" {
			t.Errorf("%s: %v", wheel.Package, err)
		}
	}
}

func TestAServerWithoutRangesIsRefused(t *testing.T) {
	t.Parallel()
	core := sample.Wheels("10.1.0", smallTree())[0]
	server := origin.Start(origin.Config{Content: core.Pack(), IgnoreRange: true})
	defer server.Close()
	sources := must(archive.OpenURLs([]string{server.URL + "/" + core.FileName()}, archive.URLOptions{}))
	defer sources[0].Close()
	if _, err := Open(t.Context(), sources); !strings.Contains(fmt.Sprint(err), "byte ranges") ||
		!strings.Contains(fault.Hint(err), "--wheels") {
		t.Errorf("the error is %v", err)
	}
}

func TestAWheelIsRequestedBeforeTheOneBeforeItHasAnswered(t *testing.T) {
	t.Parallel()
	wheels := sample.Wheels("10.1.0", smallTree())[:2]
	var isOpen, hasOverlapped atomic.Bool
	var addresses []string
	secondIsAsked, tell := context.WithCancel(t.Context())
	defer tell()
	for i, w := range wheels {
		server := origin.Start(origin.Config{Content: w.Pack(), Fault: func(int, *http.Request) origin.Fault {
			if isOpen.Load() && i == 1 {
				tell()
			} else if isOpen.Load() {
				select {
				case <-secondIsAsked.Done():
					hasOverlapped.Store(true)
				case <-time.After(20 * time.Second):
				}
			}
			return origin.Fault{}
		}})
		defer server.Close()
		addresses = append(addresses, server.URL+"/"+w.FileName())
	}
	sources := must(archive.OpenURLs(addresses, archive.URLOptions{}))
	defer sources[0].Close()
	r := must(must(Open(t.Context(), sources)).Read(t.Context(), archive.ReadOptions{}))
	isOpen.Store(true)
	if must(treeOf(r.All())); !hasOverlapped.Load() {
		t.Error("the second wheel was asked only after the first had answered")
	}
}
