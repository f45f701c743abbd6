package prune_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

func smallRelease(lines string) []byte { return sample.Gzip(withKernel(entries(lines)...)) }

func TestAnUpgradeRepeatsEveryOption(t *testing.T) {
	t.Parallel()
	m, dir, shelf := startMirror(t), t.TempDir(), filepath.Join(t.TempDir(), "shelf")+string(os.PathSeparator)
	const files = "lib/a=1 lib/x.a=1 share/doc/a=1 share/doc/b=1 other/c=1 .kpack/blas_lib_gfx1151.kpack=1 .kpack/fft_lib_gfx1151.kpack=1"
	m.publish("10.1.0", smallRelease(files))
	opts := m.options("stable", dir)
	opts.Targets, opts.AllowUnknown, opts.AllowMissing = []string{"gfx1151,gfx1399"}, true, true
	opts.Kpack, opts.Profile, opts.Drop, opts.Keep = prune.KpackBLAS, "runtime", []string{"share/doc", "other"}, []string{"share/doc/b"}
	opts.Only, opts.Prefix, opts.Seek, opts.Index, opts.Tarball = []string{"blas"}, "opt", true, shelf, "multiarch"
	opts.RulesFile = save(t, []byte("version = 2\n[targets.gfx1398]\n"))
	mustRun(t, nil, opts)

	m.publish("10.2.0", smallRelease(files+" lib/new=2"))
	if report := upgrade(t, dir, nil); len(report.Changes) != 2 || report.Changes[0] != "version: 10.1.0 -> 10.2.0" {
		t.Errorf("the changes are %q", report.Changes)
	}
	opts.Directory = t.TempDir()
	mustRun(t, nil, opts)
	sameTree(t, snapshot(t, dir), snapshot(t, opts.Directory))
	got, want := statusOf(t, dir), statusOf(t, opts.Directory)
	want.PreviousVersion = "10.1.0"
	if !reflect.DeepEqual(got, want) || !got.Seek || got.Index != shelf {
		t.Errorf("got %+v, want %+v", got, want)
	}

	upgrade(t, dir, func(o *prune.UpgradeOptions) { o.Clear = []string{"--Drop,seek", "index"} })
	if status := statusOf(t, dir); status.Seek || status.Index != "" || snapshot(t, dir)["opt/other/c"] != "=1" {
		t.Errorf("after clearing: %+v", status)
	}
	_, err := prune.Upgrade(t.Context(), prune.UpgradeOptions{Options: prune.Options{Directory: dir}, Clear: []string{"merge"}})
	wantError(t, err, `does not remember "merge"`)
}

func TestAnUpgradeRepeatsADigestOnlyForTheSameSource(t *testing.T) {
	t.Parallel()
	m, first := startMirror(t), smallRelease("a=1")
	m.publish("10.1.0", first)
	path := save(t, first)
	dirs := map[string]string{}
	for _, source := range []string{"stable", "10.1.0", path} {
		opts := m.options(source, t.TempDir())
		opts.SHA256 = fmt.Sprintf("%x", sha256.Sum256(first))
		if source == path {
			opts.Mirror, opts.Platform = "", ""
		}
		mustRun(t, nil, opts)
		dirs[source] = opts.Directory
		check(t, os.Remove(filepath.Join(opts.Directory, "a")))
	}
	m.publish("10.1.0", smallRelease("a=2"))
	m.publish("10.2.0", smallRelease("a=3"))
	check(t, os.WriteFile(path, smallRelease("a=2"), 0o644))
	for source, dir := range dirs {
		_, err := prune.Upgrade(t.Context(), prune.UpgradeOptions{Options: prune.Options{Directory: dir}})
		if _, isCaught := errors.AsType[*archive.DigestError](err); isCaught == (source == "stable") {
			t.Errorf("%s: got %v", source, err)
		}
	}
	upgrade(t, dirs[path], func(o *prune.UpgradeOptions) { o.Source = path })
}

