package check

import (
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/rules"
)

// forgetPruned handles a bundle that was later pruned with "rocm-prune -C". It removes from the
// bundle's file list the kernels and packs which that run dropped, so that they do not count as
// lost. pruned is the receipt of that run.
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
