package prune_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// The test of random lives guards the five rules of docs/guarantees.md. A seed gives a few small
// releases, and a history of runs with trouble between and during them. A failure prints the seed,
// and the shortest history that still fails.

func TestRandomLives(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	rapid.Check(t, func(t *rapid.T) { live(t, seen) })
	for _, event := range []string{"a reused file", "a kept download", "a saved file", "an inherited option",
		"a file reused by wheels"} {
		if seen[event] == 0 && !testing.Short() {
			t.Errorf("no life has had %s: %v", event, seen)
		}
	}
}

func FuzzLives(f *testing.F) {
	f.Fuzz(rapid.MakeFuzz(func(t *rapid.T) { live(t, map[string]int{}) }))
}

// movingName is that of a URL whose content is swapped.
const movingName = "moving.tar.gz"

// A life is one install directory, and all that happens to it.
type life struct {
	*rapid.T
	seen     map[string]int
	home     string // has the install, its workspace and the user's other files
	scratch  string // has the shelf and the fresh installs
	server   *lifeServer
	releases map[string]lifeRelease  // by version
	wheels   map[string]wheelRelease // by version
	moving   lifeRelease

	wasSwapped bool // the content behind a name has changed
	isSpoiled  bool // a stopped download may be of a swapped tarball, or have a damaged index

	opts   prune.Options
	user   user
	models map[string]model
}

// A model is what a fresh install gives and costs.
type model struct {
	tree    map[string]string
	fetched int64
}

func live(t *rapid.T, seen map[string]int) {
	base, err := os.MkdirTemp("", "life")
	check(t, err)
	defer os.RemoveAll(base)
	l := &life{
		T: t, seen: seen, home: filepath.Join(base, "home"), scratch: filepath.Join(base, "scratch"),
		server: &lifeServer{files: map[string][]byte{}}, releases: map[string]lifeRelease{},
		wheels: map[string]wheelRelease{}, models: map[string]model{},
	}
	check(t, errors.Join(os.Mkdir(l.home, 0o755), os.Mkdir(l.scratch, 0o755)))
	for _, version := range []string{"10.0.0", "10.1.0"} {
		l.releases[version] = drawRelease(t)
		l.server.files[tarballName("multiarch", version)] = l.releases[version].tarball
		l.wheels[version] = drawWheels(t, version, l.releases[version].tree)
		l.server.publishWheels(l.wheels[version].files)
	}
	l.moving = l.releases["10.0.0"]
	l.server.files[movingName] = l.moving.tarball
	l.server.quirk = rapid.SampledFrom([]string{"", "", "", "", "a changing ETag", "one ETag for all", "no ETag", "no ranges"}).Draw(t, "the server has")
	l.server.Server = httptest.NewServer(l.server)
	defer l.server.Close()

	l.opts = prune.Options{Directory: filepath.Join(l.home, "rocm"), Targets: []string{"gfx1151"}, KeepStopped: true, Retries: -1}
	l.user = user{home: l.home, dir: l.opts.Directory, written: map[string]bool{}}
	l.chooseSource()
	for range rapid.IntRange(2, 6).Draw(t, "steps") {
		l.step()
		for range rapid.IntRange(1, 2).Draw(t, "changes") {
			l.change()
		}
	}
}

func (l *life) chooseSource() {
	o := &l.opts
	o.Source, o.Mirror, o.Platform = rapid.SampledFrom([]string{"10.0.0", "10.1.0", movingName}).Draw(l.T, "source"), l.server.URL, "linux"
	if o.Source == movingName {
		o.Source, o.Mirror, o.Platform = l.server.URL+"/"+movingName, "", ""
	}
	o.Wheels = rapid.Bool().Draw(l.T, "wheels") && o.Mirror != "" && l.server.quirk != "no ranges"
	if o.Wheels {
		o.Index, o.Seek = "", false
	}
}

