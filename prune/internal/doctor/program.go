package doctor

import (
	"cmp"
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
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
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

// usualInterpreter is the dynamic loader that would load a library that is examined by itself.
const usualInterpreter = "/lib64/ld-linux-x86-64.so.2"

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
		e.loader.UseInterpreter(cmp.Or(o.Interpreter, usualInterpreter))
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
