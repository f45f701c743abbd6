package check

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

// A loss explains a file that is missing because of a user's option, such as --only or --drop.
type loss struct {
	cause, remedy string
	byComponent   bool
}

// An excuse is the reason why a flaw is reported only as a warning. With noExcuse, the flaw is a
// fault.
type excuse string

const (
	noExcuse       excuse = ""
	fromInput      excuse = "AMD's tarball has this flaw too"
	isOnlyOptional excuse = "it is AMD's, and the programs start without it"
)

func (c *checker) recordLosses() {
	for _, left := range c.Past.LeftOut {
		for _, name := range left.Paths {
			l := loss{cause: fmt.Sprintf("the profile %s took %s", left.Profile, name), remedy: c.Change("--profile", "sdk")}
			if left.Component != "" {
				l = loss{fmt.Sprintf("%s went with the component %s", name, left.Component), c.AddComponent(left.Component), true}
			}
			c.lost[path.Base(string(name))] = l
		}
	}
	for _, name := range c.Past.Dropped {
		c.lost[path.Base(string(name))] = loss{cause: fmt.Sprintf("--drop took %s", name), remedy: c.Undrop()}
	}
}

// isAMDs reports whether a binary came with ROCm, in which case the user cannot rebuild it.
func (c *checker) isAMDs(name string) bool {
	switch {
	case c.Past.Bundle != nil:
		return !c.lists(c.Past.Bundle.Apps, name)
	case c.Receipt != nil && !c.IsBundle:
		return c.Receipt.Find(name) != nil
	}
	return slices.ContainsFunc([]string{name[min(len(name), len(c.Prefix)):], "lib/" + path.Base(name), "bin/" + path.Base(name)},
		func(place string) bool { return len(c.Rules.ComponentsOf(place)) > 0 })
}

// isUsers reports whether a binary is known to be the user's. In a ROCm tree without a receipt, one that
// no rule knows is more likely a new tool of AMD's.
func (c *checker) isUsers(name string) bool {
	isPlainROCm := c.Receipt == nil && !c.IsBundle && c.Tree.At(c.Prefix+".info/version") != nil
	return !isPlainROCm && !c.isAMDs(name)
}

// lists reports whether names, a sorted list from a bundle's receipt, contains a path of the tree.
func (c *checker) lists(names []receipt.Name, name string) bool {
	_, found := slices.BinarySearch(names, receipt.Name(name[min(len(name), len(c.Prefix)):]))
	return found
}

// excuseFor returns the excuse, if any, for a flaw in a file that exists in the tree.
func (c *checker) excuseFor(name string) excuse {
	switch {
	case c.Past.Bundle != nil && c.lists(c.Past.Bundle.Optional, name):
		return isOnlyOptional
	case !c.IsBundle && c.Receipt.Find(name) != nil:
		return fromInput
	}
	return noExcuse
}

// flaw reports a finding as a fault, or with an excuse as a warning.
func (c *checker) flaw(f Finding, why excuse) {
	if why == noExcuse {
		c.fault(f)
		return
	}
	c.warn(Finding{Path: f.Path, Problem: f.Problem + "; " + string(why)})
}

func (c *checker) damaged(name string, err error) {
	if !c.explained[name] {
		c.explained[name] = true
		c.flaw(Finding{Path: name, Problem: object.Trouble(err)}, c.excuseFor(name))
	}
}

// missing reports a finding about an absent file, unless an earlier fault already covers that
// file. absent holds the paths or names that the file could have. If a user's option removed the
// file, the finding names that option, and is usually a fault whatever the excuse.
func (c *checker) missing(f Finding, why excuse, absent ...string) {
	if slices.ContainsFunc(absent, func(name string) bool { return c.explained[name] }) {
		return
	}
	for _, name := range absent {
		l, isLost := c.lost[path.Base(name)]
		if !isLost {
			continue
		}
		f.Problem, f.Remedy = f.Problem+"; "+l.cause, l.remedy
		// A tool, or a library that no rule knows, may need a component that the user left out. The
		// chosen components work without it, so a warning is enough.
		if l.byComponent && why != noExcuse && c.loader.Behind(f.Path) != nil && !c.componentLibraries[f.Path] {
			c.warn(f)
			return
		}
		why = noExcuse
		break
	}
	c.flaw(f, why)
	if why == noExcuse && absent[0] != "" {
		c.explained[absent[0]] = true
	}
}

// checkOpenedLibraries warns of each library that a user's option removed, although the rules say
// that a kept library opens it at run time. This is no fault, since only some calls need the
// removed library.
func (c *checker) checkOpenedLibraries() {
	lost := slices.DeleteFunc(slices.Sorted(maps.Keys(c.lost)), func(name string) bool { return !loader.IsLibraryFile(name) })
	for _, opener := range slices.Sorted(maps.Keys(c.Rules.Libraries.Opens)) {
		openers := c.findLibraries([]string{opener})
		for _, opened := range c.Rules.Libraries.Opens[opener] {
			i := slices.IndexFunc(lost, func(name string) bool { return loader.IsOneOf(name, []string{opened}) })
			if i >= 0 && len(openers) > 0 && len(c.findLibraries([]string{opened})) == 0 && !c.explained[lost[i]] {
				c.warn(Finding{openers[0], fmt.Sprintf("may open %s at run time; %s", lost[i], c.lost[lost[i]].cause), c.lost[lost[i]].remedy})
			}
		}
	}
}
