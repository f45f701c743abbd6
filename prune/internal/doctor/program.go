package doctor

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

func newHost() *loader.Host { return loader.NewHost(os.Getenv("LD_LIBRARY_PATH"), "/etc/ld.so.cache") }

// A program is a binary with all that it would load. Its paths are those of the host's tree.
type program struct {
	host  *loader.Host
	rules *rules.Rules

	path     string
	backends []string                 // libraries beside it that use ROCm, which it may open at run time
	needs    map[string][]loader.Need // by the real path of each object; nil if it cannot be read
	whyNot   Finding
}

func loadProgram(host *loader.Host, rs *rules.Rules, typed string) (*program, error) {
	p := &program{host: host, rules: rs}
	if typed == "" {
		p.whyNot = found(Unknown, "no program was named").remedy("rocm-prune doctor PROGRAM")
		return p, nil
	}
	file, err := findProgram(typed)
	if err != nil {
		return nil, err
	}
	p.path = host.See(file)
	o, err := host.Object(p.path)
	switch {
	case err != nil:
		p.whyNot = found(Broken, "%s cannot be loaded: %v", file, fault.Bare(err)).remedy("check its permissions, or download or build it again")
	case o == nil:
		p.whyNot = found(Unknown, "%s is a script, or otherwise no binary for this machine", file).remedy("name the program that it starts, or the library that it opens")
	default:
		p.load()
	}
	return p, nil
}

// findProgram returns the absolute path of a file, or of a command on PATH.
func findProgram(typed string) (string, error) {
	file := typed
	info, err := os.Stat(file)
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
	return osfile.Absolute(file)
}

func (p *program) load() {
	var neighbours []string
	entries, _ := os.ReadDir(loader.OnDisk(tree.Dir(p.path))) // if we may not list it, neither may the program
	for _, entry := range entries {
		if loader.IsLibraryFile(entry.Name()) {
			neighbours = append(neighbours, p.host.See(loader.OnDisk(path.Join(tree.Dir(p.path), entry.Name()))))
		}
	}
	process := p.host.Start(p.path)
	p.needs = process.Needs
	for _, name := range neighbours {
		if p.needs[name] != nil || !p.host.Suits(p.host.Behind(p.path), name) || componentOf(p.rules, path.Base(name)) != "" {
			continue
		}
		opened := process.Fork()
		p.host.Open(opened, name)
		// A backend for another maker's GPU may well lack its libraries.
		if p.usesROCm(opened.Needs) {
			p.backends = append(p.backends, name)
			maps.Copy(opened.Needs, p.needs)
			p.needs = opened.Needs
		}
	}
}

func (p *program) usesROCm(needs map[string][]loader.Need) bool {
	for _, own := range needs {
		if slices.ContainsFunc(own, func(need loader.Need) bool { return componentOf(p.rules, need.Name) != "" }) {
			return true
		}
	}
	return false
}

// rocmDirs returns the directories from which the program gets ROCm's libraries, each with one of them.
func (p *program) rocmDirs() map[string]string {
	dirs := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(p.needs)) {
		if componentOf(p.rules, path.Base(name)) != "" {
			dirs[tree.Dir(name)] = cmp.Or(dirs[tree.Dir(name)], name)
		}
	}
	return dirs
}

// ownInstall returns the bundle that the program lies in, or else the install that it loads from, or "".
func (p *program) ownInstall() string {
	has := func(dir, file string) bool {
		_, err := os.Stat(filepath.Join(loader.OnDisk(dir), file))
		return err == nil
	}
	for dir := tree.Dir(p.path); dir != ""; dir = tree.Dir(dir) {
		if has(dir, install.BundlePath) {
			return loader.OnDisk(dir)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(p.rocmDirs())) {
		root := tree.Dir(dir)
		if has(root, install.ReceiptPath) || has(root, ".info/version") {
			return loader.OnDisk(root)
		}
	}
	return ""
}

func (p *program) isForWindows() bool { return p.needs != nil && p.host.Behind(p.path).Windows }

func (p *program) codeFindings(targets []string) (findings []Finding) {
	if p.needs == nil {
		return []Finding{found(Unknown, "there is no program to read")}
	}
	code, unread := check.NewProgram(p.host, p.rules, p.needs).GPUCode(targets)
	for _, c := range code {
		rebuild := "get a build for your GPU, or build it with -DGPU_TARGETS='" + strings.Join(targets, ";") + "'"
		switch {
		case len(targets) == 0:
			findings = append(findings, found(Unknown, "%s has code for %s, but no GPU is known", c.Path, list(c.Targets)))
		case len(c.Lacks) > 0:
			f := found(Broken, "%s has no code for %s, only for %s", c.Path, list(c.Lacks), list(c.Targets))
			findings = append(findings, forSomeGPUs(f.remedy("%s", rebuild), c.Lacks, targets))
		case len(c.Partly) > 0:
			findings = append(findings, found(Warning, "%s has code for %s from only some of its source files", c.Path, list(c.Partly)).remedy("%s", rebuild))
		default:
			findings = append(findings, found(OK, "%s has code for %s", c.Path, list(targets)))
		}
	}
	for _, file := range unread {
		findings = append(findings, found(Unknown, "the GPU code of %s cannot be read", file))
	}
	return orElse(findings, found(OK, "it has none of its own, so none can be for another GPU"))
}