// release returns the one that the options name.
func (l *life) release() lifeRelease {
	if l.opts.Mirror == "" {
		return l.moving
	}
	return l.releases[l.opts.Source]
}

// change is what happens between two runs.
func (l *life) change() {
	o := &l.opts
	switch rapid.SampledFrom([]string{"source", "targets", "user", "targets", "options", "shelf", "seek", "swap", "user", "damage"}).Draw(l.T, "change") {
	case "source":
		l.chooseSource()
	case "targets":
		o.Targets = rapid.SliceOfN(rapid.SampledFrom(lifeTargets()), 1, 2).Draw(l.T, "targets")
	case "options":
		o.Only = []string{rapid.SampledFrom([]string{"all", "blas"}).Draw(l.T, "only")}
		o.Prefix = rapid.SampledFrom([]string{"", "", "opt"}).Draw(l.T, "prefix")
		o.Drop = rapid.SliceOfN(rapid.SampledFrom(lifeNames()), 0, 1).Draw(l.T, "drop")
	case "shelf":
		if o.Wheels {
			return
		}
		o.Index = filepath.Join(l.scratch, "shelf") + "/"
		stocking := *o
		stocking.DryRun, stocking.Seek = true, false
		mustRun(l, nil, stocking)
	case "seek":
		o.Seek = !o.Seek && !o.Wheels
	case "swap":
		switch {
		case l.server.quirk == "one ETag for all": // which would be a lie about one URL
		case o.Wheels:
			l.swapWheels()
		default:
			l.isSpoiled, l.wasSwapped = true, true
			l.moving.tarball, l.moving.twin = l.moving.twin, l.moving.tarball
			l.server.set(func() { l.server.files[movingName] = l.moving.tarball })
		}
	case "user":
		l.user.draw(l.T)()
	case "damage":
		l.damageOwnFile()
		l.isSpoiled = true
	}
}

// damageOwnFile damages an index, or a file of a stopped download.
func (l *life) damageOwnFile() {
	var own []string
	walk(l, filepath.Dir(l.home), func(path string, info fs.FileInfo) {
		isOwn := strings.HasSuffix(path, "index") || strings.Contains(path, "/stage/") || strings.Contains(path, "/spare/")
		if isOwn && info.Mode().IsRegular() && info.Size() > 1000 && !statusOrZero(l.opts.Directory).isMovingIn() {
			own = append(own, path)
		}
	})
	if choice := rapid.IntRange(0, 30).Draw(l.T, "own file"); len(own) > 0 {
		damage(l, own[choice%len(own)])
	}
}

// step makes a run that meets some trouble. If that fails, it may make the same run again.
func (l *life) step() {
	want, before := l.model(), statusOrZero(l.opts.Directory)
	trouble := l.drawTrouble()
	result := l.run(trouble)
	l.checkUsersFiles()
	if result.discards && before.Stopped.Source == result.report.Source && l.canResume() && !l.isSpoiled {
		l.Fatalf("it has discarded a download that it could have resumed")
	}
	l.isSpoiled = l.isSpoiled && result.err != nil || l.isSpoiled && result.report.UpToDate
	if result.err == nil {
		l.checkSuccess(result, want, trouble.kind == "none")
		return
	}
	if trouble.kind == "none" && !isRefusalOfUsersFile(result.err) {
		l.Fatalf("a run with no trouble has failed, which a fresh one does not: %v", result.err)
	}
	after := statusOrZero(l.opts.Directory)
	if before.Stopped != nil && after.Stopped == nil && !after.Interrupted && !result.discards && result.err != errKilled {
		l.Fatalf("a failed run has deleted the stopped download in silence: %v", result.err)
	}
	if after.Stopped != nil {
		l.seen["a kept download"]++
	}
	if !rapid.Bool().Draw(l.T, "again") {
		return
	}
	l.user.clearTheWay(l)
	want = l.model()
	again := l.run(runTrouble{kind: "none"})
	l.checkUsersFiles()
	check(l, again.err)
	l.checkSuccess(again, want, true)
	// A dropped file that a hard link needs is fetched last, and so may be missing still.
	const rescues = 2 * (blobSize + 2*65536)
	isExcused := slices.Contains([]string{"a full disk", "a user", "a swap"}, trouble.kind) || !l.canResume()
	if result.report.ChecksumVerified && !isExcused &&
		(again.report.Cost == nil && !again.report.UpToDate || again.report.InputBytes > rescues) {
		l.Fatalf("all had been fetched, and the next run read %d bytes", again.report.InputBytes)
	}
}

