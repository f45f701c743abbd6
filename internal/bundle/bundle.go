// Package bundle makes one runnable archive of programs and the part of ROCm
// that they need.
//
// ROCm's lib becomes the bundle's bin, and the programs join it there. All else
// keeps its place, so that paths from $ORIGIN and to ../.kpack stay true. Nothing
// is run or patched.
package bundle

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/check"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/internal/output"
	"github.com/rocm-prune/rocm-prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/internal/rules"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/tree"
)

const formatVersion = 1

// Options says what to bundle.
type Options struct {
	check.Options
	Apps    []string // files, and directories whose content is meant
	ROCm    string
	Kpack   string // empty means all that the tree has
	Keep    []string
	Prefix  string
	ModTime time.Time // of every entry
	Output  output.Spec
}

// A Report tells what a bundle holds. Its JSON form is what --report writes.
type Report struct {
	FormatVersion int            `json:"format_version"`
	Version       string         `json:"version,omitempty"` // of ROCm, if its receipt tells
	Targets       []string       `json:"targets"`
	Libraries     []string       `json:"libraries"` // from ROCm
	System        []string       `json:"system"`
	Binaries      []check.Binary `json:"binaries"`
	Entries       int            `json:"entries"`
	Bytes         int64          `json:"bytes"`
	OutputBytes   int64          `json:"output_bytes"`
	OutputSHA256  string         `json:"output_sha256,omitempty"`
	Warnings      []string       `json:"warnings"`

	Faults []check.Finding `json:"-"` // why there is no bundle
}

type bundler struct {
	Options
	rocm   *check.Subject
	loader *loader.Loader // of rocm
	filter *rules.Filter
	report Report
	out    output.Output

	tree    *tree.Tree
	sources map[string]string // ROCm's paths, by the bundle's
	closure closure
}

// Make checks the bundle, and writes it if it is complete.
func Make(ctx context.Context, opts Options) (*Report, error) {
	b := &bundler{Options: opts, tree: tree.New(), sources: map[string]string{}}
	b.Output.IsBundle = true
	b.report = Report{FormatVersion: formatVersion, Libraries: []string{}, Warnings: []string{}}
	defer func() {
		if b.out != nil {
			b.out.Close()
		}
	}()
	return &b.report, b.make(ctx)
}

func (b *bundler) make(ctx context.Context) (err error) {
	if b.Output.Streams() { // first of all, so that any failure reaches the reader
		if b.out, err = output.Open(b.Output); err != nil {
			return err
		}
	}
	move, err := tarstream.NewMove(0, b.Prefix)
	for _, step := range []func() error{b.checkNotInput, b.openROCm, b.addApps, b.addClosure} {
		if err == nil {
			err = step()
		}
	}
	if err == nil {
		err = b.check(ctx)
	}
	if err == nil && b.out == nil { // only now, or its stage might be taken for an app
		b.out, err = output.Open(b.Output)
	}
	if err != nil {
		return err
	}
	return b.write(ctx, move)
}

func (b *bundler) warn(text string) {
	b.report.Warnings = append(b.report.Warnings, text)
	b.Output.Warn(text)
}

func (b *bundler) openROCm() (err error) {
	if _, err = b.Output.Check(); err != nil {
		return err
	}
	b.filter, err = b.Rules.NewFilter(rules.Policy{
		Selection: cmp.Or(b.Selection, &rules.Selection{All: true}), Keep: b.Keep,
		Kpack: rules.Kpack(cmp.Or(b.Kpack, string(rules.KpackKeep))),
	})
	if err == nil {
		b.rocm, err = check.Open(b.ROCm, b.Rules)
	}
	if err == nil && b.rocm.Prefix != "" {
		b.rocm, err = check.Open(filepath.Join(b.ROCm, b.rocm.Prefix), b.Rules)
	}
	if err != nil {
		return err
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
	subject := &check.Subject{Tree: b.tree, Receipt: b.history(), IsBundle: true}
	result, err := check.Run(ctx, subject, b.Options.Options)
	if err == nil && len(result.Faults) > 0 && b.tree.At("lib") == nil {
		// Some run paths go by way of ../lib.
		b.tree.Add("lib", &tree.Node{Link: "bin"})
		result, err = check.Run(ctx, subject, b.Options.Options)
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
	r.Targets, r.System, r.Binaries, r.Faults = result.Targets, result.System, result.Binaries, result.Faults
	slices.Sort(r.Libraries)
	if b.Kpack != "" && b.filter.Kpack != rules.KpackDrop && len(result.WithoutPacks) > 0 && b.tree.At(".kpack") == nil {
		return cmp.Or[error](result.Err(), fault.Unfit("--kpack %s asks for packs, and %s has none", b.filter.Kpack, b.ROCm).
			WithHint("install it with --kpack %s", b.filter.Kpack))
	}
	return result.Err()
}

// history returns what ROCm's receipt says of the files that the bundle takes or
// should take, so that one damaged or lost since the install is a fault.
func (b *bundler) history() *receipt.Receipt {
	if b.rocm.Receipt == nil {
		return nil
	}
	h := &receipt.Receipt{Origin: receipt.Origin{Dropped: b.rocm.Receipt.Dropped}}
	for _, f := range b.rocm.Receipt.Files {
		name := string(f.Path)
		lost := b.rocm.Tree.At(name) == nil && (b.closure.wants(name) || b.closure.opens(name))
		if f.Type == receipt.Regular && (b.sources[place(name)] == name || lost) {
			f.Path = receipt.Name(place(name))
			h.Files = append(h.Files, f)
		}
	}
	h.Sort()
	return h
}
