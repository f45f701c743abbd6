package main

import (
	"cmp"
	"context"
	"maps"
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
	console             *console
	opts                prune.Options // for the flags that the main job has too
	demands             demands
	rocm, report        string
	layout              bundle.Layout
	setRunPath, verbose bool
}

// newBundleCommands returns the commands that write a bundle.
func newBundleCommands(c *console, signals *signalWatch) []*cobra.Command {
	return []*cobra.Command{newBundleCommand(c, signals)}
}

func newBundleCommand(c *console, signals *signalWatch) *cobra.Command {
	call := &bundleCall{console: c}
	command := &cobra.Command{
		Use:   "bundle [APP...] --rocm DIR",
		Short: "Pack programs with the ROCm libraries and kernels that they need",
		Long: `APP is a file, or a directory whose content is meant. It goes into one directory with the libraries,
so link programs with -Wl,-rpath,'$ORIGIN', or use --set-runpath. The bundle is checked before it is written.`,
		Example: `  rocm-prune bundle build/bin --rocm /opt/rocm -o app-multiarch.tar.gz
  rocm-prune bundle build/bin --rocm rocm --layout flat --set-runpath --system ssl,crypto -o app.zip
  rocm-prune bundle --only blas --rocm rocm -o runtime.tar.zst`,
		Args: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("only") {
				return nil
			}
			return needs("APP", 0)(command, args)
		},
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
	flags.StringVar((*string)(&call.layout), "layout", "", "the `LAYOUT`: bin puts programs and libraries in bin/ (default), flat at the root")
	flags.BoolVar(&call.setRunPath, "set-runpath", false, "mend the run paths in the bundle's copies of APP")
	flags.Var(list(&o.Only, "LIST"), "only", "add the libraries of these components; APP may then be left out")
	call.demands.addFlags(flags)
	flags.StringVar((*string)(&o.Kpack), "kpack", "", "narrow the tree's .kpack files by `POLICY`: drop, blas or keep (default)")
	flags.Var(list(&o.Keep, "GLOB"), "keep", "add these paths of ROCm; repeatable")
	flags.Var(list(&o.Drop, "GLOB"), "drop", "leave out these paths of ROCm; repeatable")
	addOutputFlags(flags, o)
	flags.Var(number(&o.Threads, 0), "threads", "threads (default: all CPUs)")
	flags.StringVar(&call.report, "report", "", "write a JSON report to `FILE`")
	flags.BoolVarP(&call.verbose, "verbose", "v", false, "say why each library is there, and list all changes and faults")
	addQuietFlag(flags, &c.quiet)
	return command
}

func (call *bundleCall) options(ctx context.Context, apps []string) (opts bundle.Options, err error) {
	o := &call.opts
	o.RulesFile = call.demands.rulesFile // so that no output takes its place
	if call.rocm = cmp.Or(call.rocm, os.Getenv("ROCM_PATH")); call.rocm == "" {
		return opts, fault.Usage("bundle needs --rocm").WithHint("name the ROCm tree that the programs were built against")
	}
	modTime, err := sourceDate()
	if err = cmp.Or(err, checkStdout(o), checkPaths(ctx, o, call.report)); err != nil {
		return opts, err
	}
	demands, err := call.demands.options(ctx, call.console)
	return bundle.Options{
		Apps: apps, ROCm: call.rocm, CheckOptions: demands, Kpack: o.Kpack, Keep: o.Keep,
		Only: o.Only, Drop: o.Drop, Layout: call.layout, SetRunPath: call.setRunPath,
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
	showLaterFaults(c, r.Faults, call.verbose)
	if err != nil {
		return err
	}
	if err := writeReport(ctx, call.report, r); err != nil {
		return err
	}
	c.notef("bundled %s (%s) with %s from %s, for %s", size(r.Bytes), text.Count(r.Entries, "entry"),
		text.Count(len(r.Libraries), "library"), call.rocm, cmp.Or(strings.Join(r.Targets, ", "), "no target"))
	call.showChanges(&r)
	noteVariable(c, opts, r.Targets)
	showGPUCode(c, r.Binaries)
	showSystem(c, r.System, r.SystemVersions, r.Glibc, r.Libstdcxx)
	if opts.OutputFile != "" {
		c.notef("wrote %s (%s)", opts.OutputFile, size(r.OutputBytes))
	}
	return nil
}

// noteVariable compares the bundle's targets with a variable such as GPU_TARGETS.
// That does not narrow a bundle, but it is what the programs were built for.
func noteVariable(c *console, opts bundle.Options, bundled []string) {
	lists, variable := targetLists(nil)
	built, err := opts.Rules.Select(lists, rules.SelectOptions{})
	if err != nil || len(text.SplitList(opts.Targets)) > 0 || len(bundled) == 0 {
		return
	}
	if lacking := slices.DeleteFunc(built.Targets, func(t string) bool { return slices.Contains(bundled, t) }); len(lacking) > 0 {
		c.note(variable + " also names " + strings.Join(lacking, ", ") + ", which the bundle lacks; with -t that is an error")
	}
}

// showChanges names each file whose copy differs from it.
func (call *bundleCall) showChanges(r *bundle.Report) {
	c, changed := call.console, map[string][]string{}
	for _, patch := range r.Patches {
		changed[patch.What] = append(changed[patch.What], patch.Path)
	}
	for _, what := range slices.Sorted(maps.Keys(changed)) {
		c.notef("changed the %s in the copy of: %s", what, strings.Join(slices.Compact(changed[what]), ", "))
	}
	if !call.verbose {
		return
	}
	for _, patch := range r.Patches {
		c.notef("%s: %s %s => %s", patch.Path, patch.What, patch.Old, patch.New)
	}
	for _, library := range r.Libraries {
		c.notef("%s: %s", library, r.Reasons[library])
	}
}
