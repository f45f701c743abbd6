package check

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
)

// libraries is the state of the check that every library resolves.
type libraries struct {
	*checker
	loader *loader.Loader
	byName map[string][]string // all paths, by base name in lower case
	needs  map[string][]loader.Need
}

// checkLibraries loads each program, and then each library that none of them loads.
func (c *checker) checkLibraries(ctx context.Context) error {
	l := &libraries{c, loader.New(c.Tree), map[string][]string{}, map[string][]loader.Need{}}
	l.loader.Root = c.Root
	var programs, others []string
	for _, name := range c.names {
		base := strings.ToLower(path.Base(name))
		l.byName[base] = append(l.byName[base], name)
		switch o, err := l.loader.Object(name); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			l.missing(Finding{Path: name, Problem: fmt.Sprintf("is damaged: %v", fault.Bare(err))}, name, l.fromInput(name))
		case o != nil && o.IsProgram:
			l.checkRunPath(o, name)
			programs = append(programs, name)
		case o != nil:
			l.checkRunPath(o, name)
			others = append(others, name)
		}
	}

	host := loader.NewProcess() // for libraries that are opened at run time
	for _, name := range programs {
		p := loader.NewProcess()
		if l.load(p, name); c.IsBundle {
			host.Absorb(p)
		}
	}
	for _, name := range others {
		if _, loaded := l.needs[name]; !loaded {
			l.load(host.Fork(), name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.needs)) {
		c.result.Binaries = append(c.result.Binaries, Binary{name, l.needs[name]})
	}
	slices.Sort(c.result.System)
	c.result.System = slices.Compact(c.result.System)
	return nil
}

// fromInput reports whether an object is one of AMD's, whose flaws we only pass on.
func (l *libraries) fromInput(name string) bool { return !l.IsBundle && l.Receipt.Find(name) != nil }

func (l *libraries) load(p *loader.Process, root string) {
	l.loader.Load(p, root)
	// The root first: where its run path is wrong, all else follows from that.
	for _, name := range append([]string{root}, slices.Sorted(maps.Keys(p.Needs))...) {
		o, _ := l.loader.Object(name)
		if _, known := l.needs[name]; !known || name == root {
			l.needs[name] = p.Needs[name]
		}
		for _, need := range p.Needs[name] {
			if need.Path == "" {
				l.unresolved(o, name, root, need.Name)
			}
		}
	}
}

func (l *libraries) unresolved(o *loader.Object, name, root, needed string) {
	if loader.IsSystem(l.Rules, needed, o.Windows) || loader.IsOneOf(needed, l.System) {
		if o.Windows {
			needed = strings.ToLower(needed)
		}
		l.result.System = append(l.result.System, needed)
		return
	}
	f := Finding{
		Path: name, Problem: fmt.Sprintf("needs %s, which is neither in the tree nor a known part of the system", needed),
		Remedy: "add the library, or if the user's system provides it, say so with --system " + text.ShellWord(needed),
	}
	for _, elsewhere := range l.byName[strings.ToLower(path.Base(needed))] {
		if !o.Windows && path.Base(elsewhere) != path.Base(needed) {
			continue
		}
		if !l.loader.Suits(o, elsewhere) {
			f.Problem, f.Remedy = fmt.Sprintf("needs %s, but %s is not a library that it can load", needed, elsewhere), ""
			continue
		}
		f.Problem = fmt.Sprintf("cannot reach %s by its run path", elsewhere)
		if f.Remedy = l.runPathRemedy(o, name, root, elsewhere); o.Windows {
			f.Problem, f.Remedy = fmt.Sprintf("cannot reach %s, which is not beside the program", elsewhere), "put the two in one directory"
		}
		break
	}
	l.missing(f, needed, l.fromInput(name))
}
