package loader

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
)

// A Kind is a reason why a process does not start.
type Kind int

// The kinds.
const (
	NotFound        Kind = iota // a library is not in the tree; without HasSystem, the user's system may have it
	Unloadable                  // a library is there, but is unreadable or damaged
	SkipsSystemDirs             // -z nodefaultlib hides a library of the system
	NoInterpreter
	NotExecutable
	ExecutableStack
	Mismatch    // a library lacks a symbol or a symbol version
	NewerSystem // like Mismatch, but the library is glibc or libstdc++
	Damaged
)

// A Problem is one reason why a process does not start.
type Problem struct {
	Kind    Kind
	Path    string // the member that has the problem
	Root    string // the first member of the process
	Library string // the name that was looked for, or the path that was found
	Text    string // the description, worded to follow Path in a sentence
	IsMaybe bool   // whether the problem occurs depends on the user's machine, or on the program that opens the plug-in
}

// A judge is the state of one call of Judge. It reads the symbols of each object at most once.
type judge struct {
	*Loader
	processes []*Process
	p         *Process // the one being judged
	problems  []Problem

	symbols  map[string]*object.Symbols // by real path
	unmet    map[string][]string        // see unmetImports
	compared map[[2]string]bool         // a member and one of its libraries
}

// Judge returns the reasons why some programs and their plug-ins would not load. They are judged
// together, since a plug-in may rely on what a program has loaded. Missing libraries come first,
// because they cause many of the other problems.
func (l *Loader) Judge(processes []*Process) []Problem {
	j := &judge{Loader: l, processes: processes, symbols: map[string]*object.Symbols{}, unmet: map[string][]string{}, compared: map[[2]string]bool{}}
	for _, j.p = range processes {
		for _, problem := range j.p.notFound {
			isFromHost := problem.IsMaybe && slices.ContainsFunc(processes, func(host *Process) bool { return host.isProgram && host.outside[problem.Library] })
			if !isFromHost {
				j.add(problem)
			}
		}
	}
	for _, j.p = range processes {
		if j.p.isProgram && !l.Behind(j.p.Members[0]).Windows {
			j.checkProgram(j.p.Members[0])
		}
		for _, name := range j.p.Members {
			j.checkStack(name)
			j.checkSymbols(name)
			j.checkUnversioned(name)
		}
	}
	return j.problems
}

func (j *judge) add(problem Problem) {
	problem.Root = j.p.Members[0]
	j.problems = append(j.problems, problem)
}

// noteNotFound records why the member name of p does not get the library needed from the tree.
// obstacle is a file with that library's name that could not be loaded, or "".
func (l *Loader) noteNotFound(p *Process, name, needed, obstacle string) {
	s := p.searchers[name]
	problem := Problem{Kind: NotFound, Path: name, Library: needed, Text: "does not find " + needed}
	hidden := Problem{Kind: SkipsSystemDirs, Path: name, Library: needed, Text: "cannot find the system's " + needed + ", since it was linked with -z nodefaultlib"}
	isHidden := s.SkipsSystemDirs && !isDynamicLoader(needed) && !p.outside[needed]
	switch {
	case l.HasSystem && isDynamicLoader(needed): // the kernel has loaded it
		return
	case l.HasSystem && obstacle != "":
		realPath, _ := l.Tree.Resolve(obstacle)
		_, err := l.read(realPath)
		problem.Kind, problem.Text = Unloadable, fmt.Sprintf("cannot load %s: %v", l.Show(obstacle), fault.Bare(cmp.Or(err, object.ErrOtherKind)))
	case l.HasSystem && isHidden && l.Cache[needed] != nil:
		problem = hidden
	case !l.HasSystem && isHidden && !slices.ContainsFunc(s.OwnPath(), path.IsAbs):
		hidden.IsMaybe = !p.isProgram
		p.notFound = append(p.notFound, problem, hidden)
		return
	}
	p.notFound, p.outside[needed] = append(p.notFound, problem), true
	if needed == "libstdc++.so.6" {
		p.outside["libm.so.6"], p.outside["libgcc_s.so.1"] = true, true
	}
}

