package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/bundle"
	"github.com/rocm-prune/rocm-prune/rules"
)

type bundleCall struct {
	console             *console
	opts                prune.Options // holds the flags that bundle shares with the root command
	demands             demands
	rocm, report        string
	layout              bundle.Layout
	setRunPath, verbose bool
}

func newBundleCommand(c *console, signals *signalWatch) *cobra.Command {
	call := &bundleCall{console: c}
	command := &cobra.Command{
		Use:   "bundle [APP...] --rocm DIR",
		Short: "Pack programs with the ROCm libraries and kernels that they need",
		Long: `APP is a file, or a directory whose content is meant. A program's own libraries and plug-ins come along.
Each copy gets the run path that it needs, and the bundle is checked before it is written.`,
		Example: `  rocm-prune bundle build/bin --rocm /opt/rocm -o app-multiarch.tar.gz
  rocm-prune bundle build/bin --rocm rocm --layout flat --system ssl,crypto -o app.zip
  rocm-prune bundle --only blas --rocm rocm -o runtime.tar.zst`,
		Args: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("only") {
				return nil
			}
			return needs("APP", 0)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			call.rocm = cmp.Or(call.rocm, os.Getenv("ROCM_PATH"))
			if call.rocm == "" {
				abortStream(&call.opts)
				return fault.Usage("bundle needs --rocm").WithHint("name the ROCm tree that the programs were built against")
			}
			return call.run(command.Context(), signals, call.rocm, func(ctx context.Context, opts bundle.Options) (bundle.Report, error) {
				opts.Apps, opts.KeepRunPaths = nonBlank(args), !call.setRunPath
				return bundle.Make(ctx, opts)
			})
		},
	}
	flags, o := command.Flags(), &call.opts
	flags.StringVar(&call.rocm, "rocm", "", "the ROCm tree in `DIR` (default: $ROCM_PATH)")
	flags.StringVar((*string)(&call.layout), "layout", "", "the `LAYOUT`: bin puts programs and libraries in bin/ (default), flat at the root")
	flags.BoolVar(&call.setRunPath, "set-runpath", true,
		"repair the run paths of the bundle's copies; with =false, a flawed one is a fault")
	flags.Var(list(&o.Only, "LIST"), "only", "add the libraries of these components; APP may then be left out")
	call.demands.addFlags(flags)
	flags.StringVar((*string)(&o.Kpack), "kpack", "", "narrow the tree's .kpack files by `POLICY`: drop, blas or keep (default)")
	flags.Var(list(&o.Keep, "GLOB"), "keep", "add these paths of ROCm; repeatable")
	flags.Var(list(&o.Drop, "GLOB"), "drop", "leave out these paths of ROCm, or plug-ins by file name; repeatable")
	call.addOutputFlags(flags)
	return command
}

// addOutputFlags adds the flags of any command that writes a bundle.
func (call *bundleCall) addOutputFlags(flags *pflag.FlagSet) {
	addOutputFlags(flags, &call.opts)
	flags.BoolVarP(&call.opts.DryRun, "dry-run", "n", false, "write nothing; check the bundle, and show its sizes")
	flags.Var(number(&call.opts.Threads, 0), "threads", "threads (default: all CPUs)")
	flags.StringVar(&call.report, "report", "", "write a JSON report to `FILE`")
	flags.BoolVarP(&call.verbose, "verbose", "v", false, "say why each library is there, and list all changes and faults")
	addQuietFlag(flags, &call.console.quiet)
}

