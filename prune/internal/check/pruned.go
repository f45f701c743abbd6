package check

import (
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/rules"
)

// forgetPruned takes out of a bundle's list the kernels and packs that the main job has
// dropped since, as its own receipt shows.
func (s *Subject) forgetPruned(pruned *install.Receipt, rs *rules.Rules) {
	if pruned == nil || pruned.Source == install.BundleSource || pruned.Find(s.Prefix+install.BundlePath) == nil {
		return
	}
	targets := pruned.Options.Targets
	s.Receipt.Files = slices.DeleteFunc(s.Receipt.Files, func(f install.File) bool {
		name := string(f.Path)
		target := rs.Classify(name).Target
		isOtherTargets := target != "" && !slices.Contains(targets, target) && !slices.Contains(targets, "all")
		isPack := strings.HasSuffix(name, ".kpack") && pruned.Options.Kpack != string(rules.KpackKeep)
		return (isOtherTargets || isPack) && pruned.Find(name) == nil
	})
}