func isDynamicLoader(file string) bool {
	return IsOneOf(file, []string{"ld-linux*", "ld-musl*", "ld64", "ld-lsb*"})
}

// checkProgram finds what makes Linux refuse a program before any library is looked for.
func (j *judge) checkProgram(name string) {
	interpreter := j.Behind(name).Interpreter
	dir := strings.TrimPrefix(path.Dir(interpreter), "/usr") + "/"
	isUsual := !j.HasSystem && (strings.HasPrefix(dir, "/lib/") || dir == "/lib64/") && isDynamicLoader(interpreter)
	isThere := slices.ContainsFunc(j.Expand([]string{interpreter}, name), func(file string) bool { return j.Behind(file) != nil }) && !strings.HasPrefix(interpreter, "$")
	startedBy := "is started by the loader " + interpreter
	switch {
	case interpreter == "", isUsual:
	case !isThere && j.HasSystem:
		j.add(Problem{Kind: NoInterpreter, Path: name, Library: interpreter, Text: startedBy + ", which this machine lacks"})
	case !isThere:
		j.add(Problem{Kind: NoInterpreter, Path: name, Library: interpreter, Text: startedBy + ", which other machines lack"})
	case mayNotExecute(interpreter):
		j.add(Problem{Kind: NotExecutable, Path: name, Text: startedBy + ", which " + notExecutable})
	}
	if mayNotExecute(j.Tree.At(name).Disk) {
		isOnlyTheDisk := j.Tree.At(name).Mode&0o111 != 0 // the tree may be run from another disk, or by another user
		j.add(Problem{Kind: NotExecutable, Path: name, Text: notExecutable, IsMaybe: !j.HasSystem && isOnlyTheDisk})
	}
}

const notExecutable = "may not be executed: it lacks its x bit, or lies on a disk that is mounted with noexec"

func mayNotExecute(file string) bool {
	_, err := exec.LookPath(file)
	return errors.Is(err, fs.ErrPermission)
}

// checkStack reports a member of a plug-in that needs an executable stack. glibc 2.41 and newer
// refuse to open such a library at run time, unless the program's stack is executable already.
func (j *judge) checkStack(name string) {
	if j.p.isProgram || !j.Behind(name).WantsExecutableStack {
		return
	}
	programs := slices.DeleteFunc(slices.Clone(j.processes), func(p *Process) bool { return !p.isProgram })
	isGranted := len(programs) > 0 && !slices.ContainsFunc(programs, func(p *Process) bool { return p.Needs[name] == nil && !j.Behind(p.Members[0]).WantsExecutableStack })
	libc := j.Behind(j.p.loaded["libc.so.6"])
	if !isGranted && (!j.HasSystem || libc != nil && slices.Contains(libc.Versions, "GLIBC_2.41")) {
		j.add(Problem{Kind: ExecutableStack, Path: name, Text: "wants an executable stack, so glibc 2.41 and newer refuse to open it at run time", IsMaybe: !j.HasSystem})
	}
}

// Remedy returns what the maker of the binary can do about the problem. It returns "" for
// NotFound, where the remedy depends on the location of the missing library.
func (p Problem) Remedy() string {
	return map[Kind]string{
		Unloadable:      "make that file readable, or if it is damaged, replace it",
		SkipsSystemDirs: "link it without that flag",
		NoInterpreter:   "link it with the system's loader",
		NotExecutable:   "give it that bit with chmod +x, or move it to another disk",
		ExecutableStack: "link it with -Wl,-z,noexecstack",
		Mismatch:        "give it the libraries that it was built against, or build it against these",
		NewerSystem:     "it was built on a newer system; get a build for an older one, or run it in a container",
		Damaged:         "download or build it again",
	}[p.Kind]
}
