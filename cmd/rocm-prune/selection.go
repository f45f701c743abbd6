package main

import (
	"context"
	"os"

	"github.com/rocm-prune/rocm-prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/internal/rules"
	"github.com/rocm-prune/rocm-prune/prune"
)

// selectTargets reads --rules and --targets for a command that has no default
// targets. The selection is nil if there are none.
func selectTargets(ctx context.Context, c *console, o *prune.Options) (*rules.Rules, *rules.Selection, error) {
	rs, err := rules.Load(o.RulesFile)
	if err != nil || len(rules.SplitList(o.Targets)) == 0 {
		return rs, nil, err
	}
	selection, err := rs.Select(o.Targets, rules.SelectOptions{
		AllowUnknown: o.AllowUnknown, Native: func() ([]string, error) { return gpu.Require(ctx, c.warn) },
	})
	return rs, selection, err
}

// targetLists returns the targets that a user gave, and where.
func targetLists(flag []string) (lists []string, origin string) {
	if len(rules.SplitList(flag)) > 0 {
		return flag, "--targets"
	}
	for _, name := range []string{"ROCM_PRUNE_TARGETS", "GPU_TARGETS", "AMDGPU_TARGETS"} {
		if lists = []string{os.Getenv(name)}; len(rules.SplitList(lists)) > 0 {
			return lists, name
		}
	}
	return nil, ""
}
