package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
)

// Installs on the file systems and with the rights that real machines have.

const asNobody = "setpriv --reuid=65534 --regid=65534 --clear-groups "

func needRoot(t *testing.T) {
	t.Helper()
	if oracle.Need(t, "setpriv"); os.Getuid() != 0 {
		oracle.Lacks(t, "root, to act as another user")
	}
}

// mounted runs a script where only it sees its mounts.
func mounted(t *testing.T, dir, mount, script string, words ...string) {
	t.Helper()
	trial := exec.Command("unshare", "-m", "sh", "-ec", mount)
	if trial.Dir = t.TempDir(); trial.Run() != nil {
		oracle.Lacks(t, "the right to mount")
	}
	must(t, os.WriteFile(dir+"/script", []byte("export ROCM_PRUNE_TARGETS=gfx1151\n"+mount+"\n"+script), 0o644))
	expect(t, dir, "unshare -m bash -e script", 0, words...)
}

func TestAnUnreadableFileIsNotCalledChangedOrDamaged(t *testing.T) {
	t.Parallel()
	needRoot(t)
	run := clinic(t)
	run("chmod a+rx . ..; chmod 600 $(find rocm tree -name '*.dat')", 0)
	run(asNobody+"rocm-prune check rocm", 3, ".dat cannot be read")
	run(asNobody+"rocm-prune check tree", 3, ".dat cannot be read: permission denied")
}

func TestRemoveNeedsNoRoom(t *testing.T) {
	t.Parallel()
	mounted(t, twoVersions(t), "mkdir disk; mount -t tmpfs -o size=4m,nr_inodes=300 none disk", `rocm-prune -C disk/rocm 1.tar.gz
		for i in $(seq 300); do touch disk/$i 2>/dev/null || break; done; cat /dev/zero >disk/1 || true
		rocm-prune remove disk/rocm; test ! -e disk/rocm`)
}

func TestTooLittleRoom(t *testing.T) {
	t.Parallel()
	const disk = "mkdir disk; mount -t tmpfs -o size=200k none disk"
	const showStatus = ` || echo "status $?"; echo "left: [$(ls -A disk)]"`
	mounted(t, twoVersions(t), disk, "rocm-prune -n --index index 1.tar.gz\n"+
		"rocm-prune -C disk/rocm --index index 1.tar.gz --only blas --profile runtime"+showStatus,
		"disk/rocm needs 300 kB of room, and only 205 kB is free\n",
		"hint: free some space, or choose another disk\nstatus 1\nleft: []\n")
	mounted(t, twoVersions(t), disk, "rocm-prune -C disk/rocm 1.tar.gz --profile runtime"+showStatus,
		"no space left on device; 300 kB of files had been kept",
		"was free at the start\nrocm-prune: hint: free some space, or keep less with --only;", "\nstatus 1\nleft: []\n")
}

func TestAFullDiskUnderTheIndexIsNotTakenForTheResults(t *testing.T) {
	t.Parallel()
	mounted(t, twoVersions(t), "mkdir disk; mount -t tmpfs -o size=8k none disk", `head -c 8192 /dev/zero >disk/fill
		rocm-prune -C rocm --index disk/index 1.tar.gz || echo "status $?"`,
		"cannot write disk/index: no space left on device\nrocm-prune: hint: free some space there", "\nstatus 1\n")
}

func TestAFolderInALowerLayerCanBecomeAFile(t *testing.T) {
	t.Parallel()
	const layers = "mkdir -p layers; mount -t tmpfs none layers; cd layers; mkdir lower upper work top"
	const overlay = "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,redirect_dir=off none top"
	dir := t.TempDir()
	expect(t, dir, `mkdir -p old/lib/x/y new/lib; echo 1 >old/lib/x/y/f; echo 2 >new/lib/x; tar -czf old.tgz -C old .; tar -czf new.tgz -C new .`, 0)
	mounted(t, dir, layers+"; "+overlay+"; umount top", "rocm-prune -t none -C lower/rocm ../old.tgz\n"+overlay+`
		rocm-prune upgrade top/rocm ../new.tgz; diff -r -x .rocm-prune ../new top/rocm`)
}