// canResume reports whether the next run can prove that the tarball is the one of its index.
func (l *life) canResume() bool {
	quirk := l.server.quirk
	if l.opts.Wheels {
		return l.wheels[l.opts.Source].hasRightRecord
	}
	return !l.opts.Seek && (quirk == "" || quirk == "one ETag for all" || quirk != "no ranges" && l.release().hasOneMember)
}

func isRefusalOfUsersFile(err error) bool {
	return strings.Contains(err.Error(), "is in the way") || errors.Is(err, prune.ErrNotEmpty)
}

// model makes a fresh install with the present options, or returns the one that was made before.
func (l *life) model() model {
	fresh := l.opts
	fresh.Index, fresh.Seek, fresh.Directory = "", false, ""
	key := fmt.Sprintf("%v %p %p", fresh, l.release().tarball, l.wheels[fresh.Source].files)
	if m, ok := l.models[key]; ok {
		return m
	}
	fresh.Directory = filepath.Join(l.scratch, fmt.Sprint("fresh", len(l.models)))
	l.server.sent.Store(0)
	_, _, err := run(nil, fresh)
	fetched := l.server.sent.Load()
	if fresh.Wheels {
		check(l, err)
	} else if err != nil { // as when a hard link needs a second reading, and the ETag has changed
		fetched = 1 << 40
		fresh.Source, fresh.Mirror, fresh.Platform = filepath.Join(l.scratch, "tarball"), "", ""
		check(l, os.WriteFile(fresh.Source, l.release().tarball, 0o644))
		mustRun(l, nil, fresh)
	}
	l.models[key] = model{describeTree(l, fresh.Directory), fetched}
	return l.models[key]
}

// A runResult is what one run has done and said.
type runResult struct {
	report    prune.Report
	err       error
	fetched   int64
	discards  bool // it has said that it gives up a stopped download
	restarts  bool // it has said that it starts again without a stopped download
	disturbed bool // the user has changed the install meanwhile
}

func (l *life) run(trouble runTrouble) (result runResult) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	opts, hooks := l.opts, stage.Hooks{SkipsFlush: true, KeepsAnySize: true}
	opts.OnMessage = func(m prune.Message) {
		l.Logf("%s", m.Text)
		result.discards = result.discards || strings.HasPrefix(m.Text, "discarding the stopped download")
		result.restarts = result.restarts || strings.HasSuffix(m.Text, "starting again without the stopped download")
	}
	opts.OnProgress = func(p prune.Progress) {
		if p.Total == 0 || p.Total > 0 && p.Done > p.Total {
			l.Errorf("the progress is %+v", p)
		}
	}
	l.server.sent.Store(0)
	l.server.requests.Store(0)
	call := l.drawCall()
	end := l.cause(trouble, &opts, &hooks, cancel, &result)
	result.report, result.err = l.ask(ctx, call, prune.WithHooks(opts, hooks))
	result.fetched = l.server.sent.Load()
	end()
	l.Logf("the run with %s gives %v, and has fetched %d bytes", trouble.kind, result.err, result.fetched)
	return result
}

