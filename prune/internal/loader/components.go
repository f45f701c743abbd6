package loader

import (
	"path"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/rules"
)

// ComponentLibraries returns the libraries that ROCm's components cannot do without: those that the
// rules assign to a component, and all that those need. binaries holds a tree's objects by path, and
// prefix is the path of ROCm's root in that tree.
func ComponentLibraries(rs *rules.Rules, prefix string, binaries map[string]*object.Object) map[string]bool {
	var queue []string
	byLoadName := map[string][]string{}
	for name, o := range binaries {
		if !IsLibraryFile(name) {
			continue
		}
		for _, loadName := range []string{path.Base(name), o.Soname} {
			byLoadName[strings.ToLower(loadName)] = append(byLoadName[strings.ToLower(loadName)], name)
		}
		if len(rs.ComponentsOf(strings.TrimPrefix(name, prefix))) > 0 {
			queue = append(queue, name)
		}
	}
	required := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if required[queue[0]] {
			continue
		}
		required[queue[0]] = true
		for _, needed := range binaries[queue[0]].Needed {
			queue = append(queue, byLoadName[strings.ToLower(needed)]...)
		}
	}
	return required
}
