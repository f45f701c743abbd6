package prune

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// taken is what the user's own choices have dropped from an install. Its receipt
// records that, so that a later check does not blame the input.
type taken struct {
	dropped []install.Name
	leftOut []install.LeftOut
}

func (t *taken) add(d plan.Decision, profile string) {
	var by install.LeftOut
	switch {
	case d.Reason == rules.ReasonComponent:
		by.Component = d.Component
	case d.Reason == rules.ReasonProfile:
		by.Profile = profile
	case d.Reason == rules.ReasonDrop, d.Override == plan.LostDestination:
		t.dropped = append(t.dropped, install.Name(d.Path))
		return
	default:
		return
	}
	if d.Store == "" && !loader.IsLibraryFile(d.Path) {
		return // thousands of headers, which nothing is checked for
	}
	i := slices.IndexFunc(t.leftOut, func(l install.LeftOut) bool { return l.Component == by.Component && l.Profile == by.Profile })
	if i < 0 {
		i, t.leftOut = len(t.leftOut), append(t.leftOut, by)
	}
	t.leftOut[i].Paths = append(t.leftOut[i].Paths, install.Name(d.Path))
}

// proof returns what a staged tree must pass: no kept library may need one that went
// with a component. It is nil if no component was left out.
func (c *copier) proof() install.Proof {
	if c.filter.Policy().Only == nil {
		return nil
	}
	if c.opts.Directory == "" {
		c.note("only -C proves that no kept library needs one that --only has dropped")
		return nil
	}
	return func(next *install.Receipt, locate func(string) string) error {
		staying := next.Files
		if c.leavesOldFiles() && c.ends.old != nil {
			staying = slices.Concat(staying, c.ends.old.Files)
		}
		return c.proveComponents(next, locate, c.taken.libraries(staying))
	}
}

// libraries returns the component of each library that went with one, by its file
// name in lower case. A library is skipped if a kept file has the same name.
func (t *taken) libraries(staying []install.File) map[string]string {
	components := map[string]string{}
	for _, left := range t.leftOut {
		for _, name := range left.Paths {
			components[strings.ToLower(path.Base(string(name)))] = left.Component
		}
	}
	for _, f := range staying {
		delete(components, strings.ToLower(path.Base(string(f.Path))))
	}
	return components
}

func (c *copier) proveComponents(next *install.Receipt, locate func(string) string, gone map[string]string) error {
	var first string
	var toAdd []string
	for _, f := range next.Files {
		name := string(f.Path)
		if f.Type != install.Regular || !loader.IsLibraryFile(name) && f.Mode&0o100 == 0 && path.Ext(name) != ".exe" {
			continue
		}
		binary, _ := object.Read(&tree.Node{Disk: locate(name), Size: f.Size}) // damage is for check to report
		if binary == nil {
			continue
		}
		for _, needed := range binary.Needed {
			component := gone[strings.ToLower(needed)]
			if component == "" || loader.IsSystem(c.rules, needed, binary.Windows) {
				continue
			}
			problem := fmt.Sprintf("%s needs %s, which goes with the component %s", name, needed, component)
			if !loader.IsLibraryFile(name) {
				c.warn(problem + ", and so will not start")
			} else if !slices.Contains(toAdd, component) {
				first = cmp.Or(first, problem)
				toAdd = append(toAdd, component)
			}
		}
	}
	if first == "" {
		return nil
	}
	return fault.Unfit("%s", first).
		WithHint("use --only %s, or leave that library out with --drop", strings.Join(slices.Concat(c.filter.Policy().Only, toAdd), ","))
}
