package prune

import (
	"context"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
)

// DetectGPUs returns the targets of this machine's AMD GPUs, plus any target
// that HSA_OVERRIDE_GFX_VERSION substitutes. It needs no ROCm. onWarning may be
// nil.
func DetectGPUs(ctx context.Context, onWarning func(string)) []string {
	return gpu.Detect(ctx, text.OrSilence(onWarning))
}
