package prune

import (
	"cmp"
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/inplace"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// slimInPlace implements Run with InPlace.
func slimInPlace(ctx context.Context, opts Options) (Report, error) {
	if err := checkInPlace(&opts); err != nil {
		return Report{}, err
	}
	opts.Kpack = cmp.Or(opts.Kpack, KpackKeep)
	opts.Output = io.Discard // there is no archive
	events := &events{opts: &opts}
	job, err := newJob(ctx, opts.settings(), events)
	if err != nil {
		return Report{}, pipeline.Explain(ctx, err)
	}
	events.sayTargets(FromOptions, true)

	result, err := inplace.Slim(ctx, job)
	report := newReport(job, result.Result)
	report.FreedBytes, report.Warnings = result.FreedBytes, events.allWarnings()
	return report, pipeline.Explain(ctx, err)
}

func checkInPlace(o *Options) error {
	for _, other := range []struct {
		flag  string
		isSet bool
	}{
		{"--output", o.OutputFile != ""}, {"--directory", o.Directory != ""}, {"--merge", o.Merge},
		{"--format", o.Format != ""}, {"--level", o.Level != 0}, {"--prefix", o.Prefix != ""},
		{"--strip-components", o.StripComponents != 0}, {"--wheels", o.Wheels}, {"--seek", o.Seek},
	} {
		if other.isSet {
			return fault.Usage("--in-place only deletes from SOURCE, so it does not go with %s", other.flag).
				WithHint("leave one out")
		}
	}
	from, err := source.Parse(o.Source)
	switch {
	case err != nil:
		return err
	case from.Kind == source.Missing:
		return fault.Usage("there is no directory %s", o.Source).WithHint("check the path")
	case from.Kind != source.Directory:
		return fault.Usage("--in-place needs the directory of an unpacked ROCm as SOURCE").
			WithHint("write it as in: rocm-prune /opt/rocm -t gfx1100 --in-place; put ./ before a name such as 7.14.1")
	case len(text.SplitList(o.Targets)) == 0:
		return fault.Usage("--in-place cannot be undone, so it needs the targets by name").
			WithHint(`give them with -t; "rocm-prune targets" shows this machine's`)
	}
	return nil
}
