package prune

import "github.com/rocm-prune/rocm-prune/prune/internal/stage"

// WithHooks returns options whose run a test can reach into.
func WithHooks(opts Options, hooks stage.Hooks) Options {
	opts.hooks = hooks
	return opts
}
