package prune_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

// entries reads the notation of listing.
func entries(lines string) (all []sample.Entry) {
	for line := range strings.FieldsSeq(lines) {
		if name, target, ok := strings.Cut(line, "->"); ok {
			all = append(all, sample.Entry{Name: name, Symlink: target})
		} else if name, target, ok := strings.Cut(line, "=>"); ok {
			all = append(all, sample.Entry{Name: name, HardLink: target})
		} else {
			name, content, _ := strings.Cut(line, "=")
			all = append(all, sample.File(name, content))
		}
	}
	return all
}

func TestLinks(t *testing.T) {
	t.Parallel()
	const own = "lib/rocblas/library/gfx1151/k"
	for _, tt := range []struct{ why, drop, input, want, unfit, warning string }{
		{why: "whole", input: "a->b b->f f=1 h=>f", want: "a->b b->f f=1 h=>f"},
		{why: "a chain goes with its file", drop: "f", input: "b->f a->b f=1 c->./a"},
		{why: "a library's names go in any order", drop: "z.so.1.3", input: "z.so->z.so.1 z.so.1->z.so.1.3 z.so.1.3=1"},
		{why: "through a directory link", drop: "d/f", input: "l->d a->l/f d/f=1 d/g=2", want: "l->d d/g=2"},
		{why: "dangling already", drop: "f", input: "a->f b->none c->/etc x=1", want: "b->none c->/etc x=1 a->f", warning: "2 links to nothing"},
		{why: "a loop", input: "a->b b->a", want: "a->b b->a", warning: "2 links"},
		{why: "a target's own", drop: "f", input: "f=1 " + own + "->../../../../f", unfit: "add --keep f"},
		{why: "written before its fate was known", drop: "f", input: "a->b b->f f=1", unfit: "--drop a"},
		{why: "it replaces a file that is written", drop: "f", input: "f=1 a=stale a->f", unfit: "--drop a"},
		{why: "a link to nothing is no match", drop: "f", input: "a->f", want: "a->f", warning: "--drop f matched nothing"},
		{why: "hard links get the bytes", drop: "f", input: "f=1 a=>f x=2 b=>f c=>a", want: "x=2 a=1 b=>a c=>a"},
		{why: "those of their time", drop: "f", input: "f=1 a=>f f=2 b=>f", want: "a=1 b=2"},
		{why: "unless they are replaced", drop: "f", input: "f=1 a=>f a=3", want: "a=3"},
		{why: "a symlink to such a link", drop: "f", input: "f=1 a=>f s->a", want: "s->a a=1"},
		{why: "a hard link to a symlink is one too", drop: "z", input: "z=1 s->z h=>s"},
		{why: "a dropped hard link", drop: "a", input: "f=1 a=>f b=>f", want: "f=1 b=>f"},
	} {
		t.Run(tt.why, func(t *testing.T) {
			server := origin.Start(origin.Config{Content: sample.Gzip(withKernel(entries(tt.input)...))})
			defer server.Close()
			out, report, err := run(nil, prune.Options{Source: server.URL, Drop: []string{tt.drop}})
			if tt.unfit != "" {
				if wantError(t, err, tt.unfit); !errors.Is(err, prune.ErrUnfit) {
					t.Errorf("%v is not unfit", err)
				}
				return
			}
			check(t, err)
			if got := listing(t, out); got != tt.want || !hasWarning(report, tt.warning) {
				t.Errorf("got %q with the warnings %q", got, report.Warnings)
			}
		})
	}
}

func TestEndlessChainsAreRefused(t *testing.T) {
	t.Parallel()
	deep, lines := strings.Repeat("d/", 1000), ""
	for i := range 40 {
		lines += fmt.Sprintf("%sl%d->%sl%d ", deep, i, strings.Repeat("e/../", 800), i-1)
	}
	_, _, err := run(withKernel(entries(deep+"e/f=1 "+lines)...), prune.Options{})
	wantError(t, err, "past the limit")
}

func TestADirectoryCanTakeASymlinkBack(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, report := mustRun(t, withKernel(entries("a->b b->f f=1 x=stale x->f")...), prune.Options{Drop: []string{"f"}, Directory: dir})
	if got := snapshot(t, dir); got["a"]+got["b"]+got["x"] != "" || report.Dropped.Entries != 4 {
		t.Errorf("got %v, with %d entries dropped", got, report.Dropped.Entries)
	}
}

func TestAHardLinkFromAStreamNamesItsRemedy(t *testing.T) {
	t.Parallel()
	const dropped = "lib/rocblas/library/gfx942/k"
	input := withKernel(entries(dropped + "=1 lib/k=>" + dropped)...)
	_, _, err := run(input, prune.Options{})
	wantError(t, err, "add --keep "+dropped)
	if out, _ := mustRun(t, input, prune.Options{Keep: []string{dropped}}); listing(t, out) != dropped+"=1 lib/k=>"+dropped {
		t.Errorf("the remedy gives %s", listing(t, out))
	}
}

func TestHardLinkTargetsMoveAndSymlinkTargetsStay(t *testing.T) {
	t.Parallel()
	out, _ := mustRun(t, withKernel(entries("top/f=1 top/h=>top/f top/s->f")...), prune.Options{StripComponents: 1, Prefix: "opt"})
	if got := listing(t, out); got != "opt/f=1 opt/h=>opt/f opt/s->f" {
		t.Errorf("got %s", got)
	}
}
