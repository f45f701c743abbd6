package bundle

import (
	"cmp"
	"path"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A Layout says where in a bundle the programs and libraries lie.
type Layout string

// The layouts.
const (
	LayoutBin  Layout = "bin"  // programs and libraries are in bin/, beside kpacks/ and share/
	LayoutFlat Layout = "flat" // programs and libraries are at the root, with their data below
)

func (l Layout) resolve() (Layout, error) {
	resolved := cmp.Or(Layout(text.Fold(strings.TrimSpace(string(l)))), LayoutBin)
	if resolved != LayoutBin && resolved != LayoutFlat {
		return "", fault.Usage("unknown layout %q", string(l)).WithHint("--layout takes bin or flat")
	}
	return resolved, nil
}

// programDir returns the directory of the programs.
func (l Layout) programDir() string {
	if l == LayoutFlat {
		return ""
	}
	return "bin"
}

// place returns where a path of ROCm lies in the bundle.
func (l Layout) place(name string) string {
	name = withVisiblePackDir(name)
	if top, rest, _ := strings.Cut(name, "/"); top == "lib" || top == "bin" {
		return path.Join(l.programDir(), rest)
	}
	return name
}
