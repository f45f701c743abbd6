package prune_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

// plant makes files and symlinks, in the notation of listing.
func plant(t *testing.T, dir, lines string) {
	t.Helper()
	for _, e := range entries(lines) {
		path := filepath.Join(dir, e.Name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(path)))
		if e.Symlink != "" {
			check(t, os.Symlink(e.Symlink, path))
		} else {
			check(t, os.WriteFile(path, e.Data, 0o644))
		}
	}
}

func TestInstallingOverWhatIsThere(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		why, old, user, next string
		merge                bool
		want, refusal        string
	}{
		{why: "an upgrade", old: "a=1 d/b=1 e/c=1", user: "d/mine=u", next: "a=2 f=2", want: "a=2 f=2 d/mine=u"},
		{why: "kinds change", old: "a=1 d/b=1 l->d", next: "a/x=2 d->a l/y=2", want: "a/x=2 d->a l/y=2"},
		{why: "damage is replaced", old: "a=1", user: "a=damaged", next: "a=1", want: "a=1 .rocm-prune/saved/1/a=damaged"},
		{why: "an edited file is saved once", old: "d/a=1 b=1", user: "d/a=edited b=2", next: "d/a=2 b=2", want: "d/a=2 b=2 .rocm-prune/saved/1/d/a=edited"},
		{why: "an edited file stays", old: "a=1", user: "a=edited", next: "b=2", want: "a=edited b=2"},
		{why: "nothing goes through a user's link", old: "d/b=1", user: "mine/b=1 d->mine", next: "a=2", want: "a=2 mine/b=1 d->mine"},
		{why: "nor comes", old: "d/b=1", user: "mine/b=1 d->mine", next: "d/b=2", refusal: "is in the way"},
		{why: "a user's file in the way", old: "a=1", user: "b=u", next: "a=2 b=2", refusal: "add --merge"},
		{why: "a user's file in our directory", old: "d/b=1", user: "d/mine=u", next: "d=2", merge: true, refusal: "move it away"},
		{why: "a stranger's directory", user: "mine=u", next: "a=2", refusal: "not empty"},
		{why: "a merge", user: "mine=u d/a=u d/mine=u", next: "d/a=2", merge: true, want: "mine=u d/a=2 d/mine=u"},
		{why: "a merge removes nothing", old: "a=1", next: "b=2", merge: true, want: "a=1 b=2"},
		{why: "a mount point", user: "lost+found/x=u", next: "a=2", want: "a=2 lost+found/x=u"},
		{why: "a damaged receipt", old: "a=1", user: ".rocm-prune/receipt.json={", next: "a=2", refusal: "cannot read the receipt"},
		{why: "a receipt in the archive", next: "a=2 .rocm-prune/receipt.json={", want: "a=2"},
	} {
		t.Run(tt.why, func(t *testing.T) {
			dir, model := t.TempDir(), t.TempDir()
			if tt.old != "" {
				mustRun(t, withKernel(entries(tt.old)...), prune.Options{Directory: dir})
			}
			plant(t, dir, tt.user)
			before := snapshot(t, dir)
			_, _, err := run(withKernel(entries(tt.next)...), prune.Options{Directory: dir, Merge: tt.merge})
			if tt.refusal != "" {
				wantError(t, err, tt.refusal)
				sameTree(t, snapshot(t, dir), before)
				return
			}
			check(t, err)
			plant(t, model, tt.want+" "+sample.Kernel("gfx1151").Name+"=gfx1151")
			sameTree(t, snapshot(t, dir), snapshot(t, model))
		})
	}
}

func TestWhatIsNotROCmReplacesNoInstall(t *testing.T) {
	t.Parallel()
	opts := prune.Options{Directory: t.TempDir(), Targets: []string{"all"}}
	mustRun(t, withKernel(), opts)
	before := snapshot(t, opts.Directory)
	for _, other := range [][]byte{sample.Tar(), sample.Tar(sample.File("README", "")), sample.Tar(sample.File("bin/go", ""))} {
		_, _, err := run(other, opts)
		wantError(t, err, "does not look like the ROCm")
		sameTree(t, snapshot(t, opts.Directory), before)
	}
}

func TestAPreallocatedDownloadIsRefused(t *testing.T) {
	t.Parallel()
	whole := withKernel(sample.Entry{Name: "a", Data: sample.Noise(1, 1<<20)}, sample.Entry{Name: "b", Data: sample.Noise(2, 5<<20)})
	for _, arrived := range []int{0, 1024, 500_000} {
		_, _, err := run(append(whole[:arrived:arrived], make([]byte, len(whole)-arrived)...), prune.Options{Targets: []string{"all"}})
		wantError(t, err, "unfinished download")
	}
	mustRun(t, append(withKernel(), make([]byte, 2<<20)...), prune.Options{}) // as from tar -b 4096
}

