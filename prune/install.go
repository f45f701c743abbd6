package prune

import (
	"context"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/prune/internal/update"
)

// UpgradeOptions says which install to make again, and what to change about it.
type UpgradeOptions struct {
	// Options must have Directory. Options that name the source, choose what to keep, or say how to find and
	// fetch it are taken from the receipt if they are zero. Merge applies to this run only: a user's file that is
	// in the way is then saved and replaced. With DryRun no file is fetched, and the Report has only the source,
	// Changes, DownloadBytes and perhaps Cost.
	Options

	AddTargets []string // added to the install's targets, or to Targets if that is set

	// Clear names options that are not taken from the receipt, each by its flag, as in "drop" or "seek".
	Clear []string

	// DefaultTargets is used if Targets is empty and the install is new. It suits a value that the user did not
	// give for this call, such as one from the environment.
	DefaultTargets []string
}

// InstallOptions says what a directory is to hold.
type InstallOptions = UpgradeOptions

// Install makes a directory hold a working ROCm, and fetches as little as possible.
//
// A new or empty directory is installed as by [Run], but Source defaults to "stable" and Kpack to KpackKeep. An
// install keeps its version, its channel and all options that are not given. Install repairs it, and asks no
// server unless a file is needed. Only a Source other than the install's own moves it to another version. A first
// download that was stopped is finished at its version.
func Install(ctx context.Context, opts InstallOptions) (Report, error) {
	return updateDirectory(ctx, opts, update.Install)
}

// Upgrade installs again with the source and options of the directory's receipt. A release such as "stable" is
// looked up anew. Otherwise it behaves like [Run].
func Upgrade(ctx context.Context, opts UpgradeOptions) (Report, error) {
	return updateDirectory(ctx, opts, update.Upgrade)
}

// updateDirectory implements Install, Upgrade, and Run with a Directory.
func updateDirectory(ctx context.Context, opts UpgradeOptions, mode update.Mode) (Report, error) {
	if opts.Directory == "" {
		return Report{}, fault.Usage("there is no directory to install into")
	}
	if opts.InPlace {
		return Report{}, fault.Usage("--in-place is for a ROCm that is no install").WithHint("leave it out")
	}
	dir, err := stage.Inspect(opts.Directory)
	if err != nil {
		return Report{}, err
	}
	request, err := update.Resolve(dir, update.Options{
		Settings: opts.settings(), Merge: opts.Merge,
		AddTargets: opts.AddTargets, Clear: opts.Clear, DefaultTargets: opts.DefaultTargets,
	}, mode)
	if err != nil {
		return Report{}, err
	}

	from := FromOptions
	if request.InheritsTargets {
		from = FromReceipt
	} else if len(text.SplitList(request.Targets)) == 0 {
		request.Targets, from = []string{"native"}, FromMachine
	}
	events := &events{opts: &opts.Options}
	job, err := newJob(ctx, request.Settings, events)
	if err != nil {
		return Report{}, pipeline.Explain(ctx, err)
	}
	events.sayTargets(from, true)

	result, err := decideAndApply(ctx, dir, request, job, &opts.Options)
	report := newUpdateReport(job, result)
	if err == nil && !opts.DryRun {
		gpu.WarnIfShutOut(report.Targets, events.warn)
	}
	report.Warnings = events.allWarnings()
	return report, pipeline.Explain(ctx, err)
}

func decideAndApply(
	ctx context.Context, dir *stage.State, request update.Request, job pipeline.Job, o *Options,
) (update.Result, error) {
	staging := stage.Options{
		Merging: request.Merging, StripWrapper: job.Move == plan.Move{}, KeepsStopped: o.KeepStopped,
		Threads: o.Threads, MaxSize: o.MaxSize, Note: job.Note, Warn: job.Warn, Hooks: o.hooks,
	}
	if err := dir.CheckUsable(staging); err != nil {
		return update.Result{}, err
	}
	if dir.Journal != nil && !o.DryRun {
		if err := dir.CompleteUpdate(ctx, staging); err != nil {
			return update.Result{}, err
		}
		job.Note("completed the interrupted update of " + dir.Dir)
	}

	decided, err := update.Decide(ctx, dir, request, job)
	if err != nil {
		return update.Result{}, err
	}
	defer decided.Close()
	if o.DryRun {
		return update.Preview(ctx, dir, decided)
	}
	return update.Apply(ctx, dir, decided, staging)
}
