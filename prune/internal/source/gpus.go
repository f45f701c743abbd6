package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/rules"
)

// This file deals with detected GPUs that a release does not serve, or serves only at a price.

// unbuilt returns the detected GPUs that no release serves, as far as the rules know.
func (opts *Options) unbuilt() (targets []string) {
	for _, request := range opts.Query.Selection.Requests {
		if request.Detected && !opts.Query.AllowUnknown && slices.Contains(opts.Query.Rules.Unbuilt, request.Name) {
			targets = append(targets, request.Name)
		}
	}
	return targets
}

// checkBuilt refuses a download that would serve none of the detected GPUs.
func (opts *Options) checkBuilt(unserved []string) error {
	servesMachine := slices.ContainsFunc(opts.Query.Selection.Requests, func(r rules.Request) bool {
		return r.Detected && !slices.Contains(unserved, r.Name)
	})
	if len(unserved) == 0 || servesMachine || opts.AllowMissing {
		return nil
	}
	return fault.Unfit("AMD does not build ROCm for this machine's %s, as far as is known",
		strings.Join(unserved, ", ")).
		WithHint("name a compatible target with -t or HSA_OVERRIDE_GFX_VERSION; for a new GPU, add --allow-unknown")
}

// acceptUnserved refuses a release that serves none of the detected GPUs, and warns if it lacks some.
func (opts *Options) acceptUnserved(unserved []string, fileKind string) error {
	if err := opts.checkBuilt(unserved); err != nil || len(unserved) == 0 {
		return err
	}
	served := text.Without(opts.Query.Selection.Targets, unserved)
	opts.Warn(fmt.Sprintf("this release has no %s for this machine's %s; keep programs to %s with "+
		`HIP_VISIBLE_DEVICES, whose value "rocm-prune doctor" gives`,
		fileKind, strings.Join(unserved, ", "), strings.Join(served, ", ")))
	return nil
}

// savingWithoutIntegrated returns advice on using -t to get a smaller tarball,
// if the multiarch tarball was chosen only because of a detected integrated
// GPU. Otherwise it returns "".
func savingWithoutIntegrated(query *listing.Query, families, served []string) string {
	var integrated []string
	for _, request := range query.Selection.Requests {
		isIntegrated := slices.Contains(query.Rules.Families["igpu-all"], request.Name)
		if request.Detected && isIntegrated && slices.Contains(served, request.Name) {
			integrated = append(integrated, request.Name)
		}
	}
	others := text.Without(served, integrated)
	smaller := listing.TarballFor(query.Rules, families, others...)
	if len(integrated) == 0 || len(others) == 0 || smaller == "" {
		return ""
	}
	return fmt.Sprintf("only the integrated %s makes this take the multiarch tarball; "+
		"-t %s would take %s, which saves about three quarters of the download",
		strings.Join(integrated, ", "), strings.Join(others, ","), smaller)
}
