package prune

import (
	"context"

	"github.com/rocm-prune/rocm-prune/prune/internal/catalog"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// Tarballs returns the paths or URLs of the tarballs whose index a shelf could offer to a run with
// these options. The first is the one that the run reads if there is no index. For a release, a
// second may be the multiarch tarball. It fetches only a listing. URLs have no secrets.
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
