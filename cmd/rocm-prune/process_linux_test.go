package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// twoVersions writes 1.tar.gz and 2.tar.gz, which share some names and not others.
func twoVersions(t *testing.T) (dir string) {
	dir = t.TempDir()
	for version := 1; version <= 2; version++ {
		entries := []sample.Entry{sample.Kernel("gfx1151"), {Name: "lib/large", Data: sample.Noise(uint64(version), 300_000)}}
		for i := range 60 {
			entries = append(entries, sample.File(fmt.Sprintf("lib/d%d/f%d", i%9+version, i+15*version), fmt.Sprint(version)))
		}
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(version, ".tar.gz")), packed(entries), 0o644))
	}
	return dir
}

// strace sends each kill as the run is about to make some rename, so no timing is involved.
func TestKillsAtAnyMomentLoseNothing(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "strace")
	dir, random := twoVersions(t), rand.New(rand.NewPCG(1, 1))
	install := func(version int) string { return fmt.Sprintf("rocm-prune -q -t gfx1151 -C rocm %d.tar.gz", version) }
	rocm, want := filepath.Join(dir, "rocm"), map[int]map[string]string{}
	for version := 1; version <= 2; version++ {
		expect(t, dir, install(version), 0)
		want[version] = files(t, rocm)
	}
	inSwitch := 0
	for round := range 25 {
		version, fresh := 1+round%2, round%5 == 0
		renames := 1 + random.IntN([]int{4, 20, 45}[round%3])
		if fresh {
			must(t, os.RemoveAll(rocm))
			renames = 1 + round/5
		}
		shell(t, dir, fmt.Sprintf("strace -f -qq -o /dev/null -e trace=/^rename -e inject=/^rename:signal=KILL:when=%d %s", renames, install(version)))
		if _, err := os.Stat(filepath.Join(rocm, ".rocm-prune/work/next.json")); err == nil {
			inSwitch++
		}
		if content, _ := os.ReadFile(filepath.Join(rocm, "lib/d2/mine")); !fresh && string(content) != "mine" {
			t.Fatalf("round %d: the user's file is lost", round)
		}
		expect(t, dir, install(version), 0)
		got := files(t, rocm)
		if mine := got["lib/d2/mine"]; !fresh && mine != "mine" {
			t.Fatalf("round %d: the next run lost the user's file", round)
		}
		delete(got, "lib/d2/mine")
		if !maps.Equal(got, want[version]) {
			t.Fatalf("round %d: %d files, want %d", round, len(got), len(want[version]))
		}
		expect(t, dir, `[ "$(echo .[a-z]* rocm/.rocm-prune/*)" = ".[a-z]* rocm/.rocm-prune/indexes rocm/.rocm-prune/receipt.json" ]; printf mine >rocm/lib/d2/mine`, 0)
	}
	if inSwitch < 5 {
		t.Errorf("only %d kills came while the files were moving", inSwitch)
	}
}

// interruptedUpdate leaves the state of a kill after the journal was written and one file was
// moved. The update came through a pipe, and new has what it must give.
const interruptedUpdate = `export ROCM_PRUNE_TARGETS=gfx1151
	rocm-prune -C rocm 1.tar.gz; cat 2.tar.gz | rocm-prune -C new; work=rocm/.rocm-prune/work
	mkdir $work; cp -a new $work/stage; mv $work/stage/.rocm-prune/receipt.json $work/next.json; rmdir $work/stage/.rocm-prune
	mv $work/stage/lib/large rocm/lib/`

func TestTheNextRunCompletesAnInterruptedUpdate(t *testing.T) {
	t.Parallel()
	for next, status := range map[string]int{"rocm-prune -t gfx1151 -C rocm /dev/null": 1, "rocm-prune upgrade rocm": 0} {
		dir := twoVersions(t)
		expect(t, dir, interruptedUpdate+"; rocm-prune status rocm; rocm-prune upgrade -n rocm", 0, `"rocm-prune install rocm" completes it`, "is completed")
		expect(t, dir, "rocm-prune check rocm", 3, "was interrupted")
		expect(t, dir, "echo mine >rocm/lib/d2/f84; "+next, status, "replaced your lib/d2/f84")
		expect(t, dir, "cat rocm/.rocm-prune/saved/1/lib/d2/f84", 0, "mine")
		if !maps.Equal(files(t, filepath.Join(dir, "rocm")), files(t, filepath.Join(dir, "new"))) {
			t.Errorf("%s has not completed the update", next)
		}
	}
}

func TestAnInterruptedUpdateCanBeRemoved(t *testing.T) {
	t.Parallel()
	expect(t, twoVersions(t), interruptedUpdate+"; rocm-prune remove rocm; test ! -e rocm", 0)
}

