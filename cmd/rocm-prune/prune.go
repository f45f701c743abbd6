package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A pruneCall is the parsed command line of the root command, install or
// upgrade.
type pruneCall struct {
	console *console
	opts    prune.Options

	headers          []string
	report, progress string
	verbose, quiet   bool
	github           bool // run as a step of the Action

	// For install and upgrade.
	update     updater // nil for the root command
	addTargets []string
	cleared    []string // flags that must not be inherited from the receipt

	defaultTargets []string // from the flag, or else from a variable
	targetsFrom    string   // the flag or variable that named the targets; empty if none did
}

func newPruneCommand(c *console, signals *signalWatch) *cobra.Command {
	call := &pruneCall{console: c}
	command := &cobra.Command{
		Use:   "rocm-prune [flags] [SOURCE]",
		Short: "Install or repack AMD's ROCm with only what your GPUs need",
		Example: `  rocm-prune stable -t gfx1100 -o rocm-gfx1100.tar.gz    # an archive for one GPU
  rocm-prune install ~/rocm                              # ROCm for this machine's GPU
  rocm-prune /opt/rocm -t gfx1100 --in-place             # slim a ROCm where it lies
  curl -fsSL "$URL" | rocm-prune -t gfx1100 | tar -x --no-same-owner -C rocm`,
		Long: `Without a command, it prunes SOURCE: a release (stable, rc, nightly, stable@7.14 or 7.14.1), a URL, a
file, a directory, or stdin. A target is a GPU chip, such as gfx1100.`,
		Args: oneSource,
		RunE: func(command *cobra.Command, args []string) error {
			call.opts.Source = strings.Join(nonBlank(args), "")
			if err := call.prepare(command.Context()); err != nil {
				abortStream(&call.opts)
				return err
			}
			signals.streams.Store(call.opts.IsStream())
			return call.run(command.Context())
		},
	}
	call.addFlags(command)
	return command
}

func (call *pruneCall) addFlags(command *cobra.Command) {
	flags, o := command.Flags(), &call.opts
	group(flags, "What to keep", func() {
		flags.VarP(list(&o.Targets, "LIST"), "targets", "t",
			"GPUs, as in gfx1100,gfx1151 or gfx110X or all or none (default: $ROCM_PRUNE_TARGETS, $GPU_TARGETS, $AMDGPU_TARGETS, else this machine's)")
		addKeepFlags(flags, o, "blas, or keep with --only or --in-place")
	})
	group(flags, "Where to put it", func() {
		addOutputFlags(flags, o)
		flags.BoolVar(&o.InPlace, "in-place", false,
			"delete the other files from the directory SOURCE; it cannot be undone")
		flags.Var(number(&o.StripComponents, 0), "strip-components", "remove leading path components, as tar does")
		flags.BoolVarP(&o.DryRun, "dry-run", "n", false, "write nothing; print the size of each component and target")
	})
	call.addRunFlags(flags)
	showFirst(flags,
		"targets", "only", "kpack", "profile", "output", "directory", "in-place", "dry-run", "wheels", "quiet")
}

func addKeepFlags(flags *pflag.FlagSet, o *prune.Options, kpackDefault string) {
	flags.Var(list(&o.Only, "LIST"), "only", "keep only these components and what they need; llama.cpp uses blas")
	flags.StringVar((*string)(&o.Kpack), "kpack", "",
		"`POLICY` for the libraries' GPU code: keep it all, only that of blas, or drop it (default: "+kpackDefault+")")
	flags.StringVar(&o.Profile, "profile", "", "`NAME`: sdk to build programs (default), or runtime only to run them")
	flags.Var(list(&o.Keep, "GLOB"), "keep", "keep these paths whatever else says; repeatable")
	flags.Var(list(&o.Drop, "GLOB"), "drop", "drop these paths too; repeatable")
	addRulesFlag(flags, &o.RulesFile)
	addAllowUnknownFlag(flags, &o.AllowUnknown)
	flags.BoolVar(&o.AllowMissing, "allow-missing", false, "accept a target that the input lacks")
}

