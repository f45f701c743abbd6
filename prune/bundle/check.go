package bundle

import (
	"context"

	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/rules"
)

// CheckOptions says what to ask of a tree. The zero value asks that it serves all
// the targets that it has.
type CheckOptions struct {
	Targets      []string     // that must work, as in prune.Options; empty means those of the tree
	Rules        *rules.Rules // nil means the built-in ones
	AllowUnknown bool         // accept a well-formed target that the rules lack
	System       []string     // more libraries that the user's system provides, such as "ssl"

	OnWarning func(string) // may be nil; Check's findings are in its report instead
}

// A CheckReport is what [Check] found. Its JSON form is what check --json prints.
type CheckReport struct {
	FormatVersion int       `json:"format_version"`
	Faults        []Finding `json:"faults"`
	Warnings      []Finding `json:"warnings"`
	Targets       []string  `json:"targets"`
	System        []string  `json:"system"` // libraries that the user's system must provide
	Binaries      []Binary  `json:"binaries"`
	WithoutPacks  []string  `json:"without_packs"` // libraries that lack one
	ReceiptFiles  int       `json:"receipt_files"`
}

// A Finding is something wrong with a path.
type Finding struct {
	Path    string `json:"path"` // empty if it concerns the whole tree
	Problem string `json:"problem"`
	Remedy  string `json:"remedy,omitempty"`
}

// String returns the path and its problem as a sentence.
func (f Finding) String() string { return check.Finding(f).String() }

// A Binary is a program or a library, with where the loader finds its libraries.
type Binary struct {
	Path  string `json:"path"`
	Needs []Need `json:"needs"`
}

// A Need is a library that a Binary names.
type Need struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"` // where it is found; empty if not in the tree
}

// Check proves the install or unpacked bundle in dir complete.
//
// If it finds faults, the error is prune.ErrUnfit and names the first, and the
// report has them all. After any other error, the report's FormatVersion is zero.
func Check(ctx context.Context, dir string, opts CheckOptions) (CheckReport, error) {
	result, err := checkDirectory(ctx, dir, opts)
	if err != nil {
		return CheckReport{}, setup.Explain(ctx, err)
	}
	return CheckReport{
		FormatVersion: formatVersion, Faults: findingsOf(result.Faults), Warnings: findingsOf(result.Warnings),
		Targets: result.Targets, System: result.System, Binaries: binariesOf(result.Binaries),
		WithoutPacks: result.WithoutPacks, ReceiptFiles: result.ReceiptFiles,
	}, result.Err()
}

func checkDirectory(ctx context.Context, dir string, opts CheckOptions) (*check.Result, error) {
	demands, err := opts.resolve(ctx)
	if err != nil {
		return nil, err
	}
	subject, err := check.Open(dir, demands.Rules)
	if err != nil {
		return nil, err
	}
	return check.Run(ctx, subject, demands)
}

func (o *CheckOptions) resolve(ctx context.Context) (demands check.Options, err error) {
	demands.System = loader.LibraryNames(o.System)
	demands.Rules, demands.Selection, err = setup.Choice{
		Rules: o.Rules, Targets: o.Targets, AllowUnknown: o.AllowUnknown, Warn: setup.OrSilence(o.OnWarning),
	}.Select(ctx)
	return demands, err
}

func findingsOf(found []check.Finding) []Finding {
	findings := make([]Finding, len(found))
	for i, f := range found {
		findings[i] = Finding(f)
	}
	return findings
}

func binariesOf(found []check.Binary) []Binary {
	binaries := make([]Binary, len(found))
	for i, b := range found {
		binaries[i] = Binary{Path: b.Path, Needs: make([]Need, len(b.Needs))}
		for j, need := range b.Needs {
			binaries[i].Needs[j] = Need(need)
		}
	}
	return binaries
}
