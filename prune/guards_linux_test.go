package prune_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// Each test here fails if one guard of reuse is taken out.

// upgradable installs a tarball, and returns a function that upgrades to another by its index.
func upgradable(t *testing.T, first, second []byte) (dir string, upgrade func(stage.Hooks) (prune.Report, error)) {
	m, shelf := startMirror(t), t.TempDir()+"/"
	dir = filepath.Join(t.TempDir(), "rocm")
	m.publish("10.1.0", first)
	m.publish("10.2.0", second)
	stock(t, m, "10.2.0", shelf)
	mustRun(t, nil, m.options("10.1.0", dir))
	return dir, func(hooks stage.Hooks) (prune.Report, error) {
		opts := m.options("10.2.0", dir)
		opts.Index, hooks.SkipsFlush = shelf, true
		return prune.Run(t.Context(), prune.WithHooks(opts, hooks))
	}
}

func statOf(t *testing.T, path ...string) os.FileInfo {
	t.Helper()
	info, err := os.Lstat(filepath.Join(path...))
	check(t, err)
	return info
}

func TestAFileWithOtherHardLinksIsNotChangedInPlace(t *testing.T) {
	t.Parallel()
	withMode := func(mode int64) []byte {
		return sample.Gzip(withKernel(sample.Entry{Name: "lib/linked", Data: []byte("1"), Mode: mode}, sample.Entry{Name: "lib/alone", Data: []byte("2"), Mode: mode}))
	}
	dir, upgrade := upgradable(t, withMode(0o644), withMode(0o755))
	check(t, os.Link(filepath.Join(dir, "lib/linked"), dir+".backup"))
	alone := statOf(t, dir, "lib/alone")
	_, err := upgrade(stage.Hooks{})
	check(t, err)
	if backup, installed := statOf(t, dir+".backup").Mode(), statOf(t, dir, "lib/linked").Mode(); backup != 0o644 || installed != 0o755 {
		t.Errorf("the user's link has the mode %v, and the installed file %v", backup, installed)
	}
	if now := statOf(t, dir, "lib/alone"); !os.SameFile(alone, now) || now.Mode() != 0o755 {
		t.Errorf("a file with one name was copied, or has the mode %v", now.Mode())
	}
}

func TestASetuidOrSetgidBitIsRepaired(t *testing.T) {
	t.Parallel()
	dir, _ := upgradable(t, smallRelease("lib/a=1"), smallRelease("lib/a=2"))
	want := statOf(t, dir, "lib/a").Mode()
	for _, bit := range []os.FileMode{os.ModeSetuid, os.ModeSetgid} {
		check(t, os.Chmod(filepath.Join(dir, "lib/a"), want|bit))
		if upgrade(t, dir, nil); statOf(t, dir, "lib/a").Mode() != want {
			t.Errorf("%v has stayed", bit)
		}
	}
}

func TestASpareWithOtherHardLinksIsCopied(t *testing.T) {
	t.Parallel()
	m, parent := startMirror(t), t.TempDir()
	m.publish("10.1.0", smallRelease("lib/linked=1 lib/alone=2"))
	opts := m.options("10.1.0", filepath.Join(parent, "rocm"))
	opts.KeepStopped = true
	stopAtTheCommit(t, opts)
	staged := filepath.Join(parent, ".rocm.rocm-prune/stage/lib")
	check(t, os.Link(filepath.Join(staged, "linked"), filepath.Join(parent, "backup")))
	alone := statOf(t, staged, "alone")
	mustRun(t, nil, opts)
	if os.SameFile(statOf(t, parent, "backup"), statOf(t, opts.Directory, "lib/linked")) {
		t.Error("the install shares a file with the user's link")
	}
	if !os.SameFile(alone, statOf(t, opts.Directory, "lib/alone")) {
		t.Error("a spare with one name was copied")
	}
}

func TestAUsersLinkedFolderIsNotFollowed(t *testing.T) {
	t.Parallel()
	dir, upgrade := upgradable(t, smallRelease("share/kept=1 share/gone=2 lib/a=3"), smallRelease("lib/a=3 lib/moved=1"))
	check(t, errors.Join(os.Rename(filepath.Join(dir, "share"), dir+".mine"), os.Symlink(dir+".mine", filepath.Join(dir, "share"))))
	before := snapshot(t, dir+".mine")
	report, err := upgrade(stage.Hooks{})
	check(t, err)
	sameTree(t, snapshot(t, dir+".mine"), before)
	if want := int64(len("gfx1151") + len("3")); report.ReusedBytes != want {
		t.Errorf("%d bytes were reused, want %d", report.ReusedBytes, want)
	}
}

