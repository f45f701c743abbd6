package check

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
)

// checkLoading turns the loader's problems into findings, each with its remedy.
func (c *checker) checkLoading() {
	for _, problem := range c.loader.Judge(c.processes) {
		name := problem.Path
		library, _ := c.Tree.Resolve(problem.Library)
		f := Finding{name, problem.Text, problem.Remedy()}
		switch kind := problem.Kind; {
		case kind == loader.NotFound:
			c.unresolved(name, problem.Root, problem.Library)
			continue
		case kind == loader.NotExecutable && (c.NewBundle != nil || c.Receipt.Find(name) != nil):
			continue // the mode is checked against the receipt, or set when the bundle is written
		case kind == loader.NoInterpreter && loader.IsOneOf(problem.Library, c.System),
			kind == loader.Mismatch && c.explained[library], kind == loader.Damaged && c.explained[name]:
			continue
		case kind == loader.NoInterpreter:
			f.Remedy += ", or if the user's system has that file, say so with --system " + loader.LibraryName(problem.Library)
		case c.isAMDs(name) && kind != loader.NotExecutable:
			f.Remedy = "take all of ROCm's libraries from one release, or use another release"
		}
		// A bundle goes to machines that nobody knows, and some of them have a glibc that refuses such a stack.
		isShipped := problem.Kind == loader.ExecutableStack && c.IsBundle && !c.isAMDs(name)
		if problem.IsMaybe && !isShipped {
			c.warn(f)
		} else {
			c.flaw(f, c.excuseFor(name))
		}
	}
	c.result.System = text.SortedSet(c.result.System)
	for _, i := range c.unknownFaults {
		c.result.Faults[i].Remedy = c.result.unknownRemedy()
	}
}

// unresolved reports a library that the object at name does not find in the tree.
func (c *checker) unresolved(name, root, needed string) {
	o, why := c.loader.Behind(name), c.excuseFor(name)
	if c.excuseFor(root) == isOnlyOptional {
		why = isOnlyOptional
	}
	elsewhere := c.findByName(o, needed)
	dest, node := c.Tree.Resolve(elsewhere)
	switch {
	case loader.IsSystem(c.Rules, needed, o.Windows) || loader.IsOneOf(needed, c.System):
		if o.Windows {
			needed = strings.ToLower(needed)
		}
		c.result.System = append(c.result.System, needed)
		if c.IsBundle && c.loader.Suits(o, elsewhere) && !c.isAMDs(dest) {
			c.minorRunPathFlaw(name, fmt.Sprintf("cannot reach %s, and so needs the system's %s", elsewhere, needed))
		}
	case path.IsAbs(needed):
		c.flaw(Finding{name, "needs " + needed + " by its path on the build machine", "give that library a name with -Wl,-soname, and link to it again"}, why)
	case elsewhere == "" && loader.ComponentOf(c.Rules, needed) != "":
		c.missing(Finding{name, fmt.Sprintf("needs %s, a library of ROCm that is not in the tree", needed),
			"use a ROCm of the major version that it was built for; if this ROCm has lost the file: " + c.Change()}, why, needed)
	case elsewhere == "":
		before := len(c.result.Faults)
		c.missing(Finding{Path: name, Problem: fmt.Sprintf("needs %s, which is neither in the tree nor a known part of the system", needed)}, why, needed)
		if len(c.result.Faults) > before && c.result.Faults[before].Remedy == "" {
			c.result.unknown, c.unknownFaults = append(c.result.unknown, needed), append(c.unknownFaults, before)
		}
	case node == nil:
		c.missing(Finding{Path: name, Problem: fmt.Sprintf("needs %s, which links to %s, and that is missing", needed, cmp.Or(dest, "a place outside the tree"))}, why, dest, needed)
	case !c.loader.Suits(o, elsewhere):
		c.missing(Finding{Path: name, Problem: fmt.Sprintf("needs %s, but %s is not a library that it can load", needed, elsewhere)}, why, dest)
	case o.Windows:
		c.flaw(Finding{name, fmt.Sprintf("cannot reach %s, which is not beside the program", elsewhere), "put the two in one directory"}, why)
	default:
		c.unreachable(name, root, elsewhere, why)
	}
}

// findByName returns a path anywhere in the tree with the file name of a needed library, or "". It
// prefers a library that o can load.
func (c *checker) findByName(o *object.Object, needed string) (found string) {
	for _, name := range c.byName[strings.ToLower(path.Base(needed))] {
		if (o.Windows || path.Base(name) == path.Base(needed)) && !c.loader.Suits(o, found) {
			found = name
		}
	}
	return found
}