// checkSuccess requires the tree of a fresh install, for no more than its cost.
func (l *life) checkSuccess(result runResult, want model, wasCalm bool) {
	if result.report.ReusedBytes > 0 {
		l.seen["a reused file"]++
	}
	if result.report.ReusedBytes > 0 && l.opts.Wheels {
		l.seen["a file reused by wheels"]++
	}
	if _, err := os.Stat(filepath.Join(l.opts.Directory, ".rocm-prune/saved")); err == nil {
		l.seen["a saved file"]++
	}
	if result.disturbed {
		return // the next run must put that right
	}
	if l.opts.Wheels && l.wasSwapped && result.report.UpToDate {
		return // a release that is installed is not fetched again
	}
	got := describeTree(l, l.opts.Directory)
	for name, description := range got { // an edit reaches all hard links of a file
		if strings.Contains(description, "=the user's") {
			l.user.touched = append(l.user.touched, name)
		}
	}
	maps.DeleteFunc(got, func(name, _ string) bool { return want.tree[name] == "" && l.user.hasTouched(name) })
	sameTree(l, got, want.tree)

	// Recognising a tarball takes at most two cells, for each index that is tried.
	const recognising = 3 * 2 * 65536
	if l.opts.Wheels {
		want.fetched *= 2 // the directories are read again if the install's index is of another devel wheel
	}
	if l.wasSwapped && result.restarts {
		return // the twin looks alike where the download stopped, so only gzip's checksum could tell it apart
	}
	if wasCalm && !l.opts.Seek && result.fetched > want.fetched+recognising {
		l.Fatalf("it has fetched %d bytes, and a fresh install %d", result.fetched, want.fetched)
	}
	if cost := result.report.Cost; cost != nil && wasCalm && !l.opts.Wheels && cost.Fetch != result.report.InputBytes {
		l.Fatalf("it was to cost %+v, and has read %d bytes", cost, result.report.InputBytes)
	}
	if status := statusOrZero(l.opts.Directory); status.Interrupted || status.Stopped != nil && !result.report.UpToDate {
		l.Fatalf("the status is %+v", status)
	}
}

// checkUsersFiles requires that all which the user has written is still somewhere.
func (l *life) checkUsersFiles() {
	missing := maps.Clone(l.user.written)
	walk(l, l.home, func(path string, info fs.FileInfo) {
		if info.Mode().IsRegular() && info.Size() < 100 {
			delete(missing, string(load(l, path)))
		}
	})
	if len(missing) > 0 {
		l.Fatalf("these are lost: %q", slices.Sorted(maps.Keys(missing)))
	}
	for path, want := range l.user.backups {
		if got := describeFile(l, path); got != want {
			l.Fatalf("the user's hard link %s was %s, and is now %s", path, want, got)
		}
	}
}

type lifeStatus struct{ prune.Installation }

func statusOrZero(dir string) lifeStatus {
	status, _ := prune.Status(dir)
	return lifeStatus{status}
}

func (s lifeStatus) isMovingIn() bool { return s.Interrupted && s.Stopped == nil }

func walk(t failer, root string, visit func(string, fs.FileInfo)) {
	t.Helper()
	check(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

func describeFile(t failer, path string) string {
	info, err := os.Lstat(path)
	check(t, err)
	content := load(t, path)
	return fmt.Sprintf("%o %d %d %q", info.Mode(), info.ModTime().Unix(), len(content), content[:min(len(content), 8)])
}

// describeTree gives each path's content, mode, time and other names.
func describeTree(t failer, dir string) map[string]string {
	found, firstNames := snapshot(t, dir), map[uint64]string{}
	maps.DeleteFunc(found, func(name, _ string) bool { return strings.HasPrefix(name, ".rocm-prune") })
	for _, name := range slices.Sorted(maps.Keys(found)) {
		info, err := os.Lstat(filepath.Join(dir, name))
		check(t, err)
		if stat := info.Sys().(*syscall.Stat_t); info.Mode().IsRegular() {
			if firstNames[stat.Ino] == "" {
				firstNames[stat.Ino] = name
			}
			found[name] = fmt.Sprintf("%o %d %d %s %s", info.Mode(), info.ModTime().Unix()%100_000, stat.Nlink, firstNames[stat.Ino], found[name])
		}
	}
	return found
}