func TestARerunWarnsOfWhatItLoses(t *testing.T) {
	t.Parallel()
	input, first := sample.Tar(someROCm()...), prune.Options{Targets: []string{"gfx1030,gfx1151"}, Kpack: prune.KpackKeep}
	for warning, next := range map[string]prune.Options{
		"":                            first,
		"lose the files of gfx1030":   {Kpack: prune.KpackKeep},
		"lose 8 .kpack files":         {Targets: first.Targets, Kpack: prune.KpackBLAS},
		"this run has --profile runt": {Targets: first.Targets, Kpack: prune.KpackKeep, Profile: "runtime"},
	} {
		first.Directory = t.TempDir()
		mustRun(t, input, first)
		next.Directory = first.Directory
		if _, report := mustRun(t, input, next); !hasWarning(report, warning) {
			t.Errorf("want %q, got %q", warning, report.Warnings)
		}
	}
}

func TestNoEntryLeadsOutside(t *testing.T) {
	t.Parallel()
	for lines, refusal := range map[string]string{
		"../x=1":                        "outside",
		"a/../../x=1":                   "outside",
		"/x=1":                          "outside",
		"h=>../secret":                  "outside",
		"l->../.. l/x=1":                "through the symlink",
		"l->../../.. h=>l h/x=1":        "through the symlink",
		"l->../../.. h=>l/secret":       "does not have",
		"d/s->x d->../../..":            "a directory of that name",
		"f=1 f/x=1":                     "not a directory",
		strings.Repeat("n", 300) + "=1": "cannot",
	} {
		outer := t.TempDir()
		plant(t, outer, "secret=s")
		_, _, err := run(withKernel(entries(lines)...), prune.Options{Directory: filepath.Join(outer, "rocm")})
		wantError(t, err, refusal)
		sameTree(t, snapshot(t, outer), map[string]string{"secret": "=s"})
	}
}

func TestALaterEntryReplacesAnEarlier(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mustRun(t, withKernel(entries("f=1 h=>f f=2 f=>f l->f l=3 d/ d=4")...), prune.Options{Directory: dir})
	got := snapshot(t, dir)
	maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasPrefix(name, "lib") })
	sameTree(t, got, map[string]string{"f": "=2", "h": "=1", "l": "=3", "d": "=4"})
}

func TestTwoRunsAtOnce(t *testing.T) {
	t.Parallel()
	for _, opts := range []prune.Options{{Directory: t.TempDir()}, {Directory: filepath.Join(t.TempDir(), "new")}, {OutputFile: filepath.Join(t.TempDir(), "a.tar")}} {
		first, input := opts, withKernel()
		r, w := io.Pipe()
		first.Input, first.Targets = r, []string{"gfx1151"}
		done := make(chan error)
		go func() {
			_, err := prune.Run(context.Background(), first)
			done <- err
		}()
		_, err := w.Write(input) // it has claimed its destination once it reads
		check(t, err)
		_, _, err = run(input, opts)
		wantError(t, err, "another rocm-prune is writing")
		check(t, errors.Join(w.Close(), <-done))
		mustRun(t, input, opts)
	}
}

func TestWrongDestinations(t *testing.T) {
	t.Parallel()
	input := save(t, withKernel())
	for words, opts := range map[string]prune.Options{
		"the output is the input": {OutputFile: input},
		"there is no directory":   {OutputFile: filepath.Join(t.TempDir(), "none", "a.tar")},
		"is a directory":          {OutputFile: t.TempDir()},
		"is not a directory":      {Directory: save(t, nil)},
	} {
		opts.Source = input
		_, _, err := run(nil, opts)
		if wantError(t, err, words); !errors.Is(err, prune.ErrUsage) {
			t.Errorf("%v is not a wrong call", err)
		}
	}
}

func TestNoOutputTakesThePlaceOfTheRules(t *testing.T) {
	t.Parallel()
	const content = "version = 1"
	rules := save(t, []byte(content))
	for _, opts := range []prune.Options{{RulesFile: rules, OutputFile: rules}, {RulesFile: rules, Index: rules}} {
		_, _, err := run(sample.Gzip(withKernel()), opts)
		if wantError(t, err, "the output is the input"); string(load(t, rules)) != content {
			t.Error("the rules are gone")
		}
	}
}

func TestAWindowsInstallThatLiesTooDeep(t *testing.T) {
	t.Parallel()
	input := withKernel(sample.File("./bin/rocblas.dll", "MZ"))
	for depth, isTooDeep := range map[int]bool{1: false, 220: true} {
		_, report := mustRun(t, input, prune.Options{Directory: filepath.Join(t.TempDir(), strings.Repeat("d", depth))})
		if hasWarning(report, "use a directory whose path is shorter") != isTooDeep {
			t.Errorf("a name of %d letters: %q", depth, report.Warnings)
		}
	}
}
