package prune_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

// What users have stored with earlier releases must go on working.

// unpackFrozen returns an install as a release has made it, but from the given mirror.
func unpackFrozen(t *testing.T, name, mirror string) string {
	t.Helper()
	source, err := archive.OpenFile(t.Context(), "../testdata/formats/"+name+".tar.gz")
	check(t, err)
	defer source.Close()
	reader, err := archive.NewReader(t.Context(), source, archive.ReadOptions{})
	check(t, err)
	dir := filepath.Join(t.TempDir(), "rocm")
	check(t, os.Mkdir(dir, 0o755))
	sink := archive.NewDirectoryWriter(t.Context(), dir, archive.DirectoryOptions{})
	defer sink.Close()
	for e, err := range reader.All() {
		check(t, err)
		check(t, sink.Put(e))
	}
	_, err = sink.Commit()
	check(t, err)
	records, err := filepath.Glob(filepath.Join(dir, "*.rocm-prune", "*.json"))
	check(t, err)
	for _, record := range records {
		check(t, os.WriteFile(record, bytes.ReplaceAll(load(t, record), []byte("https://mirror.example"), []byte(mirror)), 0o644))
	}
	return dir
}

func TestTheInstallsOfEveryReleaseLiveOn(t *testing.T) {
	t.Parallel()
	m := startMirror(t)
	files := entries("lib/both=2 share/doc/x=2 .kpack/blas_lib_gfx1100.kpack=2 .kpack/fft_lib_gfx1100.kpack=2")
	next := sample.Gzip(sample.Tar(append(files, sample.Kernel("gfx1100"), sample.Kernel("gfx1151"))...))
	for release, version := range map[string]string{"1a3d615": "10.1.0", "cc85d04": "10.2.0"} { // the first has only the tarball's URL
		m.publish(version, next)
		dir, model := unpackFrozen(t, "install-"+release, m.URL), t.TempDir()
		if s := statusOf(t, dir); s.Version != "10.1.0" || s.Kpack != prune.KpackBLAS || fmt.Sprint(s.Drop) != "[share/doc]" || s.Size.Entries != 9 || s.Unverified {
			t.Errorf("%s is shown as %+v", release, s)
		}
		upgrade(t, dir, func(o *prune.UpgradeOptions) {
			if release == "cc85d04" {
				o.Platform = "linux"
			}
		})
		plant(t, model, "lib/both=2 .kpack/blas_lib_gfx1100.kpack=2 "+sample.Kernel("gfx1100").Name+"=gfx1100")
		sameTree(t, snapshot(t, dir), snapshot(t, model))

		for _, dir := range []string{dir, unpackFrozen(t, "install-"+release, m.URL)} {
			removal, err := prune.Remove(context.Background(), dir, nil)
			check(t, err)
			if len(removal.Changed)+len(removal.Foreign) > 0 || len(snapshot(t, filepath.Dir(dir))) > 0 {
				t.Errorf("removing %s leaves %+v", release, removal)
			}
		}
	}
}

func TestFrozenIndex(t *testing.T) {
	t.Parallel()
	for target, name := range map[string]string{"gfx90a": "index-v1.bin", "gfx1201": "index-v1.bin", "gfx1030": "index-v2.bin"} {
		opts := prune.Options{Source: demoTarball, Targets: []string{target}, Kpack: prune.KpackBLAS}
		want, _ := mustRun(t, nil, opts)
		opts.Index = save(t, load(t, "../testdata/formats/"+name))
		if got, report := mustRun(t, nil, opts); !report.Indexed || !bytes.Equal(got, want) {
			t.Errorf("%s: indexed %v, %d bytes, want %d", target, report.Indexed, len(got), len(want))
		}
	}
}

// The samples of e59fdb4 and c7a5b9d were made from this tarball. Their downloads were stopped near lib/f13.
func TestAFrozenInstallAndDownloadSpareTheirFiles(t *testing.T) {
	t.Parallel()
	const size = 700_000
	files := []sample.Entry{sample.Kernel("gfx1151"), sample.Kernel("gfx1201")}
	for i := range 16 {
		files = append(files, sample.File(fmt.Sprint("lib/f", i), strings.Repeat(string(rune('a'+i)), size)))
	}
	tarball, m, fresh := sample.StoredGzip(sample.Tar(files...)), startMirror(t), t.TempDir()
	m.publish("10.1.0", tarball)
	mustRun(t, tarball, prune.Options{Targets: []string{"gfx1151,gfx1201"}, Directory: fresh})
	for name, tt := range map[string]struct {
		below       string
		mostFetched int64
		kpack       prune.Kpack
	}{
		"install-e59fdb4": {"", 2 * size, prune.KpackDrop}, "stopped-e59fdb4": {"rocm", 6 * size, prune.KpackDrop},
		"install-c7a5b9d": {"", 2 * size, prune.KpackDrop}, "stopped-c7a5b9d": {"rocm", 6 * size, prune.KpackKeep},
	} {
		dir := filepath.Join(unpackFrozen(t, name, m.URL), tt.below)
		m.sent.Store(0)
		upgrade(t, dir, func(o *prune.UpgradeOptions) { o.AddTargets = []string{"gfx1201"} })
		sameTree(t, snapshot(t, dir), snapshot(t, fresh))
		if got := statusOf(t, dir).Kpack; got != tt.kpack {
			t.Errorf("%s: the kpack policy has become %s", name, got)
		}
		if m.sent.Load() > tt.mostFetched {
			t.Errorf("%s: %d of %d bytes were fetched", name, m.sent.Load(), len(tarball))
		}
	}
}
