package update

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/rules"
)

// describeLosses returns warnings about the files of the install in dir that filter
// would drop.
func describeLosses(dir string, old *receipt.Receipt, rs *rules.Rules, filter *rules.Filter) (warnings []string) {
	var targets, components []string
	lost := map[rules.Reason]int{}
	for name := range old.FromRoot(rs) {
		verdict := filter.Judge(name)
		lost[verdict.Reason]++
		if verdict.Reason == rules.ReasonTarget {
			targets = append(targets, verdict.Target)
		} else if verdict.Reason == rules.ReasonComponent && !slices.Contains(components, verdict.Component) {
			components = append(components, verdict.Component)
		}
	}
	policy := filter.Policy()
	if len(targets) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s will lose the files of %s; to keep them, name them with -t", dir, strings.Join(rules.SortTargets(targets), ", ")))
	}
	if len(components) > 0 {
		slices.Sort(components)
		warnings = append(warnings, fmt.Sprintf("%s will lose the components %s; to keep them, name them with --only", dir, strings.Join(components, ", ")))
	}
	if lost[rules.ReasonKpack] > 0 {
		warnings = append(warnings, fmt.Sprintf("%s will lose %s, since this run has --kpack %s; the install was made with --kpack %s",
			dir, text.Count(lost[rules.ReasonKpack], ".kpack file"), policy.Kpack, old.Options.Kpack))
	}
	if lost[rules.ReasonProfile] > 0 {
		warnings = append(warnings, fmt.Sprintf("%s will lose %s, since this run has --profile %s", dir, text.Count(lost[rules.ReasonProfile], "file"), policy.Profile))
	}
	return warnings
}
