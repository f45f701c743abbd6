package bundle

import (
	"cmp"
	"context"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
)

// Check verifies that the install or unpacked bundle in dir is complete.
//
// If it finds faults, the error is prune.ErrUnfit and names the first, and the
// report has them all. After any other error, the report's FormatVersion is zero.
func Check(ctx context.Context, dir string, opts CheckOptions) (CheckReport, error) {
	var warnings []string
	result, err := checkDirectory(ctx, dir, opts, func(warning string) {
		warnings = append(warnings, warning)
		text.OrSilence(opts.OnWarning)(warning)
	})
	if err != nil {
		return CheckReport{}, pipeline.Explain(ctx, err)
	}
	for _, finding := range result.Warnings {
		warnings = append(warnings, finding.String())
	}
	return CheckReport{
		FormatVersion: formatVersion, Version: result.Version, Targets: result.Targets,
		Faults: result.Faults, Warnings: result.Warnings, Notes: result.Notes,
		System: result.System, SystemVersions: result.OtherVersions,
		Glibc: floorOf(result.Glibc), Libstdcxx: floorOf(result.Glibcxx),
		Binaries: result.Binaries, WithoutPacks: result.WithoutPacks, ReceiptFiles: result.ReceiptFiles,
	}, cmp.Or(result.Err(), opts.refuseWarnings(warnings))
}

func checkDirectory(ctx context.Context, dir string, opts CheckOptions, warn func(string)) (*check.Result, error) {
	demands, err := opts.resolve(ctx, warn)
	if err != nil {
		return nil, err
	}
	subject, err := check.Open(dir, demands.Rules)
	if err != nil {
		return nil, err
	}
	return check.Run(ctx, subject, demands)
}
