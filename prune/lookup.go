package prune

import (
	"context"

	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/rules"
)

// LoadRules returns the built-in rules, merged with the rules in the file at
// path. path may be "".
func LoadRules(ctx context.Context, path string) (*rules.Rules, error) {
	if path == "" {
		return rules.Parse(nil) // a fresh copy: the caller could change the rules that runs share
	}
	rs, err := setup.LoadRules(ctx, path)
	return rs, setup.Explain(ctx, err)
}

// DetectGPUs returns the targets of this machine's AMD GPUs, plus any target
// that HSA_OVERRIDE_GFX_VERSION substitutes. It needs no ROCm. onWarning may be
// nil.
func DetectGPUs(ctx context.Context, onWarning func(string)) []string {
	return gpu.Detect(ctx, setup.OrSilence(onWarning))
}
