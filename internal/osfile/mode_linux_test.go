package osfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// This test is not parallel, since the umask belongs to the whole process.
func TestOnlyTheOwnerCanWriteToOurOwnFiles(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	t.Chdir(t.TempDir())
	err := errors.Join( // as an earlier release has left them
		os.MkdirAll(".rocm-prune/saved/1", 0o777), os.WriteFile(".rocm-prune/saved/1/edited", nil, 0o666),
		os.Mkdir(".rocm-prune/indexes", 0o777), os.WriteFile(".rocm-prune/indexes/a.index", nil, 0o666),
		os.WriteFile("outside", nil, 0o666), os.Symlink("../outside", ".rocm-prune/link"), os.Mkdir(Beside("old"),
			0o777))
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{filepath.Join(".rocm-prune", "work"), Beside("old"), Beside("new")} {
		workspace, err := Claim(dir, "rocm")
		if err != nil {
			t.Fatal(err)
		}
		defer workspace.Release()
	}
	if err := Replace("receipt", false, Content(nil)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]fs.FileMode{
		".rocm-prune": 0o755, ".rocm-prune/work": 0o755, ".rocm-prune/indexes": 0o755,
		".rocm-prune/indexes/a.index": 0o644,
		Beside("old"):                 0o755, Beside("new"): 0o755, "receipt": 0o644,
		".rocm-prune/saved/1/edited": 0o666, "outside": 0o666,
	} {
		if status, err := Lstat(path); err != nil || status.Mode.Perm() != want {
			t.Errorf("%s has the mode %o, want %o: %v", path, status.Mode.Perm(), want, err)
		}
	}
}
