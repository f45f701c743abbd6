package unpack

import (
	"bytes"
	"context"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/archive/internal/codec"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestLinksBecomeCopiesWithoutThePrivilege(t *testing.T) {
	t.Parallel()
	entries := []sample.Entry{
		{Name: "a.so", Symlink: "a.so.1"}, {Name: "a.so.1", Symlink: "llvm/a.so.1.0"}, {Name: "llvm", Symlink: "lib/llvm"},
		{Name: "lib/llvm/inner", Symlink: "a.so.1.0"}, {Name: "lib/llvm/loop", Symlink: ".."}, {Name: "nowhere", Symlink: "../x"},
		sample.File("lib/llvm/a.so.1.0", "code"),
	}
	root, warnings := t.TempDir(), ""
	u := New(root, 2, func(s string) { warnings += s })
	defer u.Stop()
	u.symlink = func(string, string) error { return fs.ErrPermission }
	pieces, err := codec.Decode(context.Background(), bytes.NewReader(sample.Tar(entries...)), 1)
	if err != nil {
		t.Fatal(err)
	}
	defer pieces.Close()
	scanner := tarstream.NewScanner(pieces)
	for range entries {
		e, body, _ := scanner.Next()
		if err := u.Put(e, body); err != nil {
			t.Fatal(err)
		}
	}
	files, err := u.Finish()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a.so", "a.so.1", "llvm/a.so.1.0", "llvm/inner"} {
		if content, err := os.ReadFile(filepath.Join(root, name)); string(content) != "code" {
			t.Errorf("%s: got %q, %v", name, content, err)
		}
	}
	for _, f := range files {
		content, err := os.ReadFile(filepath.Join(root, f.Path))
		if f.Link != "" || (err == nil) != (f.Kind == tarstream.File) || crc32.ChecksumIEEE(content) != f.CRC32 {
			t.Errorf("%+v is listed, but has %q: %v", f, content, err)
		}
	}
	if !strings.Contains(warnings, "nowhere was not created") || !strings.Contains(warnings, "loop was not created") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestNamesThatWindowsCannotHold(t *testing.T) {
	t.Parallel()
	for name, ok := range map[string]bool{
		"bin/rocblas.dll": true, "include/console.h": true, ".kpack/fft_lib_gfx942:xnack+.kpack": false,
		`a\..\b`: false, "dir./x": false, "include/AUX.h": false, "com1": false, "caf\xe9": false,
	} {
		if problem := windowsNameProblem(name); (problem == "") != ok {
			t.Errorf("%q: %q", name, problem)
		}
	}
}
