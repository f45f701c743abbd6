package bundle

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// addClosure adds what the programs need, what that needs, and so on.
func (b *bundler) addClosure() error {
	b.closure = newClosure(b.Rules, b.filter)
	w := &walk{bundler: b, own: loader.New(b.tree), names: b.rocm.Tree.Names(), byName: map[string][]string{}, apps: map[string]bool{}}
	for _, name := range w.names {
		base := strings.ToLower(path.Base(name))
		w.byName[base] = append(w.byName[base], name)
	}
	w.queue = b.tree.Names()
	for _, name := range w.queue {
		w.apps[strings.ToLower(path.Base(name))] = true
	}
	// Stores and --keep can bring libraries, and libraries bring stores.
	for len(w.queue) > 0 && w.err == nil {
		for ; len(w.queue) > 0; w.queue = w.queue[1:] {
			w.follow(w.queue[0])
		}
		for _, name := range w.names {
			if !b.rocm.Tree.At(name).IsDir && (b.closure.wants(name) || b.closure.opens(name) && b.loader.Suits(b.closure.sample, name)) {
				w.take(name)
			}
		}
	}
	w.takeCompanions()
	if len(w.shadowed) > 0 {
		slices.Sort(w.shadowed)
		b.warn("the programs' own files are used instead of ROCm's: " + text.List(slices.Compact(w.shadowed), 5))
	}
	patterns := plan.NewPatternUse(b.filter)
	for _, name := range w.names {
		patterns.See(name)
	}
	patterns.WarnOfUnused(b.warn)
	return w.err
}

// A walk is the state of addClosure.
type walk struct {
	*bundler
	own      *loader.Loader // of the bundle
	names    []string       // of ROCm
	byName   map[string][]string
	apps     map[string]bool // base names in lower case, like those of byName
	queue    []string        // of the bundle, to be followed
	shadowed []string
	err      error
}

// follow takes the libraries that a file of the bundle needs. One that cannot be
// found or read is left for the check to report.
func (w *walk) follow(name string) {
	o, _ := w.own.Object(name)
	if o == nil {
		return
	}
	w.closure.include(name, o)
	source := w.sources[name]
	if source != "" && !o.IsProgram {
		w.report.Libraries = append(w.report.Libraries, name)
	}
	for _, needed := range o.Needed {
		if !loader.IsOneOf(needed, w.demands.System) && !w.apps[strings.ToLower(needed)] {
			w.take(w.locate(o, source, needed))
		}
	}
}

// locate returns the path in ROCm of a library that o needs, or "".
func (w *walk) locate(o *loader.Object, source, needed string) string {
	if found := w.loader.Find(o, source, needed); source != "" && found != "" {
		for _, dir := range w.loader.Dirs(o, source) {
			if realDir, _ := w.rocm.Tree.Resolve(dir); realDir == tree.Dir(found) {
				w.take(dir) // the links on the way
				break
			}
		}
		return found
	}
	if loader.IsSystem(w.Rules, needed, o.Windows) {
		return ""
	}
	best := ""
	for _, name := range w.byName[strings.ToLower(needed)] {
		if (o.Windows || path.Base(name) == needed) && (best == "" || strings.Count(name, "/") < strings.Count(best, "/")) {
			best = name
		}
	}
	return best
}

// take adds a path of ROCm with the symlinks that lead from it to its file.
func (w *walk) take(name string) {
	if name == "" {
		return
	}
	dest, node := tree.Follow(name, func(step string) *tree.Node {
		node := w.rocm.Tree.At(step)
		if node != nil && node.Link != "" {
			w.put(step, relink(step, node))
		}
		return node
	})
	if node.IsFile() {
		w.put(dest, node)
	}
}

// relink returns a symlink as it must read from its place in the bundle.
func relink(name string, node *tree.Node) *tree.Node {
	dest := path.Join(tree.Dir(name), node.Link)
	link, err := filepath.Rel(path.Join(".", tree.Dir(place(name))), place(dest))
	if err != nil || path.IsAbs(node.Link) {
		return node
	}
	return &tree.Node{Link: filepath.ToSlash(link)}
}

func (w *walk) put(source string, node *tree.Node) {
	name := place(source)
	for dir := tree.Dir(name); dir != ""; dir = tree.Dir(dir) {
		if above := w.tree.At(dir); above != nil && !above.IsDir {
			w.err = fault.Unfit("ROCm's %s cannot go to %s, since %s is not a directory", source, name, dir).WithHint("rename or remove that")
			return
		}
	}
	switch other := w.sources[name]; {
	case w.tree.At(name) == nil:
		w.tree.Add(name, node)
		w.sources[name], w.queue = source, append(w.queue, name)
	case other == "":
		w.shadowed = append(w.shadowed, name)
	case other != source:
		w.err = fault.Unfit("ROCm's %s and %s would both be %s", other, source, name).WithHint("narrow --keep")
	}
}

// takeCompanions adds the other names of the libraries, by which a program may
// open them, and the licences.
func (w *walk) takeCompanions() {
	absent := map[string]bool{}
	for _, name := range w.names {
		dest, node := w.rocm.Tree.Resolve(name)
		switch taken := w.sources[place(dest)] == dest; {
		case !node.IsFile():
		case taken && tree.Dir(dest) == tree.Dir(name):
			w.take(name)
		case !taken && isLibraryFile(name):
			absent[loader.LibraryName(name)] = true
		}
	}
	for _, name := range w.names {
		if _, node := w.rocm.Tree.Resolve(name); node.IsFile() && w.closure.wantsLicence(name, absent) {
			w.take(name)
		}
	}
}
