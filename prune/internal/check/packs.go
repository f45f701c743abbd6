package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A pack is a .kpack file, wherever in the tree it lies.
type pack struct {
	path    string
	targets []string // the GPUs that the pack has code for
}

// PackTargets returns the GPUs that a pack has code for, going by its file name, or nil.
func PackTargets(rs *rules.Rules, name string) []string {
	file := path.Base(name)
	target := rs.Classify(".kpack/" + file).Target
	if path.Ext(file) != ".kpack" || target == "" {
		return nil
	}
	return runsOn(rs, rules.InstructionSet(file, target))
}

func (c *checker) findPacks() (packs []pack) {
	for _, name := range c.names {
		if path.Ext(name) != ".kpack" {
			continue
		}
		_, node := c.Tree.Resolve(name)
		if targets := PackTargets(c.Rules, name); targets != nil && node.IsFile() {
			packs = append(packs, pack{name, targets})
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

// A SplitLibrary is a library of the tree that keeps its GPU code in packs.
type SplitLibrary struct {
	Path     string
	IsNeeded bool   // it is rocBLAS, a program of the user's loads it, or --only names it
	Remedy   string // how to get a pack that it lacks

	// IsGuess is true if only the rules say that a library of this name has packs, and neither the
	// library nor the tree shows that this one does.
	IsGuess bool

	searches []loader.PackSearch
	packs    []pack // those whose names it accepts, wherever they lie
}

// HasPack reports whether the tree has the library's pack for a GPU. The driver does not tell whether
// a GPU is the -strict variant of its target, so the pack of either variant counts.
func (l SplitLibrary) HasPack(gpu string) bool {
	return slices.ContainsFunc(targetsOfPacks(l.packs), func(t string) bool { return rules.BaseTarget(t) == gpu })
}

func (l SplitLibrary) takes(file string) bool {
	return slices.ContainsFunc(l.searches, func(s loader.PackSearch) bool { return s.Takes(file) })
}

func (c *checker) findSplitLibraries(packs []pack) (libraries []SplitLibrary) {
	isSplitTree := len(packs) > 0 || c.findLibraries([]string{"rocm_kpack"}) != nil
	for _, b := range c.result.Binaries {
		searches, err := loader.PackSearches(c.loader.Behind(b.Path), b.Path)
		if err != nil {
			c.damaged(b.Path, err)
		}
		isRecorded := searches != nil
		if !isRecorded && isSplitTree && b.GPUTargets == nil {
			searches = c.usualPackSearches(b.Path)
		}
		if searches == nil {
			continue
		}
		l := SplitLibrary{Path: b.Path, IsNeeded: c.needsItsPacks(b.Path), searches: searches}
		l.packs = slices.DeleteFunc(slices.Clone(packs), func(p pack) bool { return !l.takes(p.path) })
		l.IsGuess, l.Remedy = !isRecorded && len(l.packs) == 0, c.packRemedy(l)
		libraries = append(libraries, l)
	}
	return libraries
}

// usualPackSearches is the fallback for a library that does not record where its packs are. It
// assumes ROCm's directory or a bundle's, and takes the library's kinds of pack from the rules.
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
	takes := func(file string) bool { return slices.Contains(kinds, rules.PackKind(file)) }
	return []loader.PackSearch{
		{Dir: c.Prefix + loader.HiddenPackDir, Takes: takes},
		{Dir: c.Prefix + loader.VisiblePackDir, Takes: takes},
	}
}

func (c *checker) needsItsPacks(name string) bool {
	switch {
	case loader.IsOneOf(name, []string{"rocblas"}):
		return true
	case c.Past.Bundle != nil:
		return c.excuseFor(name) != isOnlyOptional
	case slices.Contains(c.Past.Options.Only, loader.ComponentOf(c.Rules, name)):
		return true
	}
	return c.isLoadedByUser(name)
}

func (c *checker) packRemedy(l SplitLibrary) string {
	for _, name := range c.Past.Dropped {
		if path.Ext(string(name)) == ".kpack" && l.takes(string(name)) {
			return "--drop took such packs; " + c.Undrop()
		}
	}
	isNarrowed := c.NewBundle != nil && !c.IsRemade && c.NewBundle.Kpack != rules.KpackKeep
	switch {
	case isNarrowed && c.Past.Options.Kpack != string(rules.KpackDrop):
		return "to add the packs, leave out --kpack " + string(c.NewBundle.Kpack)
	case c.Install != "" && c.Past.Options.Kpack == string(rules.KpackKeep) && !c.Past.Options.HasNoTargets():
		return "AMD's tarball has no such pack; leave that GPU out with -t, or use another release"
	case c.Install == "" && !c.IsBundle && len(l.packs) == 0:
		return "if the tree was copied, copy its hidden .kpack too; otherwise " + c.Change("--kpack", "keep")
	}
	return "to add the packs: " + c.Change("--kpack", "keep")
}

// checkPacks checks that each split library finds a pack, which is not empty, for each of the targets.
func (c *checker) checkPacks(packs []pack, targets []string) {
	for _, p := range packs {
		if _, node := c.Tree.Resolve(p.path); node.Size == 0 {
			c.about(p.targets, func() { c.damaged(p.path, errEmpty) })
		}
	}
	var unneeded []string
	for _, l := range c.result.SplitLibraries {
		c.checkPacksAreReached(l, targets)
		lacking := c.lackingPacks(l, targets)
		if lacking == "" || c.SkipsGPUCode {
			continue
		}
		c.result.WithoutPacks = append(c.result.WithoutPacks, l.Path)
		f := Finding{l.Path, "lacks its .kpack for " + lacking + ", so most of its calls fail", l.Remedy}
		switch {
		case !l.IsNeeded:
			unneeded = append(unneeded, path.Base(l.Path))
		case l.IsGuess, c.dropsPacksOnPurpose():
			c.warn(f)
		default:
			c.fault(f)
		}
	}
	if unneeded != nil {
		note := "these libraries lack their .kpack files, and no program here needs them: " + text.List(unneeded, 5)
		c.result.Notes = append(c.result.Notes, note)
	}
}

func (c *checker) dropsPacksOnPurpose() bool {
	if c.NewBundle != nil {
		return c.NewBundle.Kpack == rules.KpackDrop
	}
	return c.Past.Options.Kpack == string(rules.KpackDrop)
}

// lackingPacks names the targets for which a library has no pack, or returns "". It skips a pack that
// has been reported as lost already.
func (c *checker) lackingPacks(l SplitLibrary, targets []string) string {
	accounted := targetsOfPacks(l.packs)
	for name, isExplained := range c.explained {
		if isExplained && l.takes(name) {
			accounted = append(accounted, PackTargets(c.Rules, name)...)
		}
	}
	// With all packs gone, nothing may be left that tells the tree's targets.
	if len(targets)+len(accounted) == 0 && len(c.storesLeftOut()) == 0 {
		return "any GPU"
	}
	unbuilt := c.Rules.Stores[loader.LibraryName(l.Path)].Unbuilt
	return strings.Join(text.Without(targets, slices.Concat(accounted, unbuilt)), ", ")
}

func (c *checker) checkPacksAreReached(l SplitLibrary, targets []string) {
	isReached := func(p pack) bool {
		return slices.ContainsFunc(l.searches, func(s loader.PackSearch) bool {
			dir, node := c.Tree.Resolve(s.Dir)
			return node != nil && tree.Dir(p.path) == dir && s.Takes(p.path)
		})
	}
	for _, target := range targets {
		isForOthers := func(p pack) bool { return !slices.Contains(p.targets, target) }
		own := slices.DeleteFunc(slices.Clone(l.packs), isForOthers)
		if len(own) == 0 || slices.ContainsFunc(own, isReached) {
			continue
		}
		c.flaw(Finding{
			Path: l.Path,
			Problem: fmt.Sprintf("cannot reach %s, since it looks for its packs in %s",
				own[0].path, cmp.Or(l.searches[0].Dir, ".")),
			Remedy: `move the packs there, or let "rocm-prune bundle --layout flat" make a flat tree`,
		}, c.excuseFor(l.Path))
		return
	}
}
