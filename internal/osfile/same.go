package osfile

import (
	"io/fs"
	"os"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Use is a file that a run reads or writes.
type Use struct {
	Role   string // what the user knows it as, such as "--rules"
	Path   string
	Stream any // used if Path is empty or "-"; ignored unless it is an *os.File
}

// CheckDistinct refuses a run in which an output would take the place of an input
// or of another output.
func CheckDistinct(inputs, outputs []Use) error {
	for i, output := range outputs {
		if at := slices.IndexFunc(inputs, output.IsSame); at >= 0 {
			return fault.Usage("the output is the input: %s and %s are the same file", inputs[at].Role, output.Role).WithHint("write to another name")
		}
		if at := slices.IndexFunc(outputs[:i], output.IsSame); at >= 0 {
			return fault.Usage("%s and %s are the same file", outputs[at].Role, output.Role).WithHint("give each its own name")
		}
	}
	return nil
}

func (u Use) hasPath() bool { return u.Path != "" && u.Path != "-" }

// stat returns nil if there is no such file.
func (u Use) stat() (info fs.FileInfo) {
	if u.hasPath() {
		info, _ = os.Stat(u.Path)
	} else if f, ok := u.Stream.(*os.File); ok {
		info, _ = f.Stat()
	}
	return info
}

// IsSame reports whether u and other are the same file, or will be once it is
// created.
func (u Use) IsSame(other Use) bool {
	a, b := u.stat(), other.stat()
	if a != nil && b != nil {
		// A terminal or /dev/null may be used twice without harm.
		return (a.Mode().IsRegular() || a.IsDir()) && os.SameFile(a, b)
	}
	return u.hasPath() && other.hasPath() && followLinks(u.Path) == followLinks(other.Path)
}
