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
	"github.com/rocm-prune/rocm-prune/prune/release"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A pruneCall is the main job, as the command line describes it.
type pruneCall struct {
	console *console
	opts    prune.Options

	headers           []string
	report, progress  string
	verbose, quiet    bool
	github, cacheKeys bool // it is a step of the Action, or the one before its cache

	upgrades   bool
	addTargets []string
	cleared    []string // the flags that an upgrade is not to repeat

	targetsFrom string // a flag or a variable; empty if neither named any
}

func newPruneCommand(c *console, signals *signalWatch) *cobra.Command {
	call := &pruneCall{console: c}
	command := &cobra.Command{
		Use:   "rocm-prune [flags] [SOURCE]",
		Short: "Install or repack AMD's ROCm with only what your GPUs need",
		Example: `  # The least that llama.cpp needs on this machine, and later a second GPU
  rocm-prune stable --only blas --profile runtime -C ~/rocm
  rocm-prune upgrade ~/rocm --add-target gfx1201
  # In a pipe
  curl -fsSL "$URL" | rocm-prune -t gfx1151 --kpack keep | tar -x -C /opt/rocm
  # A release job: ROCm for several GPUs, then your programs with their runtime
  rocm-prune nightly -t "$GPU_TARGETS" --only blas --index shelf/ -C rocm
  rocm-prune bundle build/bin --rocm rocm --layout flat --set-runpath -o app.tar.gz`,
		Long: `SOURCE is a release (stable, rc, nightly, dev, latest, stable@7.14 or 7.14.1), a URL, a file, a
directory, or stdin (the default). A target is a GPU chip, such as gfx1100; see "rocm-prune targets".`,
		Args: oneSource,
		RunE: func(command *cobra.Command, args []string) error {
			call.opts.Source = strings.Join(nonBlank(args), "")
			if call.github {
				c.inAction = true
				if actionInstallsNothing() {
					return nil
				}
				if err := applyActionInputs(command.Flags(), &call.opts); err != nil {
					return err
				}
			}
			if err := call.prepare(command.Context()); err != nil {
				abortStream(&call.opts)
				return err
			}
			if call.cacheKeys {
				return tellCacheKeys(command.Context(), &call.opts)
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
		addKeepFlags(flags, o)
	})
	group(flags, "Where to put it", func() {
		addOutputFlags(flags, o)
		flags.Var(number(&o.StripComponents, 0), "strip-components", "remove leading path components, as tar does")
		flags.BoolVarP(&o.DryRun, "dry-run", "n", false, "write nothing; print the size of each target and component")
	})
	call.addRunFlags(flags)
	group(flags, "What to say", func() {
		flags.BoolVar(&call.github, "github-action", false, "act as the step in action.yml")
		flags.BoolVar(&call.cacheKeys, "github-cache-keys", false, "only name the keys for that step's cache")
		flags.Lookup("github-action").Hidden, flags.Lookup("github-cache-keys").Hidden = true, true
	})
}

func addKeepFlags(flags *pflag.FlagSet, o *prune.Options) {
	flags.Var(list(&o.Only, "LIST"), "only", `keep only these components and what they need, as in blas; see "rocm-prune components"`)
	flags.StringVar((*string)(&o.Kpack), "kpack", "",
		"`POLICY` for the libraries' GPU code: keep, blas (the least for llama.cpp) or drop (default: keep with --only, else drop)")
	flags.StringVar(&o.Profile, "profile", "", "`NAME`: sdk (default), or runtime, which drops what only building needs")
	flags.Var(list(&o.Keep, "GLOB"), "keep", "keep these paths whatever else says; repeatable")
	flags.Var(list(&o.Drop, "GLOB"), "drop", "drop these paths too; repeatable")
	addRulesFlag(flags, &o.RulesFile)
	addAllowUnknownFlag(flags, &o.AllowUnknown)
	flags.BoolVar(&o.AllowMissing, "allow-missing", false, "accept a target that the input lacks")
}

// addRunFlags adds those of any call that reads a tarball.
func (call *pruneCall) addRunFlags(flags *pflag.FlagSet) {
	o := &call.opts
	group(flags, "Where to get it", func() {
		flags.StringVar(&o.SHA256, "sha256", "", "require this digest of the input, in `HEX`")
		flags.StringVar(&o.Index, "index", "",
			"download only what is kept, by an index at `PLACE`: a DIR/ or URL/ of them, or one file; a local one is written if missing (default: $ROCM_PRUNE_INDEX)")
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

// prepare adds to the options what only a command has: streams and variables.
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
	if call.mayLookUpARelease() {
		o.Mirror = mirror(o.Mirror)
	}
	o.Input = os.Stdin
	readsStdin := o.Source == "-" || o.Source == "" && !call.upgrades
	if readsStdin && isTerminal(os.Stdin) {
		return fault.Usage("there is no SOURCE, and nothing is piped in").WithHint(`try "rocm-prune stable --kpack keep -C ~/rocm", or --help`)
	}
	call.targetsFrom = "--targets"
	if !call.upgrades {
		o.Targets, call.targetsFrom = targetLists(o.Targets)
	}
	if o.Index == "" && !readsStdin {
		o.Index = indexFromEnvironment(o.Source)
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

// indexFromEnvironment returns the default of --index. A variable is not meant for every run,
// so it does not count for a source that no index can serve.
func indexFromEnvironment(source string) string {
	if info, err := os.Stat(source); err == nil && info.IsDir() && !release.IsSpec(source) {
		return ""
	}
	return strings.TrimSpace(os.Getenv("ROCM_PRUNE_INDEX"))
}

func (call *pruneCall) mayLookUpARelease() bool {
	if call.upgrades && call.opts.Source == "" {
		status, _ := prune.Status(call.opts.Directory) // the upgrade reports any error
		return status.Release != ""
	}
	return release.IsSpec(call.opts.Source)
}

func (call *pruneCall) callLibrary(ctx context.Context) (prune.Report, error) {
	if call.upgrades {
		return prune.Upgrade(ctx, prune.UpgradeOptions{Options: call.opts, AddTargets: call.addTargets, Clear: call.cleared})
	}
	return prune.Run(ctx, call.opts)
}

func (call *pruneCall) run(ctx context.Context) error {
	start := time.Now()
	report, err := call.callLibrary(ctx)
	call.console.endProgress()
	if _, unknown := errors.AsType[*rules.TargetError](err); unknown && call.targetsFrom != "--targets" {
		return fmt.Errorf("%w in %s", err, call.targetsFrom)
	} else if err != nil {
		return err
	}
	withOrigin := struct {
		prune.Report
		TargetsFrom string `json:"targets_from"`
	}{report, call.targetsFrom}
	if err := writeReport(ctx, call.report, withOrigin); err != nil {
		return err
	}
	if call.upgrades && call.opts.DryRun {
		return call.printChanges(&report)
	}
	if call.opts.DryRun && !isStdout(call.report) {
		if err := printParts(&report); err != nil {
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
