package prune

import (
	"context"

	"github.com/rocm-prune/rocm-prune/prune/internal/catalog"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// Tarballs returns the paths or URLs of the tarballs whose indexes a run with
// these options would look for on a shelf. The first is the tarball that the
// run reads if it finds no index. For a release, the multiarch tarball may
// follow. Tarballs fetches only a listing, and strips secrets from the URLs.
func Tarballs(ctx context.Context, opts Options) (names []string, err error) {
	j := newJob(&opts, nil)
	if err := j.parseOptions(ctx); err != nil {
		return nil, setup.Explain(ctx, err)
	}
	offer, err := j.resolveSource(ctx)
	if err != nil {
		return nil, setup.Explain(ctx, err)
	}
	for _, t := range catalog.OnAShelf(offer.Tarballs) {
		names = append(names, t.Name)
	}
	return names, nil
}
