package main

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// A stoppable serves a tarball up to some offset, and no further until it is told to.
type stoppable struct {
	*origin.Server
	limit   atomic.Int64
	breaks  atomic.Bool // at the limit, instead of stalling
	reached atomic.Int64
}

func startStoppable(t *testing.T, tarball []byte) *stoppable {
	s := new(stoppable)
	s.Server = origin.Start(origin.Config{Content: tarball, Fault: func(_ int, r *http.Request) origin.Fault {
		var start, last int64
		if n, _ := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &start, &last); n == 2 && (last < s.limit.Load() || last-start < 64) {
			return origin.Fault{}
		}
		fault := origin.Fault{Mishap: origin.Stall, After: max(0, s.limit.Load()-start), OnMishap: func() { s.reached.Add(1) }}
		if s.breaks.Load() {
			fault.Mishap = origin.Short
		}
		return fault
	}})
	t.Cleanup(s.Close)
	return s
}

// stopAt runs a command until the server has sent up to an offset. It then sends a signal,
// or with none, breaks the connection.
func (s *stoppable) stopAt(t *testing.T, dir, script string, offset int64, signal syscall.Signal) {
	t.Helper()
	s.limit.Store(offset)
	s.breaks.Store(signal == 0)
	s.reached.Store(0)
	command := exec.Command("bash", "-c", "exec "+script)
	command.Dir = dir
	must(t, command.Start())
	if signal != 0 {
		s.waitUntilStalled(t, command.Process.Pid)
		must(t, command.Process.Signal(signal))
	}
	if command.Wait() == nil {
		t.Fatal("the run has not been stopped")
	}
	s.limit.Store(1 << 40)
}

// waitUntilStalled returns once a process has dealt with all that the server will send. A pause in
// its reads and writes does not show that, since on a busy machine it may be waiting for a CPU.
func (s *stoppable) waitUntilStalled(t *testing.T, pid int) {
	t.Helper()
	process := fmt.Sprintf("/proc/%d", pid)
	for quietLooks, lastCounts := 0, ""; quietLooks < 5; time.Sleep(10 * time.Millisecond) {
		if stateOfThread(process) == "Z" {
			t.Fatal("the run has ended before it was stopped")
		}
		counts := read(t, process, "io")
		threads, err := filepath.Glob(process + "/task/*")
		must(t, err)
		isAwake := slices.ContainsFunc(threads, func(thread string) bool { return stateOfThread(thread) != "S" })
		if quietLooks++; isAwake || counts != lastCounts || s.reached.Load() == 0 {
			quietLooks, lastCounts = 0, counts
		}
	}
}

// stateOfThread returns the kernel's letter for a thread: S if it sleeps, and Z if it has exited.
func stateOfThread(dirInProc string) string {
	stat, _ := os.ReadFile(filepath.Join(dirInProc, "stat")) // a thread that is gone has no state
	_, afterName, _ := strings.Cut(string(stat), ") ")
	state, _, _ := strings.Cut(afterName, " ")
	return state
}

// largeRelease is made once, since that takes seconds under the race detector.
var largeRelease = sync.OnceValue(func() []byte { return makeLargeRelease(0) })

func makeLargeRelease(seed uint64) []byte {
	entries := []sample.Entry{sample.Kernel("gfx1151"), sample.Kernel("gfx1201")}
	for i := range uint64(48) {
		name := []string{"lib/shared%d", "lib/rocblas/library/K%d_gfx1151.co", "lib/rocblas/library/K%d_gfx1201.co"}[i%3]
		entries = append(entries, sample.Entry{Name: fmt.Sprintf(name, i), Data: sample.Noise(seed+i, 900_000+int(i)*7000)},
			sample.Entry{Name: fmt.Sprintf("lib/text%d", i), Data: sample.Words(seed+i, 60_000)})
	}
	return sample.FastGzip(sample.Tar(append(entries, sample.Entry{Name: "lib/hard", HardLink: "lib/shared0"}, sample.Entry{Name: "lib/soft", Symlink: "hard"})...))
}