func TestAReusedContentReplacesTheOldOneOfItsName(t *testing.T) {
	t.Parallel()
	dir, upgrade := upgradable(t, smallRelease("lib/a=1 lib/b=2"), smallRelease("lib/a=2 lib/b=1"))
	report, err := upgrade(stage.Hooks{})
	check(t, err)
	if got := snapshot(t, dir); got["lib/a"] != "=2" || got["lib/b"] != "=1" || report.ReusedBytes != report.Kept.Bytes {
		t.Errorf("got %v, with %d bytes reused", got, report.ReusedBytes)
	}
}

func TestAnEditDuringTheFlushIsSeen(t *testing.T) {
	t.Parallel()
	for name, isReused := range map[string]bool{"lib/stays": true, "lib/changes": false} {
		dir, upgrade := upgradable(t, smallRelease("lib/stays=1 lib/changes=2"), smallRelease("lib/stays=1 lib/changes=3"))
		edit := sync.OnceValue(func() error { return os.WriteFile(filepath.Join(dir, name), []byte("x"), 0) })
		_, err := upgrade(stage.Hooks{BeforeChange: edit})
		if isReused {
			wantError(t, err, "changed during the run")
		} else if got := snapshot(t, dir); err != nil || got[name] != "=3" || got[".rocm-prune/saved/1/"+name] != "=x" {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestTheListingsDigestIsComparedWithTheIndexes(t *testing.T) {
	t.Parallel()
	m, shelf := startMirror(t), t.TempDir()+"/"
	m.publish("10.1.0", smallRelease("lib/a=1"))
	stock(t, m, "10.1.0", shelf)
	m.files.Store(tarballName("multiarch", "10.1.0")+".sha256", []byte(strings.Repeat("0", 64)))
	opts := m.options("10.1.0", t.TempDir())
	opts.Index = shelf
	_, _, err := run(nil, opts)
	wantError(t, err, "SHA-256")
}

func TestAnIndexIsRefusedByItsStart(t *testing.T) {
	t.Parallel()
	tarball := origin.Start(origin.Config{Content: smallRelease("lib/a=1")})
	defer tarball.Close()
	for start, warning := range map[string]string{"<html>": "cannot use", string(load(t, "../testdata/formats/index-v2.bin")): "of another tarball"} {
		const size = 200 << 20
		var sent atomic.Int64
		shelf := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(size))
			w.Header().Set("Content-Type", "application/octet-stream")
			for block := append([]byte(start), make([]byte, 1<<20)...)[:1<<20]; sent.Load() < size; sent.Add(1 << 20) {
				if _, err := w.Write(block); err != nil {
					return
				}
			}
		}))
		_, report := mustRun(t, nil, prune.Options{Source: tarball.URL + "/a.tar.gz", Index: shelf.URL + "/a.index"})
		shelf.Close()
		if !hasWarning(report, warning) || sent.Load() > size/4 {
			t.Errorf("%d bytes were sent, with the warnings %q", sent.Load(), report.Warnings)
		}
	}
}

func TestAnInstallKeepsNoIndexOfFormat1(t *testing.T) {
	t.Parallel()
	m, dir, old := startMirror(t), t.TempDir(), load(t, "../testdata/formats/index-v1.bin")
	m.publish("10.1.0", load(t, demoTarball))
	opts := m.options("10.1.0", dir)
	opts.Targets, opts.Index = []string{"gfx1030"}, save(t, old)
	ownIndexes := func() []string {
		paths, err := filepath.Glob(filepath.Join(dir, ".rocm-prune/indexes/*"))
		check(t, err)
		return paths
	}
	if _, report := mustRun(t, nil, opts); !report.Indexed || len(ownIndexes()) > 0 {
		t.Fatalf("indexed: %v; the install keeps %v", report.Indexed, ownIndexes())
	}
	opts.Targets, opts.Index = []string{"gfx90a"}, ""
	mustRun(t, nil, opts)
	check(t, os.WriteFile(ownIndexes()[0], old, 0o644)) // as an earlier release may have left it
	opts.Targets = []string{"gfx1201"}
	if _, report := mustRun(t, nil, opts); report.Indexed || bytes.Equal(load(t, ownIndexes()[0]), old) {
		t.Error("the index of format 1 was used or kept")
	}
}

