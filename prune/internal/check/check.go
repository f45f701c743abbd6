// Package check proves a ROCm tree or a bundle complete, without a GPU.
package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Options says what to ask of a tree.
type Options struct {
	Rules     *rules.Rules
	Selection *rules.Selection // nil means the targets that the tree has
	System    []string         // more libraries that the system provides
}

type checker struct {
	*Subject
	Options
	names  []string
	result Result
	told   map[Finding]bool
	lost   map[string]loss // by base name
}

// A loss is what became of a file that was there once.
type loss struct{ fate, remedy string }

// Run checks a tree.
func Run(ctx context.Context, s *Subject, opts Options) (*Result, error) {
	c := &checker{Subject: s, Options: opts, names: s.Tree.Names(), told: map[Finding]bool{}, lost: map[string]loss{}}
	c.result = Result{Targets: []string{}, System: []string{}, WithoutPacks: []string{}}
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
	switch loss, wasThere := c.lost[path.Base(absent)]; {
	case wasThere:
		f.Problem, f.Remedy = f.Problem+"; "+loss.fate, loss.remedy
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
		c.lost[path.Base(string(name))] = loss{fmt.Sprintf("--drop took %s", name), "install it again without that --drop"}
	}
	c.System = slices.Concat(c.System, c.Receipt.Options.System)
	c.result.ReceiptFiles = len(c.Receipt.Files)
	differences, err := install.CompareAll(ctx, c.Receipt.Files, c.Depth, func(name string) string {
		if node := c.Tree.At(name); node != nil {
			return node.Disk
		}
		return ""
	})
	for i, difference := range differences {
		if name := string(c.Receipt.Files[i].Path); errors.Is(difference, install.ErrMode) {
			c.warn(Finding{Path: name, Problem: difference.Error()}) // a library, or a file for Windows, does not mind
		} else if difference != nil {
			c.lost[path.Base(name)] = loss{fate: name + " " + difference.Error()}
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
