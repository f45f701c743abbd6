// Package check proves a ROCm tree or a bundle complete, without a GPU.
package check

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/internal/rules"
	"github.com/rocm-prune/rocm-prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/internal/tree"
)

const formatVersion = 1

// Options says what to ask of a tree.
type Options struct {
	Rules     *rules.Rules
	Selection *rules.Selection // nil means the receipt's targets, or else the tree's
	System    []string         // more libraries that the system provides
}

// A Subject is a tree and what is known of its past.
type Subject struct {
	Tree     *tree.Tree
	Root     string           // its absolute path; empty if it is meant to be moved
	Prefix   string           // of ROCm's root in it, with its slash
	Receipt  *receipt.Receipt // may be nil
	IsBundle bool
}

// A Result is what a check found. Its JSON form is what --json prints.
type Result struct {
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
	Path    string `json:"path"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy,omitempty"`
}

func (f Finding) String() string { return strings.TrimPrefix(f.Path+" "+f.Problem, " ") }

// A Binary is a program or a library, with where the loader finds its libraries.
type Binary struct {
	Path  string        `json:"path"`
	Needs []loader.Need `json:"needs"`
}

// Err returns nil if there is no fault, and otherwise an error that names the first.
func (r *Result) Err() error {
	if len(r.Faults) == 0 {
		return nil
	}
	more := ""
	if len(r.Faults) > 1 {
		more = " (" + text.Count(len(r.Faults), "fault") + " in all)"
	}
	return fault.Unfit("%s%s", r.Faults[0], more).WithHint("%s", cmp.Or(r.Faults[0].Remedy, "install or bundle it again"))
}

// Open reads a directory and its receipt.
func Open(dir string, rs *rules.Rules) (*Subject, error) {
	t, err := tree.Read(dir)
	if err != nil {
		return nil, err
	}
	if dir, err = stage.Absolute(dir); err != nil {
		return nil, err
	}
	s := &Subject{Tree: t}
	root := rs.NewRoot()
	for _, name := range t.Names() {
		root.See(name)
	}
	s.Prefix = root.Prefix()
	if _, err := os.Stat(filepath.Join(dir, receipt.Dir, "work", "next.json")); err == nil {
		return nil, fault.Unfit("an update of %s was interrupted", dir).WithHint("run the install again, which completes it")
	}
	for _, place := range [][2]string{{s.Prefix, receipt.BundlePath}, {"", receipt.Path}, {s.Prefix, receipt.Path}} {
		if s.Receipt, err = receipt.Load(filepath.Join(dir, place[0]), place[1]); err != nil {
			return nil, fault.Unfit("%w", err).WithHint("install or bundle it again")
		}
		if s.Receipt != nil {
			for i := range s.Receipt.Files {
				s.Receipt.Files[i].Path = receipt.Name(place[0]) + s.Receipt.Files[i].Path
			}
			s.IsBundle = place[1] == receipt.BundlePath
			break
		}
	}
	if !s.IsBundle {
		s.Root = filepath.ToSlash(dir)
	}
	return s, nil
}

type checker struct {
	*Subject
	Options
	names  []string
	result Result
	told   map[Finding]bool
	lost   map[string]string // by base name: what was there once, and what became of it
}

// Run checks a tree.
func Run(ctx context.Context, s *Subject, opts Options) (*Result, error) {
	c := &checker{Subject: s, Options: opts, names: s.Tree.Names(), told: map[Finding]bool{}, lost: map[string]string{}}
	c.result = Result{formatVersion, []Finding{}, []Finding{}, []string{}, []string{}, []Binary{}, []string{}, 0}
	if err := c.checkReceipt(ctx); err != nil {
		return nil, err
	}
	c.checkLinks()
	if err := c.checkLibraries(ctx); err != nil {
		return nil, err
	}
	c.checkKernels()
	c.checkPacks()
	if len(c.result.Binaries)+len(c.result.Targets)+c.result.ReceiptFiles == 0 {
		c.fault(Finding{"", "there is no program, library or kernel in it", "check the path"})
	}
	return &c.result, nil
}

func (c *checker) fault(f Finding) { c.add(&c.result.Faults, f) }
func (c *checker) warn(f Finding)  { c.add(&c.result.Warnings, f) }

func (c *checker) add(list *[]Finding, f Finding) {
	if !c.told[f] {
		c.told[f], *list = true, append(*list, f)
	}
}

// missing reports a finding about something absent. If the receipt shows that it
// never came, then AMD's input lacked it, and that is no fault of the tree.
func (c *checker) missing(f Finding, absent string, canExcuse bool) {
	switch fate := c.lost[path.Base(absent)]; {
	case fate != "":
		if f.Problem += "; " + fate; strings.HasPrefix(fate, "--drop") {
			f.Remedy = "install it again without that --drop"
		} else {
			f.Remedy = ""
		}
		c.fault(f)
	case canExcuse && c.Receipt != nil:
		f.Problem += "; the input was so already"
		c.warn(f)
	default:
		c.fault(f)
	}
}

func (c *checker) checkReceipt(ctx context.Context) error {
	if c.Receipt == nil {
		return nil
	}
	for _, name := range c.Receipt.Dropped {
		c.lost[path.Base(string(name))] = fmt.Sprintf("--drop took %s", name)
	}
	c.System = slices.Concat(c.System, c.Receipt.Options.System)
	c.result.ReceiptFiles = len(c.Receipt.Files)
	differences, err := receipt.CompareAll(ctx, c.Receipt.Files, func(name string) string {
		if node := c.Tree.At(name); node != nil {
			return node.Disk
		}
		return ""
	})
	for i, difference := range differences {
		if name := string(c.Receipt.Files[i].Path); difference != nil {
			c.lost[path.Base(name)] = name + " " + difference.Error()
			c.fault(Finding{Path: name, Problem: difference.Error()})
		}
	}
	return err
}

func (c *checker) checkLinks() {
	for _, name := range c.names {
		link := c.Tree.At(name)
		if link.Link == "" {
			continue
		}
		dest, node := c.Tree.Resolve(name)
		if node != nil {
			continue
		}
		if _, err := os.Stat(link.Disk); err == nil && dest == "" && !c.IsBundle {
			c.warn(Finding{Path: name, Problem: "links out of the tree, to " + link.Link})
			continue
		}
		c.missing(Finding{Path: name, Problem: "is a dangling link to " + link.Link}, dest, !c.IsBundle && c.Receipt.Find(name) != nil)
	}
}
