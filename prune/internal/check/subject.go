package check

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Subject is a tree and what is known of its past.
type Subject struct {
	Tree     *tree.Tree
	Dir      string           // its absolute path; empty if it is not written yet
	Root     string           // the same, with slashes; empty also if it is meant to be moved
	Prefix   string           // of ROCm's root in it, with its slash
	Receipt  *install.Receipt // lists the files that it was given; may be nil
	Past     install.Recipe   // how it was made; zero if that is unknown
	IsBundle bool
	Depth    install.Depth // of the comparison with the receipt

	// Install is the directory, as the user typed it, of the install that ROCm's files come from.
	// It is empty if they have no receipt, so that "rocm-prune install" cannot mend them.
	Install string
}

// Open reads a directory and its receipt.
func Open(dir string, rs *rules.Rules) (*Subject, error) {
	t, err := tree.Read(dir)
	if err != nil {
		if state, unreadable := install.Inspect(dir); unreadable == nil && state.Download != nil {
			err = fault.Unfit("the download of %s is unfinished", dir).WithHint("%s resumes it", text.Command("install", dir))
		}
		return nil, err
	}
	s := &Subject{Tree: t}
	s.Dir, err = osfile.Absolute(dir)
	if err != nil {
		return nil, err
	}
	root := rs.NewRoot()
	for _, name := range t.Names() {
		root.See(name)
	}
	s.Prefix = root.Prefix()
	if _, err := os.Stat(filepath.Join(dir, install.JournalPath)); err == nil {
		return nil, fault.Unfit("an update of %s was interrupted", dir).WithHint("%s completes it", text.Command("install", dir))
	}
	if err := s.loadReceipt(dir); err != nil {
		return nil, fault.Unfit("%w", err).WithHint("install or bundle it again")
	}
	if !s.IsBundle {
		s.Root = filepath.ToSlash(s.Dir)
		return s, nil
	}
	pruned, _ := install.LoadReceipt(dir, install.ReceiptPath) // without it, all of the list counts
	s.forgetPruned(pruned, rs)
	return s, nil
}

func (s *Subject) loadReceipt(dir string) error {
	bundlePrefix := s.Prefix
	if prefix, ok := s.findBundle(); ok { // which may start like a ROCm tree, as lib/app does
		bundlePrefix = prefix
	}
	for _, place := range [][2]string{{bundlePrefix, install.BundlePath}, {"", install.ReceiptPath}, {s.Prefix, install.ReceiptPath}} {
		prefix, file := place[0], place[1]
		receipt, err := install.LoadReceipt(filepath.Join(dir, prefix), file)
		if err != nil {
			return err
		}
		if receipt == nil {
			continue
		}
		for i := range receipt.Files {
			receipt.Files[i].Path = install.Name(prefix) + receipt.Files[i].Path
		}
		s.Receipt, s.Past, s.IsBundle = receipt, receipt.Recipe, file == install.BundlePath
		if s.IsBundle {
			s.Prefix = prefix
		} else {
			s.Install = filepath.Join(dir, prefix)
		}
		return nil
	}
	return nil
}

// findBundle returns the prefix of the bundle that all of the tree's files belong to.
func (s *Subject) findBundle() (prefix string, ok bool) {
	for s.Tree.At(prefix+install.BundlePath) == nil {
		children := slices.DeleteFunc(s.Tree.Children(strings.TrimSuffix(prefix, "/")), func(name string) bool { return name == install.OwnDir })
		if len(children) != 1 {
			return "", false
		}
		prefix += children[0] + "/"
	}
	return prefix, true
}

// Version returns the version of ROCm that the receipt or the tree tells, or "".
func (s *Subject) Version() string {
	const longest = 64
	_, node := s.Tree.Resolve(s.Prefix + ".info/version")
	if s.Past.Version != "" || !node.IsFile() || node.Size > longest {
		return s.Past.Version
	}
	content, _ := os.ReadFile(node.Disk) // without it, there is just no version to show
	return strings.TrimSpace(string(content))
}

// Change returns the remedy that gives ROCm some flags, or without any that repairs its files.
// It may be a command, and so belongs at the end of a sentence.
func (s *Subject) Change(flags ...string) string {
	with := strings.TrimSuffix(" with "+strings.Join(flags, " "), " with ")
	switch {
	case s.Install != "":
		return text.CommandLine("install", s.Install, flags...)
	case s.IsBundle && s.Dir != "":
		return "get a bundle that was made from a complete ROCm" + with
	}
	return "install ROCm again" + with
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
