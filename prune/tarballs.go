package prune

import (
	"context"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
)

// Tarballs returns the paths or URLs of the tarballs whose indexes a run with
// these options would look for on a shelf. The first is the tarball that the
// run reads if it finds no index. For a release, the multiarch tarball may
// follow. Tarballs fetches only a listing, and strips secrets from the URLs.
func Tarballs(ctx context.Context, opts Options) (names []string, err error) {
	settings := opts.settings()
	if len(text.SplitList(settings.Targets)) == 0 {
		settings.Targets = []string{"native"}
	}
	job, err := newJob(ctx, settings, &events{opts: &opts})
	if err != nil {
		return nil, pipeline.Explain(ctx, err)
	}
	offer, err := job.Source.Resolve(ctx, job.Reading)
	if err != nil {
		return nil, pipeline.Explain(ctx, err)
	}
	for _, in := range offer.OnAShelf() {
		names = append(names, in.Name)
	}
	return names, nil
}