func TestAStoppedRunGoesOn(t *testing.T) {
	t.Parallel()
	tarball, random := largeRelease(), rand.New(rand.NewPCG(2, 2))
	server, size, dir := startStoppable(t, tarball), int64(len(tarball)), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "in.tar.gz"), tarball, 0o644))
	expect(t, dir, "rocm-prune -t gfx1151 -C want in.tar.gz", 0)
	want := files(t, filepath.Join(dir, "want"))
	for round := range oracle.Sweep(make([]struct{}, 6)) {
		install := "rocm-prune -t gfx1151 --retries 0 --connections 1 -C rocm " + server.URL
		if round%2 == 1 {
			install += " --sha256 $(sha256sum <in.tar.gz | cut -c-64)"
		}
		expect(t, dir, "rm -rf rocm; "+[]string{"true", "mkdir rocm"}[round/3], 0)
		offset := int64(10 << 20)
		for stop := range 1 + round%3 {
			offset += 3<<20 + random.Int64N(9<<20)
			server.stopAt(t, dir, install, offset, []syscall.Signal{syscall.SIGINT, syscall.SIGKILL, 0}[(round/2+stop)%3])
			expect(t, dir, "test ! -e rocm/lib; rocm-prune status rocm", 0, "not installed yet", "unfinished, of "+server.URL)
		}
		before := server.Sent.Load()
		expect(t, dir, install+"; test rocm/lib/hard -ef rocm/lib/shared0; test $(ls -d .[a-z]* rocm/.rocm-prune/work 2>/dev/null | wc -l) = 0", 0, "a stopped run has read")
		const entry, allowance = 1300_000, 8 << 20
		if fetched := server.Sent.Load() - before; fetched > size-offset+entry+allowance || !maps.Equal(files(t, filepath.Join(dir, "rocm")), want) {
			t.Fatalf("round %d: after a stop at %d of %d bytes, it fetched %d, or the tree differs", round, offset, size, fetched)
		}
	}
}

func TestAStoppedRunIsRightWhateverHasChanged(t *testing.T) {
	t.Parallel()
	tarball, dir := largeRelease(), t.TempDir()
	server := startStoppable(t, tarball)
	must(t, os.WriteFile(filepath.Join(dir, "same.tar.gz"), tarball, 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "other.tar.gz"), makeLargeRelease(100), 0o644))
	server.stopAt(t, dir, "rocm-prune -t gfx1151 --connections 1 -C rocm "+server.URL, 30<<20, syscall.SIGTERM)
	expect(t, dir, "mv .rocm.rocm-prune stopped", 0)
	const work = ".rocm.rocm-prune"
	for _, tt := range oracle.Sweep([]struct{ why, change, flags, source, said string }{
		{"a staged file", "echo x | dd of=" + work + "/stage/lib/shared3 conv=notrunc; rm " + work + "/stage/lib/text1", "-t gfx1151", "", "a stopped run"},
		{"the index", "truncate -s -100 " + work + "/index", "-t gfx1151", "", "a stopped run"},
		{"no index", "echo x >" + work + "/index", "-t gfx1151", "", "read 5"},
		{"the options", "true", "-t gfx1201 --prefix opt", "", "a stopped run"},
		{"the directory", "mkdir rocm", "-t gfx1151", "", "a stopped run"},
		{"a digest", "true", "-t gfx1151 --sha256 $(sha256sum <same.tar.gz | cut -c-64)", "", "read 5"},
		{"the tarball", "true", "-t gfx1151", "other.tar.gz", "read 5"},
	}) {
		expect(t, dir, fmt.Sprintf("rm -rf rocm want; cp -a stopped %s; %s; rocm-prune %s -C rocm %s; test ! -e %[1]s; rocm-prune -q %[3]s -C want %[5]s; diff -r -x .rocm-prune want rocm # %s",
			work, tt.change, tt.flags, cmp.Or(tt.source, server.URL), cmp.Or(tt.source, "same.tar.gz"), tt.why), 0, tt.said)
	}
	expect(t, dir, "rm -r rocm; cp -a stopped "+work+"; rocm-prune upgrade rocm; test -f rocm/lib/shared0", 0, "a stopped run")
	expect(t, dir, "rm -r rocm; cp -a stopped "+work+"; rocm-prune -t gfx1151 -C rocm --retries 0 "+
		"http://127.0.0.1:1/down", 1)
	expect(t, dir, "rocm-prune remove rocm; test ! -e "+work, 0, "MB of an unfinished download")
}

