package update

import (
	"cmp"
	"context"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Result is what Apply or Preview has found and done.
type Result struct {
	pipeline.Result // zero if the install was up to date

	Source, Version string
	PreviousVersion string           // the install's version before the run; may be empty
	Changes         []string         // how the new install differs from the old, in words; only if the request inherits
	IsUpToDate      bool             // no file had to change
	Receipt         *receipt.Receipt // of the directory after the run; nil in a preview of a change
}

// Apply carries out a plan.
func Apply(ctx context.Context, dir *stage.State, p Plan, opts stage.Options) (Result, error) {
	if p.IsUpToDate {
		return upToDate(dir, p), rewriteReceipt(ctx, dir, p, opts)
	}
	var result Result
	var lastStop stage.StopMessage
	copied, err := pipeline.TryEachWay(ctx, p.Job, p.ways, func(way *source.Way) (pipeline.Result, error) {
		result = announce(dir, p, way)
		if err := way.Open(ctx); err != nil {
			return pipeline.Result{}, err
		}
		out, err := dir.NewWriter(ctx, opts, originOf(dir, p, way))
		if err != nil {
			return pipeline.Result{}, err
		}
		copied, err := fillAndCommit(ctx, p, way, out)
		lastStop = out.Stop(err, copied.Read)
		return copied, err
	})

	if lastStop.IsKept {
		p.Job.Warn(lastStop.Text)
	} else if lastStop.Text != "" {
		p.Job.Note(lastStop.Text)
	}
	result.Result, result.Receipt = copied, dir.Receipt
	if err == nil {
		warnIfTooDeep(dir, p.Job)
		if p.FilesReason != "" && p.Request.Inherits { // the user has not asked for this by a flag
			p.Job.Note("files: " + p.FilesReason)
		}
	}
	return result, err
}

// Preview tells what Apply would change and cost. It fetches no entry, and writes nothing.
func Preview(ctx context.Context, dir *stage.State, p Plan) (Result, error) {
	if p.IsUpToDate {
		return upToDate(dir, p), nil
	}
	if p.ways == nil { // there is only an interrupted update to complete
		return describe(dir, p, p.input), nil
	}
	way, err := p.ways.Best(ctx)
	if err != nil {
		return Result{}, err
	}
	result := announce(dir, p, way)
	if dir.Download != nil && !originOf(dir, p, way).Resumes(dir.Download) {
		p.Job.Warn("this would discard the stopped download of " + dir.Download.Describe())
	}
	if way.HasDigests() {
		dir.Survey.ReadForReuse(ctx, dir.Download)
		defer dir.Survey.Wait()
	}
	result.Result, err = pipeline.Estimate(ctx, p.Job, way, dir.Survey)
	return result, way.Explain(err)
}

func originOf(dir *stage.State, p Plan, way *source.Way) stage.Origin {
	targets := p.Job.Filter.Policy().Selection.Targets
	origin := stage.Origin{
		Recipe:   recipeFor(way.Input, dir.Installed(), p.Request, p.Job, targets),
		FileName: way.FileName, IsRemote: way.IsRemote(), IsOffline: way.Kind == source.Offline,
		Seeks: way.Seeks, ChecksEachFile: way.ChecksEachFile, Index: way.Index,
	}
	if way.Stored != nil {
		origin.IndexPath = way.Stored.Path
	}
	return origin
}

// fillAndCommit copies the input into the stage, and makes that the install.
func fillAndCommit(ctx context.Context, p Plan, way *source.Way, out *stage.Writer) (pipeline.Result, error) {
	job, old := p.Job, out.Installed()
	var dropped droppedFiles
	job.Decided = func(d plan.Decision) {
		dropped.add(d, job.Filter.Policy().Profile)
		p.Job.Decided(d)
	}
	copied, err := pipeline.Copy(ctx, job, way, out)
	if err != nil {
		return copied, err
	}

	var staying []receipt.File
	if old != nil && p.Request.Merging.KeepsOldFiles() {
		staying = old.Files
	} else if old != nil && !looksLikeROCm(copied, old, job.Rules) {
		return copied, fault.Unfit("the input does not look like the ROCm in %s, which it would replace: "+
			"it has no rocBLAS kernels", out.Dir).WithHint("check SOURCE; if it is right, remove the directory first")
	}

	recipe := recipeFor(way.Input, old, p.Request, job, copied.InputTargets)
	recipe.SHA256, recipe.Unverified = copied.Read.SHA256, copied.Read.HasSkipped
	recipe.Dropped, recipe.LeftOut = dropped.byPattern, dropped.leftOut
	carryOver(&recipe, way.Input)
	index := cmp.Or(copied.Read.Index, way.Index)
	copied.Output.Size, err = out.Commit(recipe, index, dropped.proof(job, staying))
	return copied, err
}

// looksLikeROCm reports whether a copy may replace an install. It matters for -t all and -t none: with named
// targets, the planner has already failed if they are missing.
func looksLikeROCm(copied pipeline.Result, old *receipt.Receipt, rs *rules.Rules) bool {
	if len(old.Files) == 0 || len(copied.InputTargets) > 0 {
		return true
	}
	hadKernels := len(old.TargetsWithKernels(rs)) > 0
	return !hadKernels && copied.Totals.Kept.Entries > 0 && (copied.HasRoot || !old.Root(rs).IsFound())
}

// carryOver adds to a recipe what the input's own receipt says, if the input is itself an install.
func carryOver(recipe *receipt.Recipe, in *source.Input) {
	if in.Kind != source.Directory {
		return
	}
	from, _ := receipt.Load(in.Root, receipt.Path) // a damaged one has been warned of
	if from != nil {
		recipe.Unverified = from.Unverified
		recipe.Dropped = slices.Concat(from.Dropped, recipe.Dropped)
		recipe.LeftOut = slices.Concat(from.LeftOut, recipe.LeftOut)
	}
}

// warnIfTooDeep warns if the installed kernels' paths are too long for Windows to open.
func warnIfTooDeep(dir *stage.State, job pipeline.Job) {
	names := make([]string, len(dir.Receipt.Files))
	for i, f := range dir.Receipt.Files {
		names[i] = string(f.Path)
	}
	absolute, _ := osfile.Absolute(dir.Dir) // cannot fail: the directory has just been written
	if deep, found := check.FindDeepKernels(job.Rules, absolute, names); found {
		job.Warn(deep.String() + "; " + deep.Remedy)
	}
}