// Without compression, two tarballs can have the same size and the same bytes where a download stopped.
func TestAResumeOnAnotherTarballIsCaughtByItsChecksum(t *testing.T) {
	t.Parallel()
	release := func(first string) []byte {
		return sample.StoredGzip(withKernel(sample.File("lib/first", first), sample.Entry{Name: "lib/a", Data: sample.Noise(1, 3<<20)}, sample.Entry{Name: "lib/b", Data: sample.Noise(2, 3<<20)}))
	}
	var isSwapped atomic.Bool
	swapped := release("new")
	server := origin.Start(origin.Config{Content: release("old"), Fault: func(int, *http.Request) origin.Fault {
		if isSwapped.Load() {
			return origin.Fault{Content: swapped, ETag: `"other"`}
		}
		return origin.Fault{Mishap: origin.Short, After: 5 << 20}
	}})
	defer server.Close()
	var notes string
	opts := prune.Options{Source: server.URL, Targets: []string{"gfx1151"}, Directory: t.TempDir(), KeepStopped: true, Retries: -1, Connections: 1}
	opts.OnMessage = func(m prune.Message) { notes += m.Text + "\n" }
	ctx := t.Context()
	opts = prune.WithHooks(opts, stage.Hooks{KeepsAnySize: true, SkipsFlush: true})
	if _, err := prune.Run(ctx, opts); err == nil {
		t.Fatal("the first run was not stopped")
	}
	isSwapped.Store(true)
	_, err := prune.Run(ctx, opts)
	check(t, err)
	if got := snapshot(t, opts.Directory)["lib/first"]; got != "=new" || !strings.Contains(notes, "starting again without the stopped download") {
		t.Errorf("lib/first is %s, after:\n%s", got, notes)
	}
}

func TestAStrayRefusalDuringTheProofDoesNotCostTheIndex(t *testing.T) {
	t.Parallel()
	tarball := sample.StoredGzip(withKernel(sample.Entry{Name: "lib/a", Data: sample.Noise(1, 1<<20)}))
	var refusesLandmark atomic.Bool
	var refusals atomic.Int64
	server := origin.Start(origin.Config{Content: tarball, Fault: func(_ int, r *http.Request) origin.Fault {
		isLandmark := r.Header.Get("Range") == fmt.Sprintf("bytes=%d-%d", len(tarball)-8, len(tarball)-1)
		if isLandmark && refusesLandmark.Load() {
			refusals.Add(1)
			return origin.Fault{Status: http.StatusForbidden}
		}
		if refusals.Load() > 0 { // it ends with the first request for something else
			refusesLandmark.Store(false)
		}
		return origin.Fault{}
	}})
	defer server.Close()
	opts := prune.Options{Source: server.URL + "/a.tar.gz", Targets: []string{"gfx1151"}, Directory: t.TempDir(), Retries: -1}
	mustRun(t, nil, opts)
	refusesLandmark.Store(true)
	if _, report := mustRun(t, nil, opts); !report.Indexed || refusals.Load() == 0 {
		t.Errorf("indexed: %v, after %d refusals", report.Indexed, refusals.Load())
	}
}

func TestADamagedMemberCostsNoOtherFile(t *testing.T) {
	t.Parallel()
	intact, spoiled := sample.Noise(1, 2<<20), sample.Noise(2, 100_000)
	files := sample.PackageIndex(sample.Wheels("10.1.0", []sample.Entry{
		{Name: "lib/libamdhip64.so.7", Data: intact}, {Name: "lib/librocblas.so.5", Data: spoiled},
		sample.Kernel("gfx1151"),
	})...)
	var isMended atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, isThere := files[r.URL.Path]
		if !isThere {
			http.NotFound(w, r)
			return
		}
		if !isMended.Load() { // noise is stored as it is
			content = bytes.Replace(content, spoiled[1000:1008], []byte("spoiled!"), 1)
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%v"`, isMended.Load()))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	defer server.Close()
	opts := prune.WithHooks(prune.Options{
		Source: "stable", Wheels: true, Mirror: server.URL + "/", Targets: []string{"gfx1151"}, Profile: "runtime",
		Directory: t.TempDir(), KeepStopped: true,
	}, stage.Hooks{KeepsAnySize: true, SkipsFlush: true})

	_, err := prune.Run(t.Context(), opts)
	wantError(t, err, "librocblas.so.5")
	isMended.Store(true)
	if _, report := mustRun(t, nil, opts); report.InputBytes >= int64(len(intact)) {
		t.Errorf("%d bytes were fetched again", report.InputBytes)
	}
	if got, _ := os.ReadFile(filepath.Join(opts.Directory, "lib/librocblas.so.5")); !bytes.Equal(got, spoiled) {
		t.Error("the damaged file was reused")
	}
}
