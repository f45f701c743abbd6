package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
)

// checkStartup finds what makes Linux or glibc refuse a binary whose libraries are all there.
func (c *checker) checkStartup() {
	programs, plugIns := c.findProcesses()
	for _, p := range programs {
		c.checkInterpreter(p.members[0])
		for _, name := range p.members {
			if needed := c.systemLibraryOutOfReach(p, name); needed != "" {
				c.flaw(c.skipsSystemDirs(name, needed), c.excuseFor(name))
			}
		}
	}
	for _, p := range plugIns {
		for _, name := range p.members {
			isLoadedAlready := len(programs) > 0 && !slices.ContainsFunc(programs, func(host process) bool { return !slices.Contains(host.members, name) })
			if !isLoadedAlready {
				c.checkOpened(p, name, programs)
			}
		}
	}
}

func (c *checker) checkInterpreter(name string) {
	interpreter := c.loader.Behind(name).Interpreter
	dir := strings.TrimPrefix(path.Dir(interpreter), "/usr") + "/"
	isUsual := (strings.HasPrefix(dir, "/lib/") || dir == "/lib64/") && isDynamicLoader(interpreter)
	isInTree := c.Root != "" && strings.HasPrefix(interpreter, c.Root+"/") && c.loader.Behind(interpreter[len(c.Root)+1:]) != nil
	if interpreter == "" || isUsual || isInTree || loader.IsOneOf(interpreter, c.System) {
		return
	}
	c.flaw(Finding{
		name, "is started by the loader " + interpreter + ", which other machines lack",
		"link it with the system's loader, or if the user's system has that file, say so with --system " + loader.LibraryName(interpreter),
	}, c.excuseFor(name))
}

// checkOpened warns of what may keep dlopen from loading a library. That depends on
// the host program and on the user's glibc, and so is no fault.
func (c *checker) checkOpened(p process, name string, hosts []process) {
	if c.loader.Behind(name).WantsExecutableStack {
		c.warn(Finding{name, "wants an executable stack, so glibc 2.41 and newer refuse to open it at run time", c.relinkRemedy(name, "with -Wl,-z,noexecstack")})
	}
	needed := c.systemLibraryOutOfReach(p, name)
	if needed != "" && !slices.ContainsFunc(hosts, func(host process) bool { return slices.Contains(host.systemLibraries(), needed) }) {
		c.warn(c.skipsSystemDirs(name, needed))
	}
}

// systemLibraryOutOfReach returns one that a binary with -z nodefaultlib needs, and that
// nothing else has brought into the process, or "".
func (c *checker) systemLibraryOutOfReach(p process, name string) string {
	o := c.loader.Behind(name)
	if !o.SkipsSystemDirs || slices.ContainsFunc(o.OwnPath(), path.IsAbs) {
		return ""
	}
	others := process{outside: map[string]bool{}}
	if !o.IsProgram { // whose libraries are the first to be looked for
		others.outside["libc.so.6"] = true
		for _, member := range p.members {
			for _, need := range c.result.needsOf(member) {
				if !c.loader.Behind(member).SkipsSystemDirs {
					others.outside[need.Name] = true
				}
			}
		}
	}
	for _, need := range c.result.needsOf(name) {
		if need.Path == "" && !isDynamicLoader(need.Name) && !slices.Contains(others.systemLibraries(), need.Name) {
			return need.Name
		}
	}
	return ""
}

func (c *checker) skipsSystemDirs(name, needed string) Finding {
	return Finding{name, fmt.Sprintf("cannot find the system's %s, since it was linked with -z nodefaultlib", needed), c.relinkRemedy(name, "without that flag")}
}

func (c *checker) relinkRemedy(name, how string) string {
	if c.isAMDs(name) {
		return "use another release of ROCm"
	}
	return "link it " + how
}
