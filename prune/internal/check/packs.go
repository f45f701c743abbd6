package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/rules"
)

// checkPacks says which libraries lack their GPU code. That is a choice, unless a
// receipt shows that the packs were there.
func (c *checker) checkPacks() {
	packed := map[[2]string]bool{} // kind and target
	for _, name := range c.Tree.Children(c.Prefix + ".kpack") {
		packed[[2]string{rules.PackKind(name), c.Rules.Classify(".kpack/" + name).Target}] = true
	}
	if len(packed) == 0 && c.findLibrary([]string{"rocm_kpack"}) == "" {
		return // from before the libraries were split
	}
	for _, b := range c.result.Binaries {
		kinds := slices.DeleteFunc(slices.Collect(maps.Keys(c.Rules.Packs)), func(kind string) bool {
			return !loader.IsOneOf(b.Path, c.Rules.Packs[kind].Libraries)
		})
		lacking := slices.DeleteFunc(slices.Clone(c.result.Targets), func(target string) bool {
			return slices.ContainsFunc(kinds, func(kind string) bool { return packed[[2]string{kind, target}] })
		})
		if len(kinds) > 0 && len(lacking) > 0 {
			c.result.WithoutPacks = append(c.result.WithoutPacks, b.Path)
			c.warn(Finding{b.Path, "lacks its .kpack for " + strings.Join(lacking, ", "), "only Tensile GEMM works without, so install ROCm with --kpack blas or keep"})
		}
	}
}
