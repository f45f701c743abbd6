package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A pack is a .kpack file, wherever in the tree it lies.
type pack struct {
	path    string
	targets []string // the GPUs that the pack has code for
}

func (c *checker) findPacks() (packs []pack) {
	for _, name := range c.names {
		if path.Ext(name) != ".kpack" {
			continue
		}
		_, node := c.Tree.Resolve(name)
		if target := c.Rules.Classify(".kpack/" + path.Base(name)).Target; target != "" && node.IsFile() {
			packs = append(packs, pack{name, runsOn(c.Rules, rules.InstructionSet(path.Base(name), target))})
		}
	}
	return packs
}

func targetsOfPacks(packs []pack) (targets []string) {
	for _, p := range packs {
		targets = append(targets, p.targets...)
	}
	return rules.SortTargets(targets)
}

// checkPacks checks that each split library finds its .kpack files. Leaving the packs out is a
// valid choice and gives only a warning, but a pack that is present must be reachable and not
// empty.
func (c *checker) checkPacks(packs []pack) {
	for _, p := range packs {
		if _, node := c.Tree.Resolve(p.path); node.Size == 0 {
			c.damaged(p.path, errEmpty)
		}
	}
	isSplit := len(packs) > 0 || c.findLibraries([]string{"rocm_kpack"}) != nil
	for _, b := range c.result.Binaries {
		searches, err := loader.PackSearches(c.loader.Behind(b.Path), b.Path)
		if err != nil {
			c.damaged(b.Path, err)
		}
		if searches == nil && isSplit && b.Targets == nil {
			searches = c.usualPackSearches(b.Path)
		}
		if searches != nil {
			c.followPacks(b.Path, searches, packs)
		}
	}
}

// usualPackSearches is the fallback for a library that does not record where its packs are. It
// assumes the .kpack directory, and takes the library's kinds of pack from the rules.
func (c *checker) usualPackSearches(name string) []loader.PackSearch {
	var kinds []string
	for kind, p := range c.Rules.Packs {
		if loader.IsOneOf(name, p.Libraries) && loader.IsLibraryFile(name) {
			kinds = append(kinds, kind)
		}
	}
	if kinds == nil {
		return nil
	}
	return []loader.PackSearch{{Dir: c.Prefix + ".kpack", Takes: func(file string) bool { return slices.Contains(kinds, rules.PackKind(file)) }}}
}

func (c *checker) followPacks(name string, searches []loader.PackSearch, packs []pack) {
	var lacking, outOfReach []string
	for _, target := range c.result.Targets {
		found, isReached := c.findPack(searches, packs, target)
		switch {
		case found == "":
			lacking = append(lacking, target)
		case !isReached:
			outOfReach = append(outOfReach, found)
		}
	}
	if len(outOfReach) > 0 {
		c.flaw(Finding{
			name, fmt.Sprintf("cannot reach %s, since it looks for its packs in %s", outOfReach[0], searches[0].Dir),
			`move the packs there, or let "rocm-prune bundle --layout flat" make a flat tree`,
		}, c.excuseFor(name))
	}
	if len(lacking) > 0 {
		c.result.WithoutPacks = append(c.result.WithoutPacks, name)
		c.warn(Finding{name, "lacks its .kpack for " + strings.Join(lacking, ", "), "most of its calls fail without that, and llama.cpp aborts; to add the packs: " + c.Change("--kpack", "keep")})
	}
}

// findPack returns a pack for the target whose name one of the searches accepts, or "". isReached
// tells whether the pack is also in the directory of that search.
func (c *checker) findPack(searches []loader.PackSearch, packs []pack, target string) (found string, isReached bool) {
	for _, search := range searches {
		dir, node := c.Tree.Resolve(search.Dir)
		for _, p := range packs {
			if !search.Takes(path.Base(p.path)) || !slices.Contains(p.targets, target) {
				continue
			}
			found = p.path
			if node != nil && tree.Dir(p.path) == dir {
				return found, true
			}
		}
	}
	return found, false
}
