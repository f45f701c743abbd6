package bundle

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A source is the ROCm tree that a bundle's files are copied from.
type source struct {
	*check.Subject
	loader *loader.Loader
	names  []string
	byName map[string][]string // all paths, by base name in lower case

	installed map[string]bool // the targets that the receipt lists files for
}

func openSource(dir string, rs *rules.Rules) (*source, error) {
	root := tree.RealRoot(dir)
	subject, err := check.Open(root, rs)
	if err != nil {
		return nil, err
	}
	if subject.Prefix != "" {
		subject, err = check.Open(filepath.Join(root, subject.Prefix), rs)
		if err != nil {
			return nil, err
		}
	}
	if subject.Tree.At("lib") == nil && subject.Tree.At("bin") == nil {
		return nil, fault.Usage("%s is not a ROCm tree: it has neither lib nor bin", dir).WithHint("--rocm takes the directory of an install")
	}
	return newSource(subject, rs), nil
}

func newSource(subject *check.Subject, rs *rules.Rules) *source {
	s := &source{Subject: subject, loader: loader.New(subject.Tree, loader.Environment{}), names: subject.Tree.Names(), installed: map[string]bool{}}
	s.byName = tree.ByBaseName(s.names)
	if s.Receipt != nil {
		for _, f := range s.Receipt.Files {
			s.installed[rs.Classify(string(f.Path)).Target] = true
		}
	}
	return s
}

// isStray reports whether the receipt lists no file for target. A file for such a target is the
// user's own, and stayed behind when the target was removed from the install.
func (s *source) isStray(target string) bool {
	return target != "" && s.Receipt != nil && !s.installed[target]
}

// topmost returns the path nearest to the root that has a library's name, or "".
func (s *source) topmost(o *object.Object, needed string) string {
	return tree.Topmost(s.byName[strings.ToLower(needed)], func(name string) bool { return o.Windows || path.Base(name) == needed })
}

// isTopLibrary reports whether a path is a library that lies directly in lib or bin.
func isTopLibrary(name string) bool {
	return (tree.Dir(name) == "lib" || tree.Dir(name) == "bin") && loader.IsLibraryFile(name)
}

// librariesOf returns the paths of the libraries of the components in only, and of the components
// that those depend on at run time.
func (s *source) librariesOf(only []string, rs *rules.Rules) (paths []string, err error) {
	filter, err := rs.NewFilter(rules.Policy{Only: only, Profile: "runtime"})
	if err != nil || filter.Policy().Only == nil {
		return nil, err
	}
	chosen, lacking := filter.Components(), slices.Clone(filter.Policy().Only)
	for _, name := range s.names {
		owners := rs.ComponentsOf(name)
		if !loader.IsLibraryFile(name) || s.loader.Behind(name) == nil || !slices.ContainsFunc(owners, func(c string) bool { return slices.Contains(chosen, c) }) {
			continue
		}
		lacking = slices.DeleteFunc(lacking, func(c string) bool { return slices.Contains(owners, c) })
		if isTopLibrary(name) {
			paths = append(paths, name)
		}
	}
	if len(lacking) > 0 {
		return nil, fault.Unfit("the ROCm tree has no library of %s", strings.Join(lacking, ", ")).WithHint("leave that out of --only, or add it: %s", s.AddComponent(strings.Join(lacking, ",")))
	}
	return paths, nil
}

// explainWheels replaces the hint of err if dir is one of AMD's Python wheels, or the directory
// that contains them. Each wheel holds only a part of ROCm; only _rocm_sdk_devel joins the parts
// into a complete tree.
func explainWheels(dir string, err error) error {
	name := filepath.Base(dir)
	_, noCore := os.Stat(filepath.Join(dir, "_rocm_sdk_core"))
	_, noDir := os.Stat(dir)
	isPart := strings.HasPrefix(name, "_rocm_sdk_") && (name != "_rocm_sdk_devel" || noDir != nil)
	if err == nil || dir == "" || !isPart && noCore != nil {
		return err
	}
	return fault.Failed("%w", err).
		WithHint(`AMD's wheels are one ROCm only in _rocm_sdk_devel: install rocm[devel] with pip, run "rocm-sdk init", and give --rocm "$(rocm-sdk path --root)"`)
}