func TestAnEditThatAKilledRunHasMovedIsNotLost(t *testing.T) {
	t.Parallel()
	const setAside = "; mkdir -p $work/aside-1/lib; echo mine >$work/aside-1/lib/large; "
	expect(t, twoVersions(t), interruptedUpdate+setAside+"rocm-prune remove rocm; grep mine rocm/.rocm-prune/saved/1/lib/large", 0, ".rocm-prune/saved")
	const saved = "; mkdir -p rocm/.rocm-prune/saved/1; "
	expect(t, twoVersions(t), interruptedUpdate+saved+"rocm-prune upgrade rocm", 0, "your versions are saved in rocm/.rocm-prune/saved/1")
	expect(t, twoVersions(t), interruptedUpdate+saved+"touch -d yesterday rocm/.rocm-prune/saved/1; rocm-prune upgrade rocm 2>said; ! grep saved said", 0)
}

func TestAFullDiskLeavesTheEarlierResult(t *testing.T) {
	t.Parallel()
	dir := twoVersions(t)
	rapid.Check(t, func(r *rapid.T) {
		to := rapid.SampledFrom([]string{"-C rocm", "-o a.tar", "-o a.tgz", "-o a.tar.zst", "-o a.tar.xz", "-o a.zip"}).Draw(r, "destination")
		expect(t, dir, "rocm-prune -t gfx1151 1.tar.gz "+to, 0)
		before := files(t, dir)
		// A limit on the size of files fails a write as a full disk does.
		expect(t, dir, fmt.Sprintf("ulimit -f %d; TMPDIR=/none rocm-prune -t gfx1151 2.tar.gz %s", rapid.IntRange(0, 290).Draw(r, "KiB"), to), 1, "cannot write", "free some space")
		if !maps.Equal(files(t, dir), before) {
			r.Fatal("the directory has changed")
		}
	})
}

func TestSignals(t *testing.T) {
	t.Parallel()
	input := packed([]sample.Entry{sample.Kernel("gfx1151"), {Name: "lib/large", Data: sample.Noise(1, 6<<20)}})
	for signal, to := range map[syscall.Signal]string{syscall.SIGINT: "-Crocm", syscall.SIGTERM: "-oa.tgz", syscall.SIGHUP: "-o-"} {
		var stdout bytes.Buffer
		command := exec.Command("rocm-prune", "-t", "gfx1151", to)
		command.Dir, command.Stdout = t.TempDir(), &stdout
		stdin, err := command.StdinPipe()
		must(t, err)
		must(t, command.Start())
		_, err = stdin.Write(input[:5<<20]) // more than a pipe holds, so the run is under way
		must(t, err)
		must(t, command.Process.Signal(signal))
		_ = command.Wait()
		if left, _ := os.ReadDir(command.Dir); command.ProcessState.ExitCode() != 128+int(signal) || len(left) > 0 {
			t.Errorf("%v: %v, leaving %v", signal, command.ProcessState, left)
		}
		if to == "-o-" {
			oracle.AllRefuse(t, signal.String(), stdout.Bytes())
		}
	}
}

func TestASignalBehindASlowReaderStillBreaksTheStream(t *testing.T) {
	t.Parallel()
	entries := make([]sample.Entry, 6000) // no content, so that any cut would be between entries
	for i := range entries {
		entries[i].Name = fmt.Sprint(i)
	}
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	command := exec.Command("rocm-prune", "-t", "all")
	command.Stdin, command.Stdout = bytes.NewReader(sample.Tar(entries...)), w
	must(t, errors.Join(command.Start(), w.Close()))
	stream := make([]byte, 4096)
	_, err = io.ReadFull(r, stream)
	awaitBytesInPipe(t, r, 500<<10)
	must(t, errors.Join(err, command.Process.Signal(syscall.SIGTERM)))
	_ = command.Wait()
	rest, err := io.ReadAll(r)
	must(t, err)
	oracle.AllRefuse(t, "the stream", slices.Concat(stream, rest))
}

func TestDotDotGoesByTheRealDirectory(t *testing.T) {
	t.Parallel()
	expect(t, twoVersions(t), `mkdir -p real/build; ln -s real/build link; cd link
		rocm-prune -t gfx1151 -C ../rocm -- ../../1.tar.gz; rocm-prune -t gfx1151 -o ../a.tar ../../1.tar.gz; rocm-prune env ../rocm; ls ../rocm/lib ../a.tar`, 0, "real/rocm/lib")
}