func (call *bundleCall) options(ctx context.Context) (opts bundle.Options, err error) {
	o := &call.opts
	o.RulesFile = call.demands.RulesFile // lets checkPaths refuse an output that would overwrite it
	modTime, err := sourceDate()
	if err := cmp.Or(err, checkStdout(o), checkPaths(ctx, o, call.report)); err != nil {
		return opts, err
	}
	return bundle.Options{
		ROCm: call.rocm, CheckOptions: call.demands.options(call.console), Kpack: o.Kpack, Keep: o.Keep,
		Only: o.Only, Drop: o.Drop, Layout: call.layout,
		Output: o.Output, OutputFile: o.OutputFile, Directory: o.Directory, Merge: o.Merge, Format: o.Format, Level: o.Level,
		Prefix: o.Prefix, MaxSize: o.MaxSize, ModTime: modTime, Digests: call.report != "", Threads: o.Threads,
		DryRun: o.DryRun, ToolVersion: buildVersion(),
	}, nil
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

// run calls write to make a bundle from the directory from, and then prints the summary and writes
// the report.
func (call *bundleCall) run(ctx context.Context, signals *signalWatch, from string, write func(context.Context, bundle.Options) (bundle.Report, error)) error {
	opts, err := call.options(ctx)
	if err != nil {
		abortStream(&call.opts)
		return err
	}
	signals.streams.Store(call.opts.IsStream())
	r, err := write(ctx, opts)
	if len(r.PlugIns) > 0 {
		call.console.notef("added, since they look like plug-ins of a program: %s; --drop NAME leaves one out",
			call.someOf(r.PlugIns))
	}
	showLaterFaults(call.console, r.Faults, call.verbose)
	if opts.DryRun && !isStdout(call.report) {
		err = cmp.Or(err, printSizes(r.Sizes))
	}
	if err != nil {
		return err
	}
	if err := writeReport(ctx, call.report, r); err != nil {
		return err
	}
	call.summarize(&r, opts, from)
	return nil
}

func (call *bundleCall) summarize(r *bundle.Report, opts bundle.Options, from string) {
	c, verb := call.console, "bundled"
	if opts.DryRun {
		verb = "would bundle"
	}
	c.notef("%s %s (%s) with %s from %s, for %s", verb, text.Size(r.Bytes), text.Count(r.Entries, "entry"),
		text.Count(len(r.Libraries), "library"), from, cmp.Or(strings.Join(r.Targets, ", "), "no target"))
	call.showDifferences(r.Differences)
	call.showChanges(r)
	for _, note := range r.Notes {
		c.note(note)
	}
	if len(r.WithoutLicence) > 0 {
		c.note("no licence file was found for: " + call.someOf(r.WithoutLicence))
	}
	noteVariable(c, opts, r.Targets)
	showGPUCode(c, r.Binaries)
	systemNeeds{r.System, r.SystemVersions, r.Glibc, r.Libstdcxx}.show(c, call.verbose)
	if opts.OutputFile != "" && !opts.DryRun {
		c.notef("wrote %s (%s)", opts.OutputFile, text.Size(r.OutputBytes))
	}
}

// someOf formats paths for a message: the first five, or all with --verbose.
func (call *bundleCall) someOf(paths []string) string {
	if call.verbose {
		return strings.Join(paths, ", ")
	}
	return text.List(paths, 5)
}

// printSizes prints the table of a dry run, with the largest part first.
func printSizes(sizes map[string]int64) error {
	var rows [][]string
	largestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) }
	for _, part := range slices.SortedFunc(maps.Keys(sizes), largestFirst) {
		rows = append(rows, []string{fmt.Sprintf("%7s", text.Size(sizes[part])), part})
	}
	return printTable(rows)
}

// noteVariable prints a note if a variable such as GPU_TARGETS names a target that the bundle
// lacks. The variable does not select the bundle's targets, but it shows what the programs were
// built for.
func noteVariable(c *console, opts bundle.Options, bundled []string) {
	lists, variable := targetLists(nil)
	builtin, err := rules.Load(context.Background(), "") // the user's rules may be a pipe, which has been read
	if err != nil {
		return
	}
	built, err := builtin.Select(lists, rules.SelectOptions{AllowUnknown: true})
	if err != nil || len(text.SplitList(opts.Targets)) > 0 || len(bundled) == 0 {
		return
	}
	if lacking := slices.DeleteFunc(built.Targets, func(t string) bool { return slices.Contains(bundled, t) }); len(lacking) > 0 {
		c.note(variable + " also names " + strings.Join(lacking, ", ") + ", which the bundle lacks; with -t that is an error")
	}
}

// showChanges lists the binaries that were patched in the bundle. With --verbose it also shows
// each patch, and why each library is included.
func (call *bundleCall) showChanges(r *bundle.Report) {
	c, changed := call.console, map[string][]string{}
	for _, patch := range r.Patches {
		changed[patch.What] = append(changed[patch.What], patch.Path)
	}
	for _, what := range slices.Sorted(maps.Keys(changed)) {
		c.notef("changed the %s in the copy of: %s", what, call.someOf(slices.Compact(changed[what])))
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
