package unpack

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// This test is not parallel, since the umask belongs to the whole process.
func TestModesDoNotDependOnTheUmask(t *testing.T) {
	modes := map[fs.FileMode]fs.FileMode{0o777: 0o755, 0o666: 0o644, 0o755: 0o755, 0o750: 0o750, 0o700: 0o700,
		0o444: 0o444}
	for umask, needsChmod := range map[int]bool{0: false, 0o022: false, 0o027: true, 0o077: true} {
		root := t.TempDir()
		before := syscall.Umask(umask)
		u := New(root, 1, func(string) {})
		want := map[string]fs.FileMode{"implied": 0o755}
		for mode, safe := range modes {
			for name, info := range map[string]tarstream.Info{"folder": {Kind: tarstream.Directory}, "empty": {},
				"large": {Size: 300_000}} {
				info.Name = fmt.Sprintf("implied/%s-%o", name, mode)
				e, body, _ := tarstream.Make(info, mode, time.Time{}, bytes.NewReader(make([]byte, info.Size)))
				if err := u.Put(e, body); err != nil {
					t.Error(err)
				}
				want[info.Name] = safe
			}
		}
		files, err := u.Finish()
		u.Stop()
		syscall.Umask(before)

		if top, _ := os.ReadDir(root); err != nil || len(files) != len(want) || len(top) != 1 {
			t.Fatalf("umask %o: %d files are listed, and the top has %v: %v", umask, len(files), top, err)
		}
		for _, f := range files {
			if info, err := os.Lstat(filepath.Join(root, f.Path)); err != nil || info.Mode().Perm() != want[f.Path] ||
				f.Mode != want[f.Path] {
				t.Errorf("umask %o: %s is listed with %v, and is %v: %v", umask, f.Path, f.Mode, info, err)
			}
		}
		if u.mask.needsChmod(0o644, 0o644) != needsChmod {
			t.Errorf("umask %o: the creation mask is %o", umask, u.mask)
		}
	}
}