func TestWithoutLocksARunGoesOnAndSaysSoOnce(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "strace")
	dir := twoVersions(t)
	for _, call := range []string{"-t all -C rocm --index index --report report 1.tar.gz", "-t all -o a.tar 1.tar.gz", "upgrade rocm 2.tar.gz", "remove rocm"} {
		expect(t, dir, "strace -f -qq -o /dev/null -e trace=flock -e inject=flock:error=ENOLCK rocm-prune "+call+" 2>said; echo count $(grep -c 'has no locks' said)", 0, "count 1\n")
	}
}

func TestAPinnedInstallNeedsNoServerAndNoRightToWrite(t *testing.T) {
	t.Parallel()
	needRoot(t)
	dir := twoVersions(t)
	mirror := startMirror(t, map[string][]byte{"multiarch-10.1.0": []byte(read(t, dir, "1.tar.gz"))})
	expect(t, dir, "chmod 755 . ..; rocm-prune -t gfx1151 -C rocm stable --mirror "+mirror+" --sha256 $(sha256sum <1.tar.gz | cut -c-64)", 0)
	expect(t, dir, asNobody+"rocm-prune -t gfx1151 -C rocm 10.1.0 --mirror "+mirror, 0, "is up to date", "cannot be written")
	expect(t, dir, asNobody+"rocm-prune -t gfx1151 -C rocm gone.tar.gz --sha256 $(sha256sum <1.tar.gz | cut -c-64)", 0, "is up to date")
	expect(t, dir, "echo >rocm/lib/large; "+asNobody+"rocm-prune -t gfx1151 -C rocm 10.1.0 --mirror "+mirror, 1, "permission denied")
}

func TestTheModeThatAUserGaveAFolderStays(t *testing.T) {
	t.Parallel()
	needRoot(t)
	dir := twoVersions(t)
	expect(t, dir, "chmod 777 . ..; "+asNobody+`sh -ec 'rocm-prune -t gfx1151 -C rocm 1.tar.gz; chmod 2770 rocm/lib/d2; chmod 500 rocm/lib/d3
		rocm-prune upgrade rocm 2.tar.gz; rocm-prune upgrade rocm 1.tar.gz; stat -c "%a %n" rocm/lib/d2 rocm/lib/d3 rocm/lib/d4'`, 0,
		"2770 rocm/lib/d2\n500 rocm/lib/d3\n755 rocm/lib/d4\n")
	expect(t, dir, "chmod 0 rocm/lib/d1; "+asNobody+"rocm-prune upgrade rocm 2.tar.gz", 1, "cannot update rocm/lib/d1: permission denied")
	expect(t, dir, "chown root rocm/lib/d1; "+asNobody+"rocm-prune remove rocm", 1, "cannot look into rocm/lib/d1")
	expect(t, dir, "chown 65534 rocm/lib/d1; touch rocm/lib/d3/mine; "+asNobody+"rocm-prune remove rocm; stat -c '%a %n' rocm/lib/*", 0, "\n500 rocm/lib/d3\n")
	expect(t, dir, "ls rocm/lib | wc -l", 0, "1\n")
}

func TestTwoDestinationsGetAWarning(t *testing.T) {
	t.Parallel()
	dir := twoVersions(t)
	expect(t, dir, "rocm-prune -t all -o a.tar -o b.tar 1.tar.gz; test ! -e a.tar -a -e b.tar", 0, "warning: --output is given more than once, and only the last counts: b.tar")
	expect(t, dir, "test -z \"$(rocm-prune -q -t all -o a.tar -o '' -o a.tar 1.tar.gz 2>&1)\"", 0)
}
