package prune_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// What goes wrong in the test of random lives.

var errKilled = errors.New("killed")

// A runTrouble is what one run meets.
type runTrouble struct {
	kind  string
	at    int    // the entry, request, step of the commit or 30 kB at which it comes
	count int    // of odd replies
	act   func() // of the user
}

func (l *life) drawTrouble() runTrouble {
	trouble := runTrouble{kind: rapid.SampledFrom([]string{
		"none", "none", "none", "a user", "a user", "a kill", "a failing step", "a signal", "an outage",
		"a refusal", "a login page", "an absent target", "a full disk", "a half upload", "a swap",
	}).Draw(l.T, "trouble")}
	needsWheels := trouble.kind == "a half upload" || trouble.kind == "a swap"
	if needsWheels && (!l.opts.Wheels || l.server.quirk == "one ETag for all") {
		trouble.kind = "none"
	}
	switch trouble.kind {
	case "none", "an absent target":
	case "a refusal", "a login page":
		trouble.at, trouble.count = rapid.IntRange(1, 4).Draw(l.T, "at"), rapid.SampledFrom([]int{1, 1, 2, 1000}).Draw(l.T, "count")
	case "a user":
		trouble.act = l.user.draw(l.T)
		fallthrough
	default:
		trouble.at = rapid.IntRange(1, 24).Draw(l.T, "at")
	}
	return trouble
}

// cause arranges for a run's trouble. The function that it returns ends the trouble.
func (l *life) cause(trouble runTrouble, opts *prune.Options, hooks *stage.Hooks, cancel context.CancelFunc,
	result *runResult) (end func()) {
	count, afterKill := 0, filepath.Join(l.scratch, "killed")
	atStep := func(happen func() error) {
		hooks.BeforeChange = func() error {
			if count++; count == trouble.at {
				return happen()
			}
			return nil
		}
	}
	s := l.server
	switch trouble.kind {
	case "a user":
		atStep(func() error {
			trouble.act()
			result.disturbed = true
			return nil
		})
	case "a kill": // the disk is copied as it is then, and put back when the run has ended
		atStep(func() error {
			check(l, exec.Command("cp", "-a", l.home, afterKill).Run())
			return syscall.EIO
		})
	case "a failing step":
		atStep(func() error { return syscall.EACCES })
	case "a full disk":
		atStep(func() error { return syscall.ENOSPC })
	case "a signal":
		opts.OnEntry = func(prune.Entry) {
			if count++; count == trouble.at {
				cancel()
			}
		}
	case "a swap":
		opts.OnEntry = func(prune.Entry) {
			if count++; count == trouble.at {
				l.swapWheels()
				result.disturbed = true
			}
		}
	case "a half upload":
		l.halfUpload(trouble.at)
	case "an outage":
		s.set(func() { s.cutAfter = int64(trouble.at) * 30_000 })
	case "a refusal", "a login page":
		s.set(func() {
			s.oddReply, s.oddFrom, s.oddTo = trouble.kind, int64(trouble.at), int64(trouble.at+trouble.count)
		})
	case "an absent target":
		opts.Targets = append(slices.Clone(opts.Targets), "gfx900")
	}
	return func() {
		s.set(func() { s.cutAfter, s.oddTo = 0, 0 })
		s.publishWheels(l.wheels[l.opts.Source].files)
		if _, err := os.Stat(afterKill); err == nil {
			check(l, errors.Join(os.RemoveAll(l.home), os.Rename(afterKill, l.home)))
			result.err = errKilled
		}
	}
}

// A user changes the install at any time, and remembers what must not be lost.
type user struct {
	home, dir string
	written   map[string]bool   // contents
	backups   map[string]string // hard links outside the install, with their descriptions
	touched   []string          // paths in the install
}

// draw returns something that the user does. What it is about may not exist by then.
func (u *user) draw(t *rapid.T) func() {
	name := rapid.SampledFrom([]string{"", "", "opt/"}).Draw(t, "prefix") + rapid.SampledFrom(lifeNames()).Draw(t, "path")
	act := rapid.SampledFrom([]string{"writes", "writes", "replaces", "writes into", "deletes", "locks", "touches", "links", "splits", "moves the folder"}).Draw(t, "the user")
	return func() {
		path := filepath.Join(u.dir, name)
		u.touched = append(u.touched, name)
		info, err := os.Lstat(path)
		isFile := err == nil && info.Mode().IsRegular()
		switch {
		case act == "writes" && (isFile || err != nil):
			u.write(t, path)
		case act == "writes into" && err == nil && info.IsDir():
			u.write(t, filepath.Join(path, "mine"))
		case act == "moves the folder" && strings.HasSuffix(name, "bin/tool"):
			elsewhere := filepath.Join(u.home, fmt.Sprint("elsewhere", len(u.touched)))
			if folder, _ := os.Lstat(filepath.Dir(path)); folder != nil && folder.IsDir() {
				check(t, errors.Join(os.Rename(filepath.Dir(path), elsewhere), os.Symlink(elsewhere, filepath.Dir(path))))
			}
		case !isFile:
		case act == "replaces", act == "deletes":
			delete(u.written, string(load(t, path)))
			if check(t, os.Remove(path)); act == "replaces" {
				u.write(t, path)
			}
		case act == "locks":
			check(t, os.Chmod(path, 0o400))
		case act == "touches":
			check(t, os.Chtimes(path, time.Time{}, time.Unix(5, 0)))
		case act == "links":
			backup := filepath.Join(u.home, fmt.Sprint("backup", len(u.touched)))
			check(t, os.Link(path, backup))
			u.backups = map[string]string{backup: ""}
		case act == "splits":
			check(t, exec.Command("sh", "-c", `cp -p "$0" "$0.new" && mv "$0.new" "$0"`, path).Run())
		}
		for backup := range u.backups { // which the user may have changed just now
			u.backups[backup] = describeFile(t, backup)
		}
	}
}

func (u *user) write(t failer, path string) {
	content := fmt.Sprint("the user's ", len(u.touched))
	earlier, _ := os.ReadFile(path)
	if os.WriteFile(path, []byte(content), 0o644) == nil {
		delete(u.written, string(earlier))
		u.written[content] = true
	} else if _, err := os.Stat(filepath.Dir(path)); err == nil && os.Geteuid() == 0 {
		t.Fatalf("cannot write %s", path)
	}
}

// hasTouched reports whether a path may be there because of the user.
func (u *user) hasTouched(name string) bool {
	return slices.ContainsFunc(u.touched, func(touched string) bool {
		return strings.HasPrefix(touched+"/", name+"/") || strings.HasPrefix(name, touched+"/")
	})
}

// clearTheWay moves the user's own files and links out of the install, as a hint asks.
func (u *user) clearTheWay(t failer) {
	if _, err := os.Stat(u.dir); err != nil {
		return
	}
	var own []string
	walk(t, u.dir, func(path string, info fs.FileInfo) {
		target, _ := os.Readlink(path)
		isWritten := info.Mode().IsRegular() && info.Size() < 100 && u.written[string(load(t, path))]
		if (isWritten || filepath.IsAbs(target)) && !strings.Contains(path, ".rocm-prune") {
			own = append(own, path)
		}
	})
	for _, path := range own {
		away, err := os.MkdirTemp(u.home, "away")
		check(t, errors.Join(err, os.Rename(path, filepath.Join(away, "file"))))
		if filepath.Base(path) == "mine" { // its folder may have stayed only for its sake, and be in the way itself
			_ = os.Remove(filepath.Dir(path))
		}
	}
}
