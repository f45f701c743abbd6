package doctor

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A program is the binary under examination, with everything that it would load. Its paths are
// paths of a [tree.OnDemand].
type program struct {
	path      string
	processes []*loader.Process // the program's process, then those of the libraries it opens at run time; nil if it cannot be read
	members   []string          // the members of all processes, without duplicates
	unopened  []opening
	whyNot    Finding // why processes is nil
}

// An opening is a ROCm library that a binary may open at run time, because the binary's data
// contains the library's name.
type opening struct{ opener, library string }

func (e *exam) loadProgram(typed string) error {
	p := &program{whyNot: found(Unknown, "no program was named").remedy("rocm-prune doctor PROGRAM")}
	if e.program = p; typed == "" {
		return nil
	}
	file, err := findProgram(typed)
	if err != nil {
		return err
	}
	p.path = e.loader.Tree.RealPath(file)
	o, err := e.loader.Object(p.path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		p.whyNot = found(Unknown, "you may not read %s", file).remedy("make it readable, as with chmod a+rx")
	case err != nil:
		p.whyNot = found(Broken, "%s cannot be loaded: %v", file, fault.Bare(err)).remedy("download or build it again")
	case o == nil:
		p.whyNot = found(Unknown, "%s is a script, or otherwise no binary for this machine", file).remedy("name the program that it starts, or the library that it opens")
	default:
		own := e.loader.Load(p.path)
		plugIns := slices.DeleteFunc(e.loader.PlugIns(own, e.rules), func(plugIn *loader.Process) bool { return !plugIn.NeedsROCm(e.rules) })
		p.processes = append([]*loader.Process{own}, plugIns...)
	}
	for i := 0; i < len(p.processes); i++ { // followOpenings adds processes
		for _, name := range text.Without(p.processes[i].Members, p.members) {
			p.members = append(p.members, name)
			e.followOpenings(p.processes[i], name)
		}
	}
	return nil
}

// findProgram returns the absolute path of a file, or of a command on PATH.
func findProgram(typed string) (string, error) {
	info, err := os.Stat(typed)
	if err != nil || info.IsDir() {
		if command, err := exec.LookPath(typed); err == nil {
			return osfile.Absolute(command)
		}
	}
	switch {
	case err != nil:
		return "", fault.Usage("cannot find the program %s: %w", typed, fault.Bare(err)).WithHint("check the path")
	case !info.Mode().IsRegular():
		return "", fault.Usage("%s is no program", typed).WithHint("name a program's file; an install goes after --rocm")
	}
	return osfile.Absolute(typed)
}

// followOpenings loads the libraries of ROCm that a member of a process may open at run time.
func (e *exam) followOpenings(process *loader.Process, member string) {
	o, p, libraries := e.loader.Behind(member), e.program, e.rules.Libraries
	isROCm, opens := loader.ComponentOf(e.rules, member) != "", libraries.Opens[loader.LibraryName(member)]
	if o.Windows || isROCm && opens == nil || !isROCm && loader.IsSystemDir(tree.Dir(member)) {
		return
	}
	counts := func(file string) bool {
		return strings.HasPrefix(path.Base(file), "lib") && loader.ComponentOf(e.rules, file) != "" && !loader.IsOneOf(file, libraries.Optional) && (!isROCm || loader.IsOneOf(file, opens))
	}
	locate := func(file string) string {
		if isROCm || !path.IsAbs(file) { // the text before the name may be no directory at all
			file = path.Base(file)
		}
		return e.loader.Locate(process, member, file)
	}
	// A program often tries several file names for one library, and needs only one of them to
	// work.
	isSettled := map[string]bool{}
	reached, _ := o.ReadMentionedPaths(func(file string) bool { return counts(file) && locate(file) != "" }) // the loader reports damage
	named, _ := o.ReadMentionedPaths(counts)
	slices.SortStableFunc(named, func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") })
	for _, file := range slices.Concat(reached, named) {
		realPath, _ := e.loader.Tree.Resolve(locate(file))
		switch {
		case isSettled[loader.LibraryName(file)]:
		case realPath == "":
			p.unopened = append(p.unopened, opening{member, file})
		case !slices.ContainsFunc(p.processes, func(other *loader.Process) bool { return other.Needs[realPath] != nil }):
			p.processes = append(p.processes, e.loader.Load(locate(file), p.processes[0], process))
		}
		isSettled[loader.LibraryName(file)] = true
	}
}

func (e *exam) codeFindings() (findings []Finding) {
	if e.program.members == nil {
		return []Finding{found(Unknown, "there is no program to read")}
	}
	rebuild := "get a build for your GPU, or build it with -DGPU_TARGETS='" + strings.Join(e.targets, ";") + "'"
	for _, name := range e.program.members {
		code, err := e.loader.Behind(name).ReadGPUCode()
		file, has := tree.OnDisk(name), list(check.CodeTargets(code))
		for _, own := range code {
			for i := range own { // the driver does not tell whether a GPU is the -strict variant of its target
				own[i] = rules.BaseTarget(own[i])
			}
		}
		lacking, partly := check.CodeGaps(e.rules, name, code, e.targets)
		switch isROCm := loader.ComponentOf(e.rules, name) != ""; {
		case isROCm && has != "" && lacking != nil:
			findings = append(findings, found(Warning, "%s has no code for %s, so the calls that need it fail", file, list(lacking)).remedy("use a ROCm that was built for your GPU"))
		case isROCm, err == nil && has == "":
		case err != nil:
			findings = append(findings, found(Unknown, "the GPU code of %s cannot be read", file))
		case len(e.targets) == 0:
			findings = append(findings, found(Unknown, "%s has code for %s, but no GPU is known", file, has))
		case lacking != nil:
			findings = append(findings, e.forSomeGPUs(found(Broken, "%s has no code for %s, only for %s", file, list(lacking), has).remedy("%s", rebuild), lacking))
		case partly != nil:
			findings = append(findings, found(Warning, "%s has code for %s from only some of its source files", file, list(partly)).remedy("%s", rebuild))
		default:
			findings = append(findings, found(OK, "%s has code for %s", file, list(e.targets)))
		}
	}
	return orElse(findings, found(OK, "it has none of its own, so none can be for another GPU"))
}
