package bundle

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A walk is the state of addClosure.
type walk struct {
	*draft
	system   []string
	apps     map[string][]string // the user's paths, by base name in lower case
	queue    []string            // paths of the bundle whose dependencies have not been added yet
	later    []candidate         // optional libraries, added after all required ones
	shadowed []string
	err      error
}

// A candidate is a library of ROCm that a binary mentions by name, with the reason to include it.
type candidate struct {
	path   string
	opener string // the binary of the bundle that names it
	origin
}

// addClosure adds the chosen libraries and all direct and indirect dependencies of the bundle's
// binaries. It adds the required files first, so that any file added later is known to be
// optional.
func (d *draft) addClosure(chosen, system []string) error {
	w := &walk{draft: d, system: system, queue: d.tree.Names()}
	w.apps = tree.ByBaseName(w.queue)
	for _, name := range chosen {
		w.take(name, origin{reason: "part of a component in --only"})
	}
	for len(w.queue) > 0 {
		w.followAll()
		w.takeOpened()
		if len(w.queue) == 0 {
			w.takeOptional()
		}
	}
	w.takeCompanions()
	if len(w.shadowed) > 0 {
		d.warn("the programs' own files are used instead of ROCm's: " + text.List(text.SortedSet(w.shadowed), 5))
	}
	d.dropped = text.SortedSet(d.dropped)
	d.withoutStores = d.closure.droppedStores(d.rocm.names)
	if d.closure.filter.Policy().Selection.IsNone() && len(d.withoutStores) == 0 && len(d.closure.packSearches) > 0 {
		d.withoutStores = []string{rules.PackStore}
	}
	return w.err
}

// checkPatterns refuses a --keep that matches nothing, since the bundle would lack a file that the user
// needs. A --drop that matches nothing only makes it larger.
func (d *draft) checkPatterns(droppedPlugIns []string) error {
	policy := d.closure.filter.Policy()
	unusedKeep, unusedDrop := policy.Keep, policy.Drop
	if len(unusedKeep)+len(unusedDrop) == 0 {
		return nil
	}
	names := slices.Clone(d.rocm.names)
	for _, file := range droppedPlugIns {
		names = append(names, filepath.Base(file))
	}
	for _, name := range names {
		keep, drop := d.closure.filter.Matches(name)
		unusedKeep, unusedDrop = text.Without(unusedKeep, keep), text.Without(unusedDrop, drop)
	}
	for _, pattern := range unusedDrop {
		d.warn("--drop " + pattern + " matched nothing")
	}
	if len(unusedKeep) > 0 {
		return fault.Unfit("--keep %s matched nothing", unusedKeep[0]).
			WithHint("give a path as it is in the ROCm tree, such as lib/libamdhip64.so")
	}
	return nil
}

func (w *walk) followAll() {
	for ; len(w.queue) > 0; w.queue = w.queue[1:] {
		// A file that cannot be read is left for the check to report.
		if o, _ := w.loader.Object(w.queue[0]); o != nil {
			w.closure.include(w.queue[0], o)
			w.followImports(w.queue[0], o)
			w.followMentions(w.queue[0], o)
		}
	}
}

func (w *walk) followImports(name string, o *object.Object) {
	for _, needed := range o.Needed {
		if !loader.IsOneOf(needed, w.system) && w.apps[strings.ToLower(needed)] == nil {
			w.take(w.locate(name, o, needed), origin{reason: "needed by " + name, isOptional: w.files[name].isOptional})
		}
	}
}

// followMentions adds the libraries whose names appear in a binary's data, since the binary may
// open them at run time. Those that only a ROCm binary mentions are optional, and wait in later.
func (w *walk) followMentions(name string, o *object.Object) {
	mentions, _ := o.ReadMentions(func(file string) bool {
		return w.rocm.byName[strings.ToLower(file)] != nil || w.apps[strings.ToLower(file)] != nil
	})
	large, isApp := w.closure.rules.Libraries.Optional, w.files[name].source == ""
	for _, file := range mentions {
		w.markOpened(w.apps[strings.ToLower(file)], name)
		if loader.IsOneOf(file, w.system) || loader.LibraryName(file) == loader.LibraryName(name) {
			continue
		}
		if isApp {
			w.files[name].opens = append(w.files[name].opens, file)
		}
		if w.apps[strings.ToLower(file)] != nil || loader.IsOneOf(file, large) && !isApp && !loader.IsOneOf(name, large) {
			continue
		}
		found, why := w.locate(name, o, file), origin{reason: "named inside " + name, isOptional: !isApp, isOpened: true}
		if library := w.rocm.loader.Behind(found); library != nil && !library.Suits(o) {
			continue
		}
		if isApp {
			w.takeNamed(candidate{found, name, why})
		} else {
			w.later = append(w.later, candidate{found, name, why})
		}
	}
}

// takeNamed adds a library that a binary mentions by name. If the mention is the only reason to
// include the library, it also records that the binary must be able to find it.
func (w *walk) takeNamed(named candidate) {
	w.take(named.path, named.origin)
	library, opener := w.files[w.place(named.path)], w.files[named.opener]
	if library != nil && library.reason == named.reason && opener.source != "" {
		opener.opens = append(opener.opens, path.Base(named.path))
	}
}

