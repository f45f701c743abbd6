package doctor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

const envLineForAnyInstall = `with your install for DIR: eval "$(rocm-prune env DIR)"`

// A rocmTree is an install or a bundle, with the result of checking it.
type rocmTree struct {
	dir     string // absolute; empty if none is known
	library string // a library that the program loads from this tree; may be empty

	subject *check.Subject
	result  *check.Result // nil if it has not been checked
	version check.Version // major and minor; nil if unknown
	whyNot  Finding
}

// openInstalls checks the install named by --rocm, and each ROCm tree that the program loads
// libraries from. If there is neither, it checks the bundle that contains the program, or else
// ROCM_PATH.
func (e *exam) openInstalls(ctx context.Context, named string) error {
	add := func(dir string) *rocmTree {
		dir, _ = osfile.Absolute(dir) // fails only without a working directory, which the check then reports
		for _, in := range e.installs {
			if strings.HasPrefix(e.loader.Tree.RealPath(dir)+"/", e.loader.Tree.RealPath(in.dir)+"/") {
				return in
			}
		}
		e.installs = append(e.installs, &rocmTree{dir: dir})
		return e.installs[len(e.installs)-1]
	}
	if named != "" {
		add(named)
	}
	for _, name := range slices.Sorted(slices.Values(e.program.members)) {
		if loader.ComponentOf(e.rules, name) != "" {
			root := e.rootAbove(name, receipt.BundlePath, receipt.Path, ".info/version",
				loader.HiddenPackDir, loader.VisiblePackDir)
			in := add(cmp.Or(root, tree.OnDisk(tree.Dir(name))))
			in.library = cmp.Or(in.library, tree.OnDisk(name))
		}
	}
	dir := cmp.Or(e.rootAbove(e.program.path, receipt.BundlePath), os.Getenv("ROCM_PATH"))
	if e.installs == nil && dir != "" {
		add(dir)
	}
	for i, in := range e.installs {
		err := e.check(ctx, in)
		switch {
		case err == nil:
		case ctx.Err() != nil, errors.Is(err, fault.ErrUsage) && named != "" && i == 0:
			return err
		case errors.Is(err, fault.ErrUsage) && in.library == "":
			in.whyNot = found(Broken, "ROCM_PATH is wrong: %v", err).remedy(envLineForAnyInstall)
		default:
			in.whyNot = found(Broken, "%v", err).remedy("%s", fault.Hint(err))
		}
	}
	if e.installs == nil {
		e.installs = []*rocmTree{{whyNot: found(Unknown, "ROCM_PATH is not set, so no install is known").remedy("name yours with --rocm DIR, or make one: rocm-prune install ~/rocm")}}
	}
	return nil
}

// rootAbove returns the nearest directory above the file name that contains one of the paths in
// marks, or "".
func (e *exam) rootAbove(name string, marks ...string) string {
	for dir := tree.Dir(name); dir != ""; dir = tree.Dir(dir) {
		if slices.ContainsFunc(marks, func(mark string) bool { return e.loader.Tree.At(dir+"/"+mark) != nil }) {
			return tree.OnDisk(dir)
		}
	}
	return ""
}

func (e *exam) check(ctx context.Context, in *rocmTree) (err error) {
	if realPath := e.loader.Tree.RealPath(in.dir); realPath == "usr" || in.dir == "/" || loader.IsSystemDir(realPath) {
		in.whyNot = found(Unknown, "%s holds the whole system, whose packages are not checked", in.dir)
		return nil
	}
	in.subject, err = check.Open(in.dir, e.rules)
	if err != nil {
		return err
	}
	in.version = check.ParseVersion(regexp.MustCompile(`^\d+\.\d+`).FindString(in.subject.Version()))
	// doctor asks only whether ROCm works on this machine, so every library in this machine's
	// ld.so.cache, except ROCm's own, counts as provided by the system. What a program loads from
	// the tree is judged in the step "libraries", and the tree's other binaries do not matter to it.
	system := slices.DeleteFunc(slices.Collect(maps.Keys(e.loader.Cache)), func(name string) bool { return loader.ComponentOf(e.rules, name) != "" })
	in.result, err = check.Run(ctx, in.subject, check.Options{
		Rules: e.rules, System: loader.LibraryNames(system), SkipsLoading: in.library != "", SkipsGPUCode: true,
	})
	return err
}