func TestMergingIsForOneRun(t *testing.T) {
	t.Parallel()
	m, dir, model := startMirror(t), t.TempDir(), t.TempDir()
	m.publish("10.1.0", smallRelease("lib/old=1"))
	plant(t, dir, "notes=u")
	opts := m.options("stable", dir)
	opts.Merge = true
	mustRun(t, nil, opts)
	plant(t, dir, "bin/tool=u")
	m.publish("10.2.0", smallRelease("bin/tool=2"))
	_, err := prune.Upgrade(t.Context(), prune.UpgradeOptions{Options: prune.Options{Directory: dir}})
	wantError(t, err, "add --merge")
	upgrade(t, dir, func(o *prune.UpgradeOptions) { o.Merge = true })
	plant(t, model, "notes=u bin/tool=2 .rocm-prune/saved/1/bin/tool=u "+sample.Kernel("gfx1151").Name+"=gfx1151")
	sameTree(t, snapshot(t, dir), snapshot(t, model))
}

func TestAPinIsRememberedAndNeedsNoServer(t *testing.T) {
	t.Parallel()
	m, dir := startMirror(t), t.TempDir()
	m.publish("10.1.0", smallRelease("a=1 lib/x.a=1"))
	mustRun(t, nil, m.options("stable", dir))
	m.publish("10.2.0", smallRelease("a=2"))
	report := upgrade(t, dir, func(o *prune.UpgradeOptions) { o.Source, o.DryRun = "10.1.0", true })
	if !report.UpToDate || fmt.Sprint(report.Changes) != "[release: stable -> 10.1.0]" || statusOf(t, dir).Release != "stable" {
		t.Errorf("the dry run gives %+v", report)
	}
	upgrade(t, dir, func(o *prune.UpgradeOptions) { o.Source = "10.1.0" })
	m.files.Clear()
	if report := upgrade(t, dir, nil); !report.UpToDate || report.Version != "10.1.0" || statusOf(t, dir).Release != "10.1.0" {
		t.Errorf("got %+v", report)
	}
	for why, change := range map[string]func(*prune.Options){
		"another platform": func(o *prune.Options) { o.Platform = "windows" },
		"a line":           func(o *prune.Options) { o.Source = "stable@10.1" },
		"an age":           func(o *prune.Options) { o.MaxAge = 1 },
		"other options":    func(o *prune.Options) { o.Profile = "runtime" },
	} {
		opts := m.options("10.1.0", dir)
		change(&opts)
		if _, _, err := run(nil, opts); err == nil {
			t.Errorf("%s needs no server", why)
		}
	}
}

func TestGoingBackGetsAWarning(t *testing.T) {
	t.Parallel()
	m, dir := startMirror(t), t.TempDir()
	m.publish("10.10.0", smallRelease("a=2"))
	mustRun(t, nil, m.options("stable", dir))
	m.files.Clear()
	m.publish("10.9.0", smallRelease("a=1"))
	if report := upgrade(t, dir, nil); !hasWarning(report, "go back from 10.10.0 to the older 10.9.0") || statusOf(t, dir).PreviousVersion != "10.10.0" {
		t.Errorf("the warnings are %q", report.Warnings)
	}
	m.publish("10.11.0", smallRelease("a=3"))
	if report := upgrade(t, dir, nil); !hasWarning(report, "") {
		t.Errorf("the warnings are %q", report.Warnings)
	}
	upgrade(t, dir, func(o *prune.UpgradeOptions) { o.Profile = "runtime" })
	if previous := statusOf(t, dir).PreviousVersion; previous != "10.9.0" {
		t.Errorf("the version before is %q", previous)
	}
}

