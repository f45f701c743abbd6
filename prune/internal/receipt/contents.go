package receipt

import (
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Root finds ROCm's root among the receipt's paths.
func (r *Receipt) Root(rs *rules.Rules) *rules.Root {
	root := rs.NewRoot()
	for _, f := range r.Files {
		root.See(string(f.Path))
	}
	return root
}

// FromRoot yields the files and links of the receipt, by their paths from ROCm's root.
func (r *Receipt) FromRoot(rs *rules.Rules) iter.Seq2[string, File] {
	return func(yield func(string, File) bool) {
		root := r.Root(rs)
		for _, f := range r.Files {
			if f.Type != Directory && !yield(root.Relative(string(f.Path)), f) {
				return
			}
		}
	}
}

// TargetsWithKernels returns the targets for which the receipt has rocBLAS kernels.
func (r *Receipt) TargetsWithKernels(rs *rules.Rules) (targets []string) {
	for name := range r.FromRoot(rs) {
		class := rs.Classify(name)
		if class.Target != "" && rs.Stores[class.Store].Required && !slices.Contains(targets, class.Target) {
			targets = append(targets, class.Target)
		}
	}
	return targets
}

// Size adds up the receipt's entries.
func (r *Receipt) Size() (total tree.Tally) {
	for _, f := range r.Files {
		total.Add(f.Size)
	}
	return total
}

// VersionIn returns the version that a file .info/version holds, or "" if there is no such file.
func VersionIn(path string) string {
	const longest = 64
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > longest {
		return ""
	}
	content, _ := os.ReadFile(path) // if the file is unreadable, no version is shown
	return strings.TrimSpace(string(content))
}
