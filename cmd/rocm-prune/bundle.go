package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/bundle"
	"github.com/rocm-prune/rocm-prune/rules"
)

type bundleCall struct {
	console      *console
	opts         prune.Options // for the flags that the main job has too
	rocm, report string
	system       []string
}

func newBundleCommand(c *console, signals *signalWatch) *cobra.Command {
	call := &bundleCall{console: c}
	command := &cobra.Command{
		Use:   "bundle APP... --rocm DIR",
		Short: "Pack programs with the ROCm libraries and kernels that they need",
		Long: `APP is a file, or a directory whose content is meant. All of it goes into bin/ with the libraries,
so link programs with -Wl,-rpath,'$ORIGIN'. The bundle is checked before it is written.`,
		Example: "  rocm-prune bundle build/bin --rocm /opt/rocm -o app-multiarch.tar.gz",
		Args:    needs("APP", 0),
		RunE: func(command *cobra.Command, args []string) error {
			opts, err := call.options(command.Context(), nonBlank(args))
			if err != nil {
				abortStream(&call.opts)
				return err
			}
			signals.streams.Store(call.opts.IsStream())
			return call.run(command.Context(), opts)
		},
	}
	flags, o := command.Flags(), &call.opts
	flags.StringVar(&call.rocm, "rocm", "", "the ROCm tree in `DIR` (default: $ROCM_PATH)")
	addCheckFlags(flags, o, &call.system)
	flags.StringVar((*string)(&o.Kpack), "kpack", "", "narrow the tree's .kpack files by `POLICY`: drop, blas or keep (default)")
	flags.Var(list(&o.Keep, "GLOB"), "keep", "add these paths of ROCm; repeatable")
	addOutputFlags(flags, o)
	flags.Var(number(&o.Threads, 0), "threads", "threads (default: all CPUs)")
	flags.StringVar(&call.report, "report", "", "write a JSON report to `FILE`")
	flags.BoolVarP(&c.quiet, "quiet", "q", false, "print only warnings and errors")
	return command
}

func (call *bundleCall) options(ctx context.Context, apps []string) (opts bundle.Options, err error) {
	o := &call.opts
	if call.rocm = cmp.Or(call.rocm, os.Getenv("ROCM_PATH")); call.rocm == "" {
		return opts, fault.Usage("bundle needs --rocm").WithHint("name the ROCm tree that the programs were built against")
	}
	modTime, err := sourceDate()
	if err = cmp.Or(err, checkStdout(o), checkPaths(ctx, o, call.report)); err != nil {
		return opts, err
	}
	demands, err := checkOptions(ctx, call.console, o, call.system)
	return bundle.Options{
		Apps: apps, ROCm: call.rocm, CheckOptions: demands, Kpack: o.Kpack, Keep: o.Keep,
		Output: o.Output, OutputFile: o.OutputFile, Directory: o.Directory, Merge: o.Merge, Format: o.Format, Level: o.Level,
		Prefix: o.Prefix, MaxSize: o.MaxSize, ModTime: modTime, Digests: call.report != "", Threads: o.Threads,
	}, err
}

// sourceDate returns the time of a bundle's entries, or zero for the default.
func sourceDate() (time.Time, error) {
	value := strings.TrimSpace(os.Getenv("SOURCE_DATE_EPOCH"))
	if value == "" {
		return time.Time{}, nil
	}
	seconds, err := strconv.ParseUint(value, 10, 32)
	if err != nil {
		return time.Time{}, fault.Usage("SOURCE_DATE_EPOCH is %q", value).WithHint("it must be seconds since 1970, as from git log -1 --format=%%ct")
	}
	return time.Unix(int64(seconds), 0), nil
}

func (call *bundleCall) run(ctx context.Context, opts bundle.Options) error {
	c := call.console
	r, err := bundle.Make(ctx, opts)
	if len(r.Faults) > 1 {
		showFindings(c, "fault", r.Faults, false)
	}
	if err != nil {
		return err
	}
	if err := writeReport(ctx, call.report, r); err != nil {
		return err
	}
	c.notef("bundled %s (%s) with %s from %s, for %s", size(r.Bytes), text.Count(r.Entries, "entry"),
		text.Count(len(r.Libraries), "library"), call.rocm, cmp.Or(strings.Join(r.Targets, ", "), "no target"))
	warnOfVariable(c, opts, r.Targets)
	showSystem(c, r.System)
	if opts.OutputFile != "" {
		c.notef("wrote %s (%s)", opts.OutputFile, size(r.OutputBytes))
	}
	return nil
}

// warnOfVariable compares the bundle's targets with a variable such as GPU_TARGETS.
// That does not narrow a bundle, but it is what the programs were built for.
func warnOfVariable(c *console, opts bundle.Options, bundled []string) {
	lists, variable := targetLists(nil)
	built, err := opts.Rules.Select(lists, rules.SelectOptions{})
	if err != nil || len(text.SplitList(opts.Targets)) > 0 || len(bundled) == 0 {
		return
	}
	if lacking := slices.DeleteFunc(built.Targets, func(t string) bool { return slices.Contains(bundled, t) }); len(lacking) > 0 {
		c.warn(variable + " also names " + strings.Join(lacking, ", ") + ", which the bundle lacks; with -t that is an error")
	}
}