func TestADigestThatTheListingOffersIsChecked(t *testing.T) {
	t.Parallel()
	m, tarball := startMirror(t), smallRelease("a=1")
	m.publish("10.1.0", tarball)
	for digest, failure := range map[string]string{fmt.Sprintf("%x", sha256.Sum256(tarball)): "", strings.Repeat("0", 64): "the digest in its listing"} {
		m.files.Store(tarballName("multiarch", "10.1.0")+".sha256", []byte(digest+"  name\n"))
		opts := m.options("stable", t.TempDir())
		_, report, err := run(nil, opts)
		if failure != "" {
			wantError(t, err, failure)
			continue
		}
		m.publish("10.2.0", smallRelease("a=2")) // and it is no pin
		if check(t, err); report.InputSHA256 != digest || upgrade(t, opts.Directory, nil).Version != "10.2.0" {
			t.Errorf("the report has the digest %q", report.InputSHA256)
		}
		m.files.Delete(tarballName("multiarch", "10.2.0"))
	}
}

func TestAPinnedDigestStoresNoMistypedPlace(t *testing.T) {
	t.Parallel()
	opts := prune.Options{Source: save(t, smallRelease("a=1")), Directory: t.TempDir(), Digests: true}
	_, report := mustRun(t, nil, opts)
	opts.SHA256 = report.InputSHA256
	const malformed = "http://user:pass/word@127.0.0.1:1/x/"
	for _, places := range [][2]string{{malformed, ""}, {opts.Source, malformed}} {
		wrong := opts
		wrong.Source, wrong.Index = places[0], places[1]
		if _, _, err := run(nil, wrong); !errors.Is(err, prune.ErrUsage) || strings.Contains(err.Error(), "word@") {
			t.Errorf("%q: got %v", places, err)
		}
	}
	opts.Source += ".typo"
	mustRun(t, nil, opts)
	upgrade(t, opts.Directory, func(o *prune.UpgradeOptions) { o.Kpack = prune.KpackKeep })
}

func TestInstallKeepsItsVersionAndAsksNoServerForNothing(t *testing.T) {
	t.Parallel()
	m, dir := startMirror(t), filepath.Join(t.TempDir(), "rocm")
	if _, err := prune.Status(dir); !errors.Is(err, prune.ErrNotInstalled) || !errors.Is(err, prune.ErrUsage) {
		t.Errorf("the status of a missing directory is %v", err)
	}
	install := func(opts prune.Options) prune.Report {
		t.Helper()
		opts.Directory = dir
		report, err := prune.Install(t.Context(), prune.InstallOptions{Options: withoutFlush(opts)})
		check(t, err)
		return report
	}
	m.publish("10.1.0", smallRelease("lib/a=1 lib/b=1 .kpack/fft_lib_gfx1151.kpack=1"))
	install(m.options("", dir))
	want := snapshot(t, dir)
	if want[".kpack/fft_lib_gfx1151.kpack"] == "" {
		t.Error("the packs were dropped")
	}
	m.publish("10.2.0", smallRelease("lib/a=2"))
	check(t, os.Remove(filepath.Join(dir, "lib/a")))
	install(prune.Options{Source: "stable"})
	sameTree(t, snapshot(t, dir), want)

	m.Close()
	if !install(prune.Options{}).UpToDate {
		t.Error("an intact install is not up to date")
	}
	install(prune.Options{Drop: []string{"lib/b"}})
	delete(want, "lib/b")
	sameTree(t, snapshot(t, dir), want)
}

func TestADigestOfTheMultiarchTarball(t *testing.T) {
	t.Parallel()
	m, multiarch := startMirror(t), smallRelease("lib/a=multiarch")
	m.publish("10.1.0", multiarch)
	m.files.Store(tarballName("gfx1151", "10.1.0"), smallRelease("lib/a=family"))
	opts := m.options("10.1.0", t.TempDir())
	opts.SHA256 = fmt.Sprintf("%x", sha256.Sum256(multiarch))
	_, _, err := run(nil, opts)
	wantError(t, err, "--tarball multiarch")

	m.files.Store(tarballName("multiarch", "10.1.0")+".sha256", []byte(opts.SHA256))
	mustRun(t, nil, opts)
	if got := snapshot(t, opts.Directory)["lib/a"]; got != "=multiarch" {
		t.Errorf("with the digest in the listing, lib/a is %s", got)
	}
}