func TestPipesAndDevices(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "tar", "mkfifo")
	dir := twoVersions(t)
	must(t, os.WriteFile(filepath.Join(dir, "large.tar"), sample.Tar(sample.Entry{Name: "a", Data: make([]byte, 8<<20)}), 0o644))
	expect(t, dir, "rocm-prune -t all large.tar | head -c1 >/dev/null", 1, "broken pipe", "stopped early")
	expect(t, dir, "rocm-prune -t all 1.tar.gz -o /dev/full", 1, "no space left")
	expect(t, dir, "rocm-prune -t all 1.tar.gz -o /dev/stdout >out; tar -tf out", 0, "lib/large")
	expect(t, dir, "mkfifo fifo; tar -tf fifo & rocm-prune -t all -o fifo <(cat 1.tar.gz); wait $!; test -p fifo", 0, "lib/large")
	expect(t, dir, "ln -s real.tar link.tar; rocm-prune -t all -o link.tar 1.tar.gz; test -L link.tar; tar -tf real.tar", 0, "lib/large")
	expect(t, dir, "rocm-prune -t all <1.tar.gz >>1.tar.gz", 2, "the output is the input")
	expect(t, dir, "rocm-prune -t all -n 1.tar.gz", 0)
}

func TestAPipeRunOpensNoFileForWriting(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "strace")
	dir := twoVersions(t)
	trace := expect(t, dir, "cat 1.tar.gz | strace -f -e trace=%file,memfd_create rocm-prune -q -t gfx1151 --format gz | wc -c", 0, "execve")
	if written := regexp.MustCompile(`.*(O_WRONLY|O_RDWR|O_CREAT|O_TMPFILE|mkdir|memfd).*`).FindString(trace); written != "" {
		t.Error(written)
	}
}

func TestReadOnlyDirectories(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "bash", "mkdir", "chmod", "stat")
	dir, err := os.MkdirTemp("", "read-only")
	must(t, err)
	defer expect(t, dir, `chmod -R u+w .; rm -r "$PWD"`, 0)
	must(t, os.Chmod(dir, 0o777))
	for _, version := range []string{"1", "2"} {
		must(t, os.WriteFile(filepath.Join(dir, version), packed([]sample.Entry{
			sample.Kernel("gfx1151"), {Name: "ro/", Mode: 0o555}, {Name: "ro/" + version + "/", Mode: 0o500}, {Name: "ro/" + version + "/f", Mode: 0o400},
		}), 0o644))
	}
	command := exec.Command("sh", "-ec", `mkdir -p parent/rocm; chmod 555 parent; export ROCM_PRUNE_TARGETS=gfx1151
		rocm-prune -C parent/rocm 1; rocm-prune -C parent/rocm 2; rocm-prune -C fresh 2; stat -c '%a %n' parent/rocm/ro parent/rocm/ro/*
		rocm-prune -C parent/other 1 || echo "status $?"`)
	if command.Dir = dir; os.Getuid() == 0 {
		const nobody = 65534
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	output, err := command.CombinedOutput()
	for _, words := range []string{"555 parent/rocm/ro\n500 parent/rocm/ro/2\n", "cannot write parent/other: permission denied", "status 1"} {
		if err != nil || !strings.Contains(string(output), words) {
			t.Fatalf("%v, and no %q in:\n%s", err, words, output)
		}
	}
}

func TestProxyVariables(t *testing.T) {
	t.Parallel()
	proxy := origin.Start(origin.Config{Content: packed([]sample.Entry{sample.Kernel("gfx1151")})})
	defer proxy.Close()
	expect(t, t.TempDir(), "HTTP_PROXY="+proxy.URL+" rocm-prune -n --retries 0 http://mirror.invalid/rocm.tar.gz", 0, "gfx1151")
}

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "script")
	dir := twoVersions(t)
	server := origin.Start(origin.Config{Path: filepath.Join(dir, "1.tar.gz"), ConnRate: 500_000})
	defer server.Close()
	terminal := func(command string) string { return "TERM=xterm script -qec '" + command + "' /dev/null" }
	expect(t, dir, terminal("rocm-prune -t all 1.tar.gz"), 2, "cannot go to a terminal")
	expect(t, dir, terminal("rocm-prune"), 2, "there is no SOURCE")
	expect(t, dir, terminal("rocm-prune -t all -C rocm "+server.URL), 0, "% [=", "kB/s, ETA", "kept")
	narrow := expect(t, dir, terminal("stty cols 40; rocm-prune -t all -C other "+server.URL), 0, "kB/s, ETA")
	for line := range strings.SplitSeq(narrow, "\r") {
		if len(line) >= 40 && !strings.Contains(line, "rocm-prune:") {
			t.Errorf("%q does not fit 40 columns", line)
		}
	}
}

func TestAFolderOfRootStopsAnUpgradeBeforeItBegins(t *testing.T) {
	t.Parallel()
	needRoot(t)
	dir := twoVersions(t)
	const install = asNobody + "rocm-prune -t gfx1151 -C rocm "
	expect(t, dir, "chmod 777 . ..; "+install+"1.tar.gz; chown -R root rocm/lib/d1", 0)
	before := files(t, dir)
	if expect(t, dir, install+"2.tar.gz", 1, "cannot update rocm/lib/d1: permission denied; nothing has been changed", "chown"); !maps.Equal(files(t, dir), before) {
		t.Error("the directory has changed")
	}
}
