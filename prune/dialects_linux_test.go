package prune_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

func TestTarsOfEveryWriter(t *testing.T) {
	t.Parallel()
	plain, rich := t.TempDir(), t.TempDir()
	for _, dir := range []string{plain, rich} {
		plant(t, dir, sample.Kernel("gfx1151").Name+"=k "+sample.Kernel("gfx942").Name+"=other lib/f=1 lib/s->f lib/empty=")
		check(t, os.Link(filepath.Join(dir, "lib/f"), filepath.Join(dir, "lib/h")))
	}
	long := "lib/" + strings.Repeat("long/", 30) + "file"
	plant(t, rich, long+"=2 far->"+long+" lib/caf\xe9=3")
	check(t, os.Link(filepath.Join(rich, long), filepath.Join(rich, "zz")))
	for _, name := range []string{long + ".sparse", "lib/rocblas/library/sparse_gfx942.co"} {
		f, err := os.Create(filepath.Join(rich, name))
		check(t, err)
		for i := range int64(30) { // more than a GNU header holds
			_, err = f.WriteAt([]byte("island"), 50_000*(i+1))
			check(t, err)
		}
		check(t, f.Truncate(2<<20))
		check(t, f.Close())
	}

	const python = "python3 -c import sys,tarfile;t=tarfile.open(fileobj=sys.stdout.buffer,mode='w|',pax_headers={'comment':'c'});t.add(sys.argv[1],'.');t.close()"
	for writer, dir := range map[string]string{
		"tar --format=v7": plain, "tar --format=ustar": plain, "tar --label=volume": plain, "tar --format=oldgnu -S": rich, "tar --format=gnu -S": rich,
		"tar --format=pax -S --sparse-version=0.0": rich, "tar --format=pax -S --sparse-version=0.1": rich,
		"tar --format=pax -S --pax-option=comment=global": rich, "bsdtar": rich, "bsdtar --format=pax": rich, "bsdtar --format=gnutar": rich, python: rich,
	} {
		t.Run(writer[:min(len(writer), 48)], func(t *testing.T) {
			command := append(strings.Fields(writer), "-cf", "-", "-C", dir, ".")
			if writer == python {
				command = append(strings.SplitN(writer, " ", 3), dir)
			}
			input, want := oracle.Run(t, nil, command[0], command[1:]...), snapshot(t, dir)
			if all, _ := mustRun(t, input, prune.Options{Targets: []string{"all"}}); !bytes.Equal(all, input) {
				t.Error("keeping all changed the archive")
			}
			delete(want, sample.Kernel("gfx942").Name)
			delete(want, "lib/rocblas/library/sparse_gfx942.co")

			installed := t.TempDir()
			mustRun(t, input, prune.Options{Directory: installed})
			sameTree(t, snapshot(t, installed), want)
			prefix := strings.Repeat("p", 97)
			moved, _ := mustRun(t, input, prune.Options{Prefix: prefix})
			for _, reader := range []string{"tar", "bsdtar"} {
				t.Run(reader, func(t *testing.T) {
					unpacked := t.TempDir()
					oracle.Need(t, reader)
					_, _ = oracle.Try(moved, reader, "-xf", "-", "-C", unpacked) // bsdtar complains of a name that is not UTF-8
					sameTree(t, snapshot(t, filepath.Join(unpacked, prefix)), want)
				})
			}
		})
	}
}

// This test is not parallel, since it sets the umask of the whole process.
func TestModesAndTimes(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	dir := t.TempDir()
	mustRun(t, withKernel(
		sample.Entry{Name: "d/setuid", Mode: 0o6755}, sample.Entry{Name: "d/locked", Data: []byte("x"), Mode: 0o444}, sample.Entry{Name: "d/", Mode: 0o1751},
	), prune.Options{Directory: dir})
	for name, want := range map[string]fs.FileMode{"d/setuid": 0o755, "d/locked": 0o444, "d": fs.ModeDir | 0o751} {
		info, err := os.Stat(filepath.Join(dir, name))
		check(t, err)
		if info.Mode() != want || !info.ModTime().Equal(sample.File("", "").Header().ModTime) {
			t.Errorf("%s has %v and %v", name, info.Mode(), info.ModTime())
		}
	}
}

func TestSpecialFilesAreNotMade(t *testing.T) {
	t.Parallel()
	dir, installed := t.TempDir(), t.TempDir()
	check(t, syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o644))
	_, report := mustRun(t, oracle.Run(t, nil, "tar", "-c", "-C", dir, "."), prune.Options{Directory: installed, AllowMissing: true})
	if sameTree(t, snapshot(t, installed), nil); !strings.Contains(report.Warnings[0], "fifo is a device or FIFO") {
		t.Errorf("the warnings are %q", report.Warnings)
	}
}
