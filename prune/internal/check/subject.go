package check

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Subject is a tree to check, with what its receipt says about how it was made.
type Subject struct {
	Tree     *tree.Tree
	Dir      string           // the tree's absolute path; empty for a bundle that is not written yet
	Root     string           // Dir with forward slashes; empty for any bundle, since a bundle must work anywhere
	Prefix   string           // the path of ROCm's root in the tree, with a trailing slash; may be empty
	Receipt  *receipt.Receipt // lists the files that the tree should have; may be nil
	Past     receipt.Recipe   // how it was made; zero if that is unknown
	IsBundle bool
	IsRemade bool          // the files come from an earlier bundle, so there is no ROCm to change
	Depth    receipt.Depth // how closely files are compared with the receipt

	// Install is the directory, as the user typed it, of the install that ROCm's files come from.
	// It is empty if those files have no receipt, in which case "rocm-prune install" cannot repair
	// them.
	Install string
}

// Open reads a directory and its receipt.
func Open(dir string, rs *rules.Rules) (*Subject, error) {
	// A large receipt takes nearly as long to parse as its tree takes to list, so do both at once.
	var installed *receipt.Receipt // nil if it is damaged, which loadReceipt reports unless the tree is a bundle
	var loading sync.WaitGroup
	loading.Go(func() { installed, _ = receipt.Load(dir, receipt.Path) })
	t, err := tree.Read(dir)
	loading.Wait()
	if err != nil {
		return nil, cmp.Or(stage.Unfinished(dir, fault.ErrUnfit), err)
	}
	s := &Subject{Tree: t}
	if s.Dir, err = osfile.Absolute(dir); err != nil {
		return nil, err
	}
	root := rs.NewRoot()
	for _, name := range t.Names() {
		root.See(name)
	}
	s.Prefix = root.Prefix()
	if err := receipt.CheckNotInterrupted(dir); err != nil {
		return nil, err
	}
	if err := s.loadReceipt(dir, installed); err != nil {
		return nil, fault.Unfit("%w", err).WithHint("install or bundle it again")
	}
	if s.IsBundle {
		s.forgetPruned(installed, rs)
	} else {
		s.Root = filepath.ToSlash(s.Dir)
	}
	return s, nil
}

// loadReceipt finds the tree's receipt. installed is the install's receipt at the top of dir, if
// that has been loaded already.
func (s *Subject) loadReceipt(dir string, installed *receipt.Receipt) (err error) {
	places := [][2]string{{s.bundlePrefix(), receipt.BundlePath}, {"", receipt.Path}, {s.Prefix, receipt.Path}}
	for _, place := range places {
		prefix, file, found := place[0], place[1], installed
		if found == nil || file == receipt.BundlePath {
			if found, err = receipt.Load(filepath.Join(dir, prefix), file); err != nil {
				return err
			}
		}
		if found == nil {
			continue
		}
		for i := range found.Files {
			found.Files[i].Path = receipt.Name(prefix) + found.Files[i].Path
		}
		s.Receipt, s.Past, s.IsBundle = found, found.Recipe, file == receipt.BundlePath
		if s.IsBundle {
			s.Prefix = prefix
		} else {
			s.Install = filepath.Join(dir, prefix)
		}
		return nil
	}
	return nil
}

// bundlePrefix returns the prefix of the bundle that all of the tree's files belong to, or else
// ROCm's root. The two differ if a bundle's directory looks like part of a ROCm tree, as lib/app does.
func (s *Subject) bundlePrefix() (prefix string) {
	for s.Tree.At(prefix+receipt.BundlePath) == nil {
		children := slices.DeleteFunc(s.Tree.Children(strings.TrimSuffix(prefix, "/")), func(name string) bool {
			return name == receipt.OwnDir
		})
		if len(children) != 1 {
			return s.Prefix
		}
		prefix += children[0] + "/"
	}
	return prefix
}

// LibraryDir returns the directory of ROCm's libraries for Linux, below its root.
func (s *Subject) LibraryDir() string {
	if !s.IsBundle {
		return "lib"
	}
	return BundleProgramDir(s.Past.Bundle)
}

// BundleProgramDir returns the directory of a bundle's programs and libraries. facts is nil in early
// lists, whose bundles all had the layout bin.
func BundleProgramDir(facts *receipt.Bundle) string {
	if facts != nil && facts.Layout == "flat" {
		return ""
	}
	return "bin"
}

// Version returns the version of ROCm that the receipt or the tree tells, or "".
func (s *Subject) Version() string {
	_, node := s.Tree.Resolve(s.Prefix + ".info/version")
	if s.Past.Version != "" || !node.IsFile() {
		return s.Past.Version
	}
	return receipt.VersionIn(node.Disk)
}

// Change returns the remedy for reinstalling ROCm with the given flags or, without flags, for
// repairing its files. The text may be a command, so put it at the end of a sentence.
func (s *Subject) Change(flags ...string) string {
	with := strings.TrimSuffix(" with "+strings.Join(flags, " "), " with ")
	switch {
	case s.Install != "" && s.Past.Request != nil && s.Past.Request.Source == "": // it came through a pipe, or from a URL with secrets
		return "with its tarball for SOURCE: " + text.CommandLine("install", s.Install, flags...) + " SOURCE"
	case s.Install != "":
		return text.CommandLine("install", s.Install, flags...)
	case s.IsBundle && s.Dir != "", s.IsRemade:
		return "get a bundle that was made anew" + with
	}
	return "install ROCm again" + with
}

// Undrop returns the remedy for a file that --drop took.
func (s *Subject) Undrop() string {
	if s.Install == "" || s.IsBundle || len(s.Past.Options.Drop) == 0 {
		return "make it again without that --drop"
	}
	return s.Change("--forget", "drop")
}

// AddComponent returns the remedy that adds a component to those of --only.
func (s *Subject) AddComponent(component string) string {
	only := append(text.Without(s.Past.Options.Only, []string{component}), component)
	return s.Change("--only", text.ShellWord(strings.Join(only, ",")))
}

// AddTargets returns the remedy that gives ROCm the kernels of more GPUs.
func (s *Subject) AddTargets(targets ...string) string {
	if s.Install == "" {
		return s.Change("-t", strings.Join(targets, ","))
	}
	return s.Change("--add-target", strings.Join(targets, ","))
}

// forgetPruned handles a bundle that was later pruned with "rocm-prune -C". It removes from the
// bundle's file list the kernels and packs which that run dropped, so that they do not count as
// lost. pruned is the receipt of that run.
func (s *Subject) forgetPruned(pruned *receipt.Receipt, rs *rules.Rules) {
	if pruned == nil || pruned.Source == receipt.BundleSource || pruned.Find(s.Prefix+receipt.BundlePath) == nil {
		return
	}
	targets := pruned.Options.Targets
	if pruned.Options.Kpack == string(rules.KpackDrop) {
		s.Past.Options.Kpack = pruned.Options.Kpack
	}
	s.Receipt.Files = slices.DeleteFunc(s.Receipt.Files, func(f receipt.File) bool {
		name := string(f.Path)
		target := rs.Classify(name).Target
		isOtherTargets := target != "" && !slices.Contains(targets, target) && !slices.Contains(targets, "all")
		isPack := strings.HasSuffix(name, ".kpack") && pruned.Options.Kpack != string(rules.KpackKeep)
		return (isOtherTargets || isPack) && pruned.Find(name) == nil
	})
}