// loadedInstall returns the first install that the program loads a library from. If there is none,
// it returns the first install.
func (e *exam) loadedInstall() *rocmTree {
	return e.installs[max(0, slices.IndexFunc(e.installs, func(in *rocmTree) bool { return in.library != "" }))]
}

// serves reports whether the program would get a target's kernels from an install, as far as is known.
func (e *exam) serves(in *rocmTree, target string) bool {
	_, _, isElsewhere := e.storeVariable("rocblas", target)
	return isElsewhere || in.result == nil || in.result.Serves(in.subject.Tree, e.rules, target)
}

func (e *exam) installFindings() (findings []Finding) {
	for _, in := range e.installs {
		for _, f := range e.findingsOf(in) {
			if f.State == Broken && in.library == "" && e.loadedInstall() != in { // the user named this install, but the program loads another
				f.State = Warning
			}
			findings = append(findings, f)
		}
	}
	return findings
}

func (e *exam) findingsOf(in *rocmTree) (findings []Finding) {
	r, serves := in.result, func(target string) bool { return e.serves(in, target) }
	if r == nil {
		return []Finding{in.whyNot}
	}
	findings = e.faultFindings(in)
	if lacking := slices.DeleteFunc(slices.Clone(e.targets), serves); len(lacking) > 0 {
		has := slices.DeleteFunc(slices.Clone(r.Targets), func(target string) bool { return !serves(rules.BaseTarget(target)) })
		f := found(Broken, "%s has no kernels for %s; it is for %s", in.dir, list(lacking), cmp.Or(list(has), "no GPU"))
		f = e.withOverride(f.remedy("%s", e.addTargets(in, lacking)), lacking, serves)
		findings = append(findings, f.forTargets(lacking))
	}
	passes := "passes its check"
	if len(r.Faults) > 0 {
		passes += ", but for files that would not be used here"
	}
	return orElse(append(findings, e.absentPackFindings(in)...), found(OK, "%s %s; it has ROCm %s, for %s",
		in.dir, passes, cmp.Or(r.Version, "of an unknown version"), cmp.Or(list(r.Targets), "any GPU")))
}

// faultFindings sums up those faults of an install's check that matter to this machine's GPUs.
func (e *exam) faultFindings(in *rocmTree) []Finding {
	relevant := *in.result
	relevant.Faults = nil
	var harmed []string
	for _, f := range in.result.Faults {
		gpus := slices.DeleteFunc(slices.Clone(e.targets), func(gpu string) bool { return !in.result.Harms(f, gpu) })
		if !e.isInReplacedStore(f.Path) && (len(gpus) > 0 || len(e.targets) == 0) {
			relevant.Faults, harmed = append(relevant.Faults, f), append(harmed, gpus...)
		}
	}
	err := relevant.Err()
	if err == nil {
		return nil
	}
	f := found(Broken, "%s fails its check: %v", in.dir, err).
		remedy("%s lists all faults; %s", text.Command("check", in.dir), fault.Hint(err))
	return []Finding{f.forTargets(harmed)}
}

func (e *exam) addTargets(in *rocmTree, targets []string) string {
	built := text.Without(targets, e.rules.Unbuilt)
	if len(built) == 0 {
		return "use another GPU or backend, since AMD builds no ROCm for " + list(targets)
	}
	return in.subject.AddTargets(built...)
}

// fileNamed returns the absolute path of a file of the install whose base name matches, or "".
func (in *rocmTree) fileNamed(matches func(base string) bool) string {
	if in.result == nil {
		return ""
	}
	for _, name := range slices.DeleteFunc(in.subject.Tree.Names(), func(name string) bool { return !matches(path.Base(name)) }) {
		if _, node := in.subject.Tree.Resolve(name); node.IsFile() {
			return filepath.Join(in.dir, name)
		}
	}
	return ""
}

// isServedByEnv reports whether "rocm-prune env" lets programs find a library of the install.
func (in *rocmTree) isServedByEnv(file string) bool {
	return filepath.Base(file) == "libomp.so" || filepath.Dir(file) == filepath.Join(in.dir, in.subject.LibraryDir())
}

func (in *rocmTree) envLine() string {
	return `eval "$(rocm-prune env ` + text.ShellWord(in.dir) + `)"`
}
