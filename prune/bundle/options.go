package bundle

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Options says what to bundle, and where to put it. It needs ROCm, a destination, and
// Apps or Only; [Remake] needs only a destination. Error messages name each field by its flag in the command.
type Options struct {
	Apps []string // files, and directories whose contents are added
	ROCm string   // the directory of an install
	Only []string // components whose libraries are added, whether or not the Apps need them

	// CheckOptions configures the check that the bundle must pass. Its Targets also select the
	// kernels and packs to include.
	CheckOptions

	Kpack prune.Kpack // narrows the tree's packs; empty means all that it has
	Keep  []string    // patterns for more paths of ROCm
	Drop  []string    // patterns for paths of ROCm, and file names of plug-ins, to leave out

	Layout Layout // empty means LayoutBin

	// KeepRunPaths leaves the run path of every binary as it is. One that would need a change is then
	// a fault.
	KeepRunPaths bool

	Output     io.Writer // gets the archive if OutputFile and Directory are empty
	OutputFile string    // an archive, whose extension tells its format
	Directory  string    // unpack there; it must be missing, empty or an earlier bundle
	Merge      bool      // Directory may hold other things
	DryRun     bool      // write nothing; only check, and fill the Report

	Format  prune.Format // empty means by OutputFile's extension, or else a plain tar
	Level   int          // the compression level; zero means the default
	Prefix  string       // a directory to put all entries under
	MaxSize int64        // the limit on the result's size in bytes; zero means no limit
	ModTime time.Time    // the time of every entry; zero means 1980-01-01, the first day that a zip can hold
	Digests bool         // put the archive's SHA-256 in the Report
	Threads int          // zero means the CPUs that the process may use

	ToolVersion string // rocm-prune's version, for the Provenance; empty means this module's version
}

// CheckOptions says what to require of a tree. The zero value requires that the tree is complete
// for every target that it has files for.
type CheckOptions struct {
	Targets      []string // the GPUs that must work, as in prune.Options; empty means the tree's targets
	RulesFile    string   // adds to the built-in rules; empty means none
	AllowUnknown bool     // accept a well-formed target that the rules lack
	System       []string // more libraries that the user's system provides, such as "ssl"
	MaxGlibc     string   // the newest glibc that a binary may need, as in "2.35"; empty means any
	Strict       bool     // fail on any warning

	OnWarning func(string) // may be nil; Check's findings are in its report instead
}

func (o *CheckOptions) resolve(ctx context.Context, warn func(string)) (demands check.Options, err error) {
	demands.System = loader.LibraryNames(o.System)
	if typed := text.Fold(strings.TrimSpace(o.MaxGlibc)); typed != "" {
		number := strings.TrimLeft(strings.TrimPrefix(typed, "glibc"), "v_- ")
		demands.MaxGlibc = check.ParseVersion(number)
		if demands.MaxGlibc == nil {
			return demands, fault.Usage("--max-glibc %q is no version", o.MaxGlibc).WithHint("write it as in 2.35, which is Ubuntu 22.04's")
		}
	}
	rs, err := rules.Load(ctx, o.RulesFile)
	if err != nil {
		return demands, err
	}
	demands.Rules = rs
	demands.Selection, err = gpu.Select(ctx, rs, o.Targets, o.AllowUnknown, warn)
	return demands, err
}

// refuseWarnings returns an error if Strict is set and there are warnings.
func (o *CheckOptions) refuseWarnings(warnings []string) error {
	if !o.Strict || len(warnings) == 0 {
		return nil
	}
	return fault.Unfit("%s (--strict, with %s)", warnings[0], text.Count(len(warnings), "warning")).WithHint("fix that, or leave out --strict")
}
