package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/rules"
)

const installRemedy = "rocm-prune install ~/rocm"

// A rocmTree is an install or a bundle, with its check.
type rocmTree struct {
	rules    *rules.Rules
	dir      string // absolute; empty if none is known
	realPath string // in the host's tree

	subject *check.Subject
	result  *check.Result // nil if it has not been checked
	whyNot  Finding
}

// openInstall checks the named install, or else that of ROCM_PATH, or else the program's own.
func openInstall(ctx context.Context, host *loader.Host, rs *rules.Rules, named string, app *program) (*rocmTree, error) {
	in := &rocmTree{rules: rs}
	dir := cmp.Or(named, os.Getenv("ROCM_PATH"), app.ownInstall())
	if dir == "" {
		in.whyNot = found(Unknown, "ROCM_PATH is not set, so no install is known").remedy("name yours with --rocm DIR, or make one: %s", installRemedy)
		return in, nil
	}
	dir, err := osfile.Absolute(dir)
	if err != nil {
		return nil, fault.Usage("cannot find the install: %w", err).WithHint("check the path")
	}
	in.dir, in.realPath = dir, host.See(dir)
	if in.realPath == "usr" || dir == "/" {
		in.whyNot = found(Unknown, "%s holds the whole system, whose packages are not checked", dir)
		return in, nil
	}
	err = in.check(ctx, host)
	switch {
	case err == nil:
	case ctx.Err() != nil, errors.Is(err, fault.ErrUsage) && named != "":
		return nil, err
	case errors.Is(err, fault.ErrUsage) && os.Getenv("ROCM_PATH") != "":
		in.whyNot = found(Broken, "ROCM_PATH is wrong: %v", err).remedy(envLineForAnyInstall)
	default:
		in.whyNot = found(Broken, "%v", err).remedy("%s", fault.Hint(err))
	}
	return in, nil
}

func (in *rocmTree) check(ctx context.Context, host *loader.Host) (err error) {
	in.subject, err = check.Open(in.dir, in.rules)
	if err != nil {
		return err
	}
	// The question is whether it works here, so a library that this system has is no fault.
	system := slices.DeleteFunc(host.Cached(), func(name string) bool { return componentOf(in.rules, name) != "" })
	in.result, err = check.Run(ctx, in.subject, check.Options{Rules: in.rules, System: loader.LibraryNames(system)})
	return err
}

// serves reports whether the install has a target's kernels, as far as is known.
func (in *rocmTree) serves(target string) bool {
	return in.result == nil || check.HasKernels(in.subject, in.rules, in.result, target)
}

func (in *rocmTree) findings(targets []string) (findings []Finding) {
	if in.result == nil {
		return []Finding{in.whyNot}
	}
	r, past := in.result, in.subject.Past
	if len(r.Faults) > 0 {
		findings = append(findings, found(Broken, "%s fails its check: %v", in.dir, r.Err()).
			remedy("%s lists all faults; %s", text.Command("check", in.dir), fault.Hint(r.Err())))
	}
	lacking := slices.DeleteFunc(slices.Clone(targets), in.serves)
	if len(lacking) > 0 {
		has := slices.DeleteFunc(slices.Clone(r.Targets), func(target string) bool { return !in.serves(target) })
		f := found(Broken, "%s has no kernels for %s; it is for %s", in.dir, list(lacking), cmp.Or(list(has), "no GPU"))
		findings = append(findings, forSomeGPUs(f.remedy("%s", in.addTargets(lacking)), lacking, targets))
	}
	findings = orElse(findings, found(OK, "%s passes its check; it has ROCm %s, for %s",
		in.dir, cmp.Or(r.Version, "of an unknown version"), cmp.Or(list(r.Targets), "any GPU")))
	if len(r.WithoutPacks) > 0 || in.canUpgrade() && past.Options.Kpack == string(rules.KpackDrop) {
		findings = append(findings, found(Warning, "it lacks .kpack files, so a program such as llama.cpp may abort with hipErrorInvalidImage").
			remedy("%s", in.subject.Change("--kpack", "keep")))
	}
	return findings
}

func (in *rocmTree) canUpgrade() bool {
	return in.result != nil && in.subject.Receipt != nil && !in.subject.IsBundle
}

func (in *rocmTree) addTargets(targets []string) string {
	unbuilt := slices.DeleteFunc(slices.Clone(targets), func(target string) bool { return !slices.Contains(in.rules.Unbuilt, target) })
	if len(unbuilt) == len(targets) {
		return "use another GPU or backend, since AMD builds no ROCm for " + list(unbuilt)
	}
	return in.subject.AddTargets(text.Without(targets, unbuilt)...)
}

// holds reports whether a path of the host's tree lies in the install.
func (in *rocmTree) holds(name string) bool {
	return in.realPath != "" && strings.HasPrefix(name, in.realPath+"/")
}

// filesNamed returns the absolute paths of the install's files whose base name matches.
func (in *rocmTree) filesNamed(matches func(base string) bool) (files []string) {
	if in.result == nil {
		return nil
	}
	for _, name := range in.subject.Tree.Names() {
		_, node := in.subject.Tree.Resolve(name)
		if node.IsFile() && matches(filepath.Base(name)) {
			files = append(files, filepath.Join(in.dir, name))
		}
	}
	return files
}

// componentOf returns the component of ROCm that a library's file belongs to, or "".
// The system libraries that ROCm brings along do not count.
func componentOf(rs *rules.Rules, file string) string {
	components := text.Without(slices.Concat(rs.ComponentsOf("lib/"+file), rs.ComponentsOf("bin/"+file)), []string{"base"})
	if len(components) == 0 || !loader.IsLibraryFile(file) {
		return ""
	}
	return components[0]
}

const envLineForAnyInstall = `with your install for DIR: eval "$(rocm-prune env DIR)"`
