package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

const nobody = 65534

// asOrdinaryUser runs the test again as nobody if this is root, and reports whether
// the caller should go on itself.
func asOrdinaryUser(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() != 0 {
		return true
	}
	command := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$", "-test.v")
	command.Dir, command.Env = "/", append(os.Environ(), "TMPDIR=/tmp", "GOCOVERDIR=")
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := command.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS")) {
		t.Fatalf("as nobody: %v\n%s", err, output)
	}
	return false
}

// Between the two, files change, come and go, and turn into directories and back.
// A name that ends in a slash is a read-only directory.
const (
	oldTree = "bin/tool=1 lib/same=s lib/edited=1 ro/ ro/a=1 ro/gone=1 stale/ stale/deep/x=1 kept/edited=1 dir/ dir/x=1 file=1"
	newTree = "bin/tool=2 lib/same=s lib/edited=2 ro/ ro/a=2 ro/new=2 fresh/ fresh/x=2 dir=2 file/x=2"
)

func open(dir string, beforeChange func() error) (*Transaction, error) {
	state, err := Inspect(dir)
	if err != nil {
		return nil, err
	}
	return state.Open(
		context.Background(),
		Options{Warn: func(string) {}, Hooks: Hooks{BeforeChange: beforeChange, SkipsFlush: true}},
	)
}

func installTree(dir, files string, beforeChange func() error) error {
	tx, err := open(dir, beforeChange)
	if err != nil {
		return err
	}
	defer tx.Close(KeepNothing)
	for line := range strings.FieldsSeq(files) {
		name, content, isFile := strings.Cut(line, "=")
		h := archive.Header{Info: archive.Info{Name: name, Size: int64(len(content))}, Mode: 0o644}
		if !isFile {
			h.Kind, h.Mode = archive.Directory, 0o555
		}
		e, err := archive.NewEntry(h, strings.NewReader(content))
		if err != nil {
			return err
		}
		if err := tx.unpacker.Put(e); err != nil {
			return err
		}
	}
	_, err = tx.commitStage(context.Background(), receipt.Recipe{Source: files}, tarballIndex{}, nil)
	return err
}

// describe lists every path with its mode and content. A saved file counts wherever it lies.
func describe(t *testing.T, dir string) string {
	t.Helper()
	var lines []string
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() && strings.Contains(path, "/saved") {
			return err
		}
		content, _ := os.ReadFile(path) // none for a directory
		lines = append(
			lines,
			fmt.Sprintf(
				"%s %v %s",
				regexp.MustCompile(`saved/\d+`).ReplaceAllString(path[len(dir):], "saved"),
				info.Mode(),
				content,
			),
		)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(lines, "\n")
}

// oldInstall has two files that the user has edited, and one of the user's own.
func oldInstall(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "rocm")
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", dir).Run() })
	err := installTree(dir, oldTree, nil)
	for _, name := range []string{"lib/edited", "kept/edited", "lib/mine"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAnUpgradeIsWholeOrNothingAtEveryStep(t *testing.T) {
	t.Parallel()
	if !asOrdinaryUser(t) {
		return
	}
	model, steps := oldInstall(t), 0
	before := describe(t, model)
	if err := installTree(model, newTree, func() error { steps++; return nil }); err != nil || steps < 15 {
		t.Fatalf("%v after %d steps", err, steps)
	}
	after := describe(t, model)

	for failAt := 1; failAt <= steps; failAt++ {
		// A kill may also come during the rollback. Zero is none.
		for killAt := 0; killAt <= 2*failAt; killAt += max(1, failAt-1) {
			dir, changes, killed := oldInstall(t), 0, false
			var err error
			var running sync.WaitGroup
			running.Go(func() {
				err = installTree(dir, newTree, func() error {
					if changes++; changes == killAt || changes == failAt && killAt == 2*failAt {
						killed = true
						runtime.Goexit()
					} else if changes == failAt {
						return syscall.EIO
					}
					return nil
				})
			})
			running.Wait()
			want := before
			if killed {
				hasJournal := exists(filepath.Join(dir, receipt.JournalPath))
				tx, openErr := open(dir, nil)
				if openErr != nil {
					t.Fatalf("a failure at step %d and a kill at %d: %v", failAt, killAt, openErr)
				}
				tx.Close(KeepNothing)
				if hasJournal {
					want = after
				}
			} else if !errors.Is(err, syscall.EIO) {
				t.Fatalf("a failure at step %d gives %v", failAt, err)
			}
			if got := describe(t, dir); got != want {
				t.Fatalf("a failure at step %d and a kill at %d leave\n%s\nwant\n%s", failAt, killAt, got, want)
			}
		}
	}
}

func TestAFolderThatTheUserMadeReadOnlyIsUpgraded(t *testing.T) {
	t.Parallel()
	if !asOrdinaryUser(t) {
		return
	}
	dir := oldInstall(t)
	if err := errors.Join(os.Chmod(filepath.Join(dir, "lib"), 0o555), installTree(dir, newTree, nil)); err != nil {
		t.Fatal(err)
	}
}

func TestAMountIsFoundBeforeAnythingMoves(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"lib", "bin/tool", "stale/deep"} {
		dir := oldInstall(t)
		path := filepath.Join(dir, name)
		if err := syscall.Mount(path, path, "", syscall.MS_BIND, ""); err != nil {
			oracle.Lacks(t, "the right to mount: "+err.Error())
		}
		err := installTree(dir, newTree, func() error {
			if exists(filepath.Join(dir, receipt.JournalPath)) {
				return errors.New("something has moved")
			}
			return nil
		})
		if err := syscall.Unmount(path, 0); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(fmt.Sprint(err), "a separate mount") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestRemoveTellsAnUnreadableFileFromAChangedOne(t *testing.T) {
	t.Parallel()
	if !asOrdinaryUser(t) {
		return
	}
	dir := oldInstall(t)
	if err := os.Chmod(filepath.Join(dir, "lib/same"), 0); err != nil {
		t.Fatal(err)
	}
	removal, err := Remove(t.Context(), dir, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(removal.Unreadable, removal.Changed); got != "[lib/same] [kept/edited lib/edited]" {
		t.Errorf("it names %s", got)
	}
}