// addRunFlags adds the flags that every command that reads a tarball has.
func (call *pruneCall) addRunFlags(flags *pflag.FlagSet) {
	o := &call.opts
	group(flags, "Where to get it", func() {
		flags.BoolVar(&o.Wheels, "wheels", false, "take the release from AMD's wheels, and download only what is kept")
		flags.StringVar(&o.SHA256, "sha256", "", "require this digest of the input, in `HEX`")
		flags.StringVar(&o.Index, "index", "",
			"download only what is kept, by a shelf of indexes at `PLACE` (DIR/ or URL/) or one index; a local one is written (default: $ROCM_PRUNE_INDEX)")
		flags.BoolVar(&o.Seek, "seek", false, "without an index, skip large dropped files; gzip's checksum then goes unchecked")
		addLookupFlags(flags, o)
		addNetworkFlags(flags, o, &call.headers)
		flags.Var(byteRate(&o.LimitRate), "limit-rate", "download at most this much a second, as in 5M")
		flags.Var(number(&o.Connections, 1), "connections",
			fmt.Sprintf("parallel downloads (default: as many as prove to help, up to %d)", fetch.DefaultConnections))
		flags.Var(number(&o.Threads, 0), "threads", "threads (default: all CPUs)")
	})
	group(flags, "What to say", func() {
		flags.StringVar(&call.report, "report", "", "write a JSON report to `FILE`")
		flags.StringVar(&call.progress, "progress", string(progressAuto), "`MODE`: auto, bar, plain, json or none")
		flags.BoolVarP(&call.verbose, "verbose", "v", false, "list each entry, kept or dropped, with its rule")
		addQuietFlag(flags, &call.quiet)
	})
}

// prepare completes the options from the standard streams and environment
// variables, which the library does not read itself.
func (call *pruneCall) prepare(ctx context.Context) (err error) {
	o, c := &call.opts, call.console
	if err := c.setMode(call.progress, call.quiet); err != nil {
		return err
	}
	if call.quiet && call.verbose {
		return fault.Usage("--quiet does not go with --verbose").WithHint("leave one out")
	}
	if o.Header, err = parseHeaders(call.headers); err != nil {
		return err
	}
	o.DefaultMirror, o.DefaultIndex = mirror(""), strings.TrimSpace(os.Getenv("ROCM_PRUNE_INDEX"))
	o.Input = os.Stdin
	readsStdin := o.Source == "-" || o.Source == "" && call.update == nil
	if readsStdin && isTerminal(os.Stdin) {
		return fault.Usage("there is no SOURCE, and nothing is piped in").WithHint(`try "rocm-prune install ~/rocm", or "rocm-prune --help"`)
	}
	call.defaultTargets, call.targetsFrom = targetLists(o.Targets)
	if call.update == nil {
		o.Targets = call.defaultTargets
	}
	o.KeepStopped = true
	o.Digests = call.report != "" || call.github
	o.OnMessage, o.OnProgress = call.showMessage, c.showProgress
	if call.verbose {
		o.OnEntry = call.showEntry
	}
	if err := checkStdout(o); err != nil {
		return err
	}
	return checkPaths(ctx, o, call.report)
}

func (call *pruneCall) callLibrary(ctx context.Context) (prune.Report, error) {
	if call.update != nil {
		return call.update(ctx, prune.UpgradeOptions{
			Options: call.opts, AddTargets: call.addTargets, Clear: call.cleared, DefaultTargets: call.defaultTargets,
		})
	}
	return prune.Run(ctx, call.opts)
}

func (call *pruneCall) run(ctx context.Context) error {
	start := time.Now()
	report, err := call.callLibrary(ctx)
	call.console.endProgress()
	if _, unknown := errors.AsType[*rules.TargetError](err); unknown && call.targetsFrom != "--targets" && call.targetsFrom != "" && len(call.addTargets) == 0 {
		return fmt.Errorf("%w in %s", err, call.targetsFrom)
	} else if err != nil {
		return err
	}
	withOrigin := struct {
		prune.Report
		TargetsFrom string `json:"targets_from"`
	}{report, call.targetsFrom}
	if err := writeReport(ctx, call.report, withOrigin); err != nil {
		return call.addWhatIsDone(err, &report)
	}
	if call.update != nil && call.opts.DryRun {
		return call.printChanges(&report)
	}
	if call.opts.DryRun && !isStdout(call.report) {
		if err := printSplit(&report, call.verbose); err != nil {
			return err
		}
	}
	if call.github {
		if err := tellGitHub(call.console, &report, &call.opts); err != nil {
			return err
		}
	}
	call.summarize(&report, time.Since(start))
	return nil
}
