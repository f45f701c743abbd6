package bundle

import (
	"cmp"
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

const formatVersion = 1

// Options says what to bundle, and where to put it. Apps, ROCm and a destination
// are required. Error messages name each field by its flag in the command.
type Options struct {
	Apps []string // files, and directories whose content is meant
	ROCm string   // the directory of an install

	// CheckOptions is what the bundle must pass. Its Targets also narrow what is taken.
	CheckOptions

	Kpack prune.Kpack // narrows the tree's packs; empty means all that it has
	Keep  []string    // patterns for more paths of ROCm

	Output     io.Writer // gets the archive if OutputFile and Directory are empty
	OutputFile string    // an archive, whose extension tells its format
	Directory  string    // unpack there; it must be missing, empty or an earlier bundle
	Merge      bool      // Directory may hold other things

	Format  prune.Format // empty means by OutputFile's extension, or else a plain tar
	Level   int          // of compression; zero means the default
	Prefix  string       // a directory to put all entries under
	MaxSize int64        // of the result in bytes; zero means any
	ModTime time.Time    // of every entry; zero means 1980-01-01, the first day that a zip can hold
	Digests bool         // put the archive's SHA-256 in the Report
	Threads int          // zero means the CPUs that the process may use
}

// A Report tells what a bundle holds. Its JSON form is what --report writes.
type Report struct {
	FormatVersion int      `json:"format_version"`
	Version       string   `json:"version,omitempty"` // of ROCm, if its receipt tells
	Targets       []string `json:"targets"`
	Libraries     []string `json:"libraries"` // from ROCm
	System        []string `json:"system"`
	Binaries      []Binary `json:"binaries"`
	Entries       int      `json:"entries"`
	Bytes         int64    `json:"bytes"`
	OutputBytes   int64    `json:"output_bytes"`
	OutputSHA256  string   `json:"output_sha256,omitempty"`
	Warnings      []string `json:"warnings"`

	Faults []Finding `json:"-"` // why there is no bundle
}

type bundler struct {
	Options
	demands check.Options
	rocm    *check.Subject
	loader  *loader.Loader // of rocm
	filter  *rules.Filter
	report  Report

	tree    *tree.Tree
	sources map[string]string // ROCm's paths, by the bundle's
	closure closure
}

// Make checks the bundle, and writes it if it is complete. The same files and
// options give the same bytes. As with prune.Run, a failure leaves no result, and
// makes the reader of a stream fail.
func Make(ctx context.Context, opts Options) (Report, error) {
	b := &bundler{Options: opts, tree: tree.New(), sources: map[string]string{}}
	b.report = Report{FormatVersion: formatVersion, Libraries: []string{}, Warnings: []string{}}
	err := b.make(ctx)
	return b.report, setup.Explain(ctx, err)
}

func (b *bundler) make(ctx context.Context) error {
	destination := &setup.Destination{
		Writer: b.Output, File: b.OutputFile, Directory: b.Directory, Merge: b.Merge, IsBundle: true,
		WriteOptions: archive.WriteOptions{
			Format: archive.Format(b.Format), Level: b.Level, Threads: b.Threads, MaxSize: b.MaxSize, Digest: b.Digests, OnWarning: b.warn,
		},
	}
	move, err := b.gather(ctx, destination)
	if err != nil {
		destination.Abort()
		return err
	}
	output, err := destination.Open(ctx) // only now, or its stage might be taken for an app
	if err != nil {
		return err
	}
	defer output.Close()
	return b.write(ctx, output, move)
}

// gather finds the files of the bundle, and checks them.
func (b *bundler) gather(ctx context.Context, destination *setup.Destination) (move plan.Move, err error) {
	if _, err := destination.Check(); err != nil {
		return move, err
	}
	if move, err = plan.NewMove(0, b.Prefix); err != nil {
		return move, err
	}
	if b.demands, err = b.resolve(ctx); err != nil {
		return move, err
	}
	if err := b.checkNotInput(destination); err != nil {
		return move, err
	}
	for _, step := range []func() error{b.openROCm, b.addApps, b.addClosure} {
		if err := step(); err != nil {
			return move, err
		}
	}
	return move, b.check(ctx)
}

func (b *bundler) warn(text string) {
	b.report.Warnings = append(b.report.Warnings, text)
	setup.OrSilence(b.OnWarning)(text)
}

func (b *bundler) openROCm() (err error) {
	b.Rules = b.demands.Rules
	b.filter, err = b.Rules.NewFilter(rules.Policy{Selection: b.demands.Selection, Keep: b.Keep, Kpack: cmp.Or(rules.Kpack(b.Kpack), rules.KpackKeep)})
	if err != nil {
		return err
	}
	if b.rocm, err = check.Open(b.ROCm, b.Rules); err != nil {
		return err
	}
	if b.rocm.Prefix != "" {
		if b.rocm, err = check.Open(filepath.Join(b.ROCm, b.rocm.Prefix), b.Rules); err != nil {
			return err
		}
	}
	if b.rocm.Tree.At("lib") == nil && b.rocm.Tree.At("bin") == nil {
		return fault.Usage("%s is not a ROCm tree: it has neither lib nor bin", b.ROCm).WithHint("--rocm takes the directory of an install")
	}
	if b.rocm.Receipt != nil {
		b.report.Version = b.rocm.Receipt.Version
	}
	b.loader = loader.New(b.rocm.Tree)
	return nil
}

// place returns where a path of ROCm lies in the bundle.
func place(name string) string {
	if top, rest, _ := strings.Cut(name, "/"); top == "lib" {
		return path.Join("bin", rest)
	}
	return name
}

func (b *bundler) check(ctx context.Context) error {
	subject := &check.Subject{Tree: b.tree, Receipt: b.history(), IsBundle: true, Depth: install.SizeOnly}
	result, err := check.Run(ctx, subject, b.demands)
	if err == nil && len(result.Faults) > 0 && b.tree.At("lib") == nil {
		// Some run paths go by way of ../lib.
		b.tree.Add("lib", &tree.Node{Link: "bin"})
		result, err = check.Run(ctx, subject, b.demands)
	}
	if err != nil {
		return err
	}
	for _, finding := range result.Warnings {
		b.warn(strings.TrimSuffix(finding.String()+"; "+finding.Remedy, "; "))
	}
	if len(b.report.Libraries) == 0 && len(result.Faults) == 0 {
		b.warn("the programs need no library of ROCm; were they built for the GPU?")
	}
	r := &b.report
	r.Targets, r.System, r.Binaries, r.Faults = result.Targets, result.System, binariesOf(result.Binaries), findingsOf(result.Faults)
	slices.Sort(r.Libraries)
	if b.Kpack != "" && b.filter.Policy().Kpack != rules.KpackDrop && len(result.WithoutPacks) > 0 && b.tree.At(".kpack") == nil {
		return cmp.Or[error](result.Err(), fault.Unfit("--kpack %s asks for packs, and %s has none", b.filter.Policy().Kpack, b.ROCm).
			WithHint("install it with --kpack %s", b.filter.Policy().Kpack))
	}
	return result.Err()
}

// history returns what ROCm's receipt says of the files that the bundle takes or
// should take, so that one damaged or lost since the install is a fault.
func (b *bundler) history() *install.Receipt {
	if b.rocm.Receipt == nil {
		return nil
	}
	h := &install.Receipt{Origin: install.Origin{Dropped: b.rocm.Receipt.Dropped}}
	for _, f := range b.rocm.Receipt.Files {
		name := string(f.Path)
		lost := b.rocm.Tree.At(name) == nil && (b.closure.wants(name) || b.closure.opens(name))
		if f.Type == install.Regular && (b.sources[place(name)] == name || lost) {
			f.Path = install.Name(place(name))
			h.Files = append(h.Files, f)
		}
	}
	h.Sort()
	return h
}