// takeOpened adds the libraries that, by the rules, an included library opens at run time.
func (w *walk) takeOpened() {
	for _, name := range w.rocm.names {
		if opener := w.closure.opener(name); opener != "" && isTopLibrary(name) && w.rocm.loader.Suits(w.closure.sample, name) {
			w.take(name, origin{reason: "opened by " + opener, isOptional: w.files[opener].isOptional})
		}
	}
}

// takeOptional adds the libraries that ROCm's binaries only mention by name, the data files of the
// included libraries, and the paths of --keep. Data may include helper programs, whose
// dependencies are then added too.
func (w *walk) takeOptional() {
	for _, candidate := range w.later {
		w.takeNamed(candidate)
	}
	w.later = nil
	for _, name := range w.rocm.names {
		if w.rocm.Tree.At(name).IsDir || !w.closure.wants(name) {
			continue
		}
		if v := w.closure.filter.Judge(name); v.Keep && v.Pattern != "" {
			w.take(name, origin{reason: "matched by --keep " + v.Pattern})
			if from := w.files[w.place(name)]; from != nil {
				from.isKept = true
			}
		} else if !w.rocm.isStray(v.Target) {
			w.take(name, origin{reason: "in the store " + v.Store, isOptional: true})
		}
	}
}

// locate returns the path in ROCm of a library that the binary at name asks for, or "".
func (w *walk) locate(name string, o *object.Object, needed string) string {
	source := w.files[name].source
	if found := w.rocm.loader.Find(o, source, needed); source != "" && found != "" {
		for _, dir := range w.rocm.loader.Dirs(o, source) {
			if realDir, _ := w.rocm.Tree.Resolve(dir); realDir == tree.Dir(found) {
				w.take(dir, origin{}) // the symlinks that lead to the directory
				break
			}
		}
		return found
	}
	if loader.IsSystem(w.closure.rules, needed, o.Windows) {
		return ""
	}
	return w.rocm.topmost(o, needed)
}

// take adds a path of ROCm, and every symlink between that path and its file. If --drop matches
// any of them, it adds nothing and records the path as dropped.
func (w *walk) take(name string, why origin) {
	if name == "" {
		return
	}
	var steps []string
	dest, node := tree.Follow(name, func(step string) *tree.Node {
		node := w.rocm.Tree.At(step)
		if node != nil && node.Link != "" {
			steps = append(steps, step)
		}
		return node
	})
	if node.IsFile() {
		steps = append(steps, dest)
	}
	if slices.ContainsFunc(steps, w.closure.drops) {
		w.dropped = append(w.dropped, receipt.Name(name))
		return
	}
	isOpened := why.isOpened
	why.isOpened = false
	for _, step := range steps {
		w.put(step, why)
	}
	if from := w.files[w.place(name)]; from != nil && isOpened {
		from.isOpened = true
	}
}

func (w *walk) put(source string, why origin) {
	name, node := w.place(source), w.rocm.Tree.At(source)
	if node.Link != "" && !path.IsAbs(node.Link) {
		if dest := path.Join(tree.Dir(source), node.Link); !strings.HasPrefix(dest, "../") {
			node = &tree.Node{Link: tree.Relative(tree.Dir(name), w.place(dest))}
		}
		if node.Link == path.Base(name) {
			return // the link would point at itself, as llvm -> lib/llvm does in a flat bundle
		}
	}
	if err := w.checkParents(name); err != nil {
		w.err = cmp.Or(w.err, err)
		return
	}
	other := w.files[name]
	switch {
	case w.tree.At(name) == nil:
		w.tree.Add(name, node)
		why.source = source
		w.files[name], w.queue = &why, append(w.queue, name)
	case other == nil || other.source == "":
		w.shadowed = append(w.shadowed, name)
	case other.source != source:
		w.err = cmp.Or[error](w.err, fault.Unfit("ROCm's %s and %s would both be %s", other.source, source, name).WithHint("leave one out with --drop"))
	}
}

// takeCompanions adds the licence files, and the symlinks beside each included library, since a
// program may open the library by those names. It skips a link with the name of a system library:
// ROCm's libgomp.so.1 leads to LLVM's OpenMP, which cannot replace GCC's.
func (w *walk) takeCompanions() {
	absent := map[string]bool{}
	for _, name := range w.rocm.names {
		dest, node := w.rocm.Tree.Resolve(name)
		from := w.files[w.place(dest)]
		taken := from != nil && from.source == dest
		isAlias := loader.LibraryName(name) != loader.LibraryName(dest)
		switch {
		case !node.IsFile():
		case taken && isAlias && loader.IsSystem(w.closure.rules, name, false):
		case taken && tree.Dir(dest) == tree.Dir(name):
			w.take(name, origin{})
		case !taken && loader.IsLibraryFile(name):
			absent[loader.LibraryName(name)] = true
		}
	}
	for _, name := range w.rocm.names {
		_, node := w.rocm.Tree.Resolve(name)
		if !node.IsFile() || !w.closure.wantsLicence(name, absent) {
			continue
		}
		if other := w.files[name]; other != nil && other.source == "" && tree.Dir(name) == "" && !w.closure.drops(name) {
			// In a flat bundle, the program's own licence already has this path, so ROCm's goes to
			// share/doc/rocm.
			w.tree.Add("share/doc/rocm/"+name, node)
			w.files["share/doc/rocm/"+name] = &origin{source: name}
			continue
		}
		w.take(name, origin{})
	}
}
