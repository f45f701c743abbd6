package install

import "context"

// Hooks lets a test reach into a run. They travel in the context, so that the public options
// need no field for them. The zero Hooks changes nothing.
type Hooks struct {
	BeforeChange func() error // is called before each step of a commit, and can fail that step
	SkipsFlush   bool         // a flush takes long, and no test cuts the power
	KeepsAnySize bool         // a stopped download is kept however small it is
}

type hooksKey struct{}

// WithHooks returns a context whose runs use the hooks.
func WithHooks(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, hooks)
}

// HooksOf returns the hooks of a context.
func HooksOf(ctx context.Context) Hooks {
	hooks, _ := ctx.Value(hooksKey{}).(Hooks)
	return hooks
}
