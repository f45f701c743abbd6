package bundle

import (
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

// subject returns the draft as input for the check. It includes how ROCm was installed, so that
// the check can tell AMD's flaws from the effects of the user's options.
func (d *draft) subject() *check.Subject {
	past := receipt.Recipe{Dropped: slices.Concat(d.rocm.Past.Dropped, d.dropped), LeftOut: d.rocm.Past.LeftOut,
		Bundle: d.facts()}
	past.Options.Targets, past.Options.Only = d.rocm.Past.Options.Targets, d.rocm.Past.Options.Only
	past.Options.Kpack = d.rocm.Past.Options.Kpack
	return &check.Subject{
		Tree: d.tree, Receipt: d.history(), Past: past, IsBundle: true,
		IsRemade: d.rocm.IsRemade, Depth: receipt.SizeOnly, Install: d.rocm.Install,
	}
}

func (d *draft) facts() *receipt.Bundle {
	facts := &receipt.Bundle{Layout: string(d.layout), WithoutStores: d.withoutStores}
	for _, name := range d.tree.Names() {
		from := d.files[name]
		o, damage := d.loader.Object(name)
		isBinary := o != nil || damage != nil || loader.IsLibraryFile(name)
		if from == nil || !isBinary {
			continue
		}
		if from.source == "" {
			facts.Apps = append(facts.Apps, receipt.Name(name))
		}
		if from.isOptional {
			facts.Optional = append(facts.Optional, receipt.Name(name))
		}
		if from.patches != nil || from.wasPatched {
			facts.Patched = append(facts.Patched, receipt.Name(name))
		}
	}
	return facts
}

// history returns the entries of ROCm's receipt for the files that the bundle includes or should
// include, under their paths in the bundle. With them, the check reports a file that was damaged
// or lost since the install.
func (d *draft) history() *receipt.Receipt {
	if d.rocm.Receipt == nil {
		return d.lost
	}
	h := new(receipt.Receipt)
	add := func(f *receipt.File, name string) {
		if f != nil && f.Type == receipt.Regular {
			h.Files = append(h.Files, *f)
			h.Files[len(h.Files)-1].Path = receipt.Name(name)
		}
	}
	for name, from := range d.files {
		add(d.rocm.Receipt.Find(from.source), name)
	}
	for _, f := range d.rocm.Receipt.Files {
		name := string(f.Path)
		if d.rocm.Tree.At(name) == nil && (d.closure.wants(name) || isTopLibrary(name) && d.closure.opener(name) != "") && !d.closure.drops(name) {
			add(&f, d.place(name))
		}
	}
	h.Sort()
	return h
}