func TestWhatIsNotWorthKeepingIsCleared(t *testing.T) {
	t.Parallel()
	server, dir := startStoppable(t, largeRelease()), t.TempDir()
	for _, tt := range []struct {
		to     string
		offset int64
		signal syscall.Signal
	}{
		{"-C rocm --retries 0", 6 << 20, 0},
		{"-C rocm", 1000 << 10, syscall.SIGINT}, // a signal keeps 1 MiB or more if the run was slow, as on a busy machine
		{"-o a.tar", 30 << 20, syscall.SIGINT},
		{"-C rocm --seek", 30 << 20, syscall.SIGINT},
	} {
		server.stopAt(t, dir, "rocm-prune -t all --connections 1 "+tt.to+" "+server.URL, tt.offset, tt.signal)
		expect(t, dir, `test -z "$(ls -A)" # `+tt.to, 0)
	}
}

func TestAFewMegabytesOfAQuickRunAreNotWorthKeeping(t *testing.T) {
	t.Parallel()
	server, dir := startStoppable(t, largeRelease()), t.TempDir()
	start := time.Now()
	server.stopAt(t, dir, "rocm-prune -t all --connections 1 -C rocm "+server.URL, 6<<20, syscall.SIGINT)
	if took := time.Since(start); took >= 2*time.Second {
		t.Skipf("the run took %s on this busy machine, so it may rightly keep its download", took)
	}
	expect(t, dir, `test -z "$(ls -A)"`, 0)
}

func TestAnUpgradeFromAnUnchangedFileWritesNothing(t *testing.T) {
	t.Parallel()
	dir := twoVersions(t)
	expect(t, dir, `cp 1.tar.gz in.tar.gz; rocm-prune -q install rocm in.tar.gz -t gfx1151; receipt() { stat -c %i.%z rocm/.rocm-prune/receipt.json; }
		before=$(receipt); rocm-prune upgrade rocm; test "$(receipt)" = "$before"`, 0, "rocm is up to date")
	expect(t, dir, "rm rocm/lib/large; rocm-prune upgrade rocm", 0, "these are repaired: lib/large")
	// The install then has an index of both tarballs, and only that of the installed one counts.
	for _, version := range []string{"2", "1"} {
		expect(t, dir, "cp "+version+`.tar.gz in.tar.gz; rocm-prune upgrade rocm
			rm -rf want; rocm-prune -t gfx1151 --kpack keep -C want in.tar.gz; diff -r -x .rocm-prune want rocm`, 0)
	}
	expect(t, dir, "rocm-prune upgrade rocm --index index; test -s index", 0)
}

func TestInstallKeepsItsTarballOnlyIfNoOtherIsNamed(t *testing.T) {
	t.Parallel()
	expect(t, twoVersions(t), `rocm-prune install rocm 1.tar.gz -t gfx1151; rocm-prune install rocm 2.tar.gz
		rocm-prune install want 2.tar.gz -t gfx1151; diff -r -x .rocm-prune want rocm`, 0)
}

func TestAServerWithoutRangesIsNotReportedAsFailing(t *testing.T) {
	t.Parallel()
	server := origin.Start(origin.Config{Content: packed(sample.ROCm("gfx1151")), IgnoreRange: true})
	defer server.Close()
	if said := expect(t, t.TempDir(), "rocm-prune install rocm -t gfx1151 -n "+server.URL, 0, "to fetch"); strings.Contains(said, "trying again") {
		t.Error(said)
	}
}
