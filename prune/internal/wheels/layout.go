package wheels

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
)

// The top folders, below which paths are the tarball's.
const (
	coreTop      = "_rocm_sdk_core"
	librariesTop = "_rocm_sdk_libraries" // also of the device wheels
	profilerTop  = "_rocm_profiler"
	develTop     = "_rocm_sdk_devel" // inside develTarName
)

const (
	develTarName = "rocm_sdk_devel/_devel.tar"

	// develLinks holds the list by which AMD's Python code links a device's files into devel.
	develLinks = ".devel_links"

	// pythonMarker makes a top folder a Python package.
	pythonMarker = "__init__.py"
)

// packageOf returns the Python package's name that a wheel's file name starts with.
func packageOf(wheelName string) string {
	fileName := wheelName[strings.LastIndexAny(wheelName, `/\`)+1:]
	name, _, _ := strings.Cut(fileName, "-")
	return strings.ToLower(name)
}

// topOf returns the top folder of a package's part of the tree, or "" if the package is unknown.
func topOf(packageName string) string {
	switch {
	case packageName == "rocm_sdk_core":
		return coreTop
	case packageName == "rocm_sdk_libraries", strings.HasPrefix(packageName, "rocm_sdk_device_"):
		return librariesTop
	case packageName == "rocm_profiler":
		return profilerTop
	case packageName == "rocm_sdk_devel":
		return develTop
	}
	return ""
}

// contents is the members of a wheel that matter.
type contents struct {
	tree     []treeMember
	record   *archive.Member // may be nil
	develTar *archive.Member // nil unless it is the devel wheel
}

// A treeMember is a member with its path in the tree.
type treeMember struct {
	archive.Member
	path string
}

// sortMembers tells ROCm's files from Python's. Any other member is an error, since leaving it
// out might lose a part of ROCm.
func sortMembers(wheelName string, members iter.Seq[archive.Member]) (c contents, err error) {
	packageName := packageOf(wheelName)
	top := topOf(packageName)
	if top == "" {
		return c, unknownLayout(wheelName, "it is not named as one of ROCm's")
	}
	hasTop := false
	for m := range members {
		folder, rest, isPlain := split(m.Name)
		switch {
		case !isPlain:
			return c, unknownMember(wheelName, m.Name)
		case folder == top && top != develTop:
			hasTop = true
			if isOfTheTree(rest) {
				c.tree = append(c.tree, treeMember{m, rest})
			}
		case m.Name == develTarName && top == develTop && m.Kind == archive.File && c.develTar == nil:
			c.develTar = &m
		case strings.HasSuffix(folder, ".dist-info"):
			if rest == "RECORD" && m.Kind == archive.File {
				c.record = &m
			}
		case folder == packageName && (m.Kind == archive.Directory || isPython(rest)):
		default:
			return c, unknownMember(wheelName, m.Name)
		}
	}
	switch {
	case top == develTop && c.develTar == nil:
		return c, unknownLayout(wheelName, "it lacks "+develTarName)
	case top != develTop && !hasTop:
		return c, unknownLayout(wheelName, "it lacks the folder "+top)
	case len(c.tree) > 0 && !slices.ContainsFunc(c.tree, isWhereROCmLooks):
		return c, unknownLayout(wheelName, "it has no bin, lib or .kpack in "+top)
	}
	return c, nil
}

// isWhereROCmLooks reports whether a member is in a folder of programs, libraries or kernels. A wheel without any
// such member has its part of ROCm wrapped, as in another folder or a tar.
func isWhereROCmLooks(m treeMember) bool {
	folder, _, _ := strings.Cut(m.path, "/")
	return folder == "bin" || folder == "lib" || folder == ".kpack"
}

// split returns the top folder of a name and the clean path below it. isPlain is false if the name
// is absolute or has a .. in it.
func split(name string) (folder, rest string, isPlain bool) {
	folder, rest, _ = strings.Cut(archive.Clean(name), "/")
	return folder, rest, !strings.HasPrefix(name, "/") && !strings.Contains("/"+name+"/", "/../")
}

// isOfTheTree reports whether a path below a top folder is ROCm's rather than the packaging's.
func isOfTheTree(rest string) bool {
	first, _, _ := strings.Cut(rest, "/")
	return rest != "" && rest != pythonMarker && first != develLinks
}

func isPython(name string) bool {
	return slices.Contains([]string{".py", ".pyc", ".pyi", ".typed"}, path.Ext(name))
}

// develPlacer returns the function that gives the entries of the devel tar their places in the tree.
func develPlacer(wheelName string) archive.Placer {
	return func(e archive.Info) (treePath, link string, err error) {
		folder, rest, isPlain := split(e.Name)
		switch {
		case e.Kind == archive.Metadata, folder == "" && e.Kind == archive.Directory:
			return "", "", nil
		case !isPlain, folder != develTop:
			return "", "", unknownMember(wheelName, e.Name)
		case !isOfTheTree(rest):
			return "", "", nil
		case e.Kind == archive.Symlink:
			treePath, link = placeSymlink(rest, e.Link)
			return treePath, link, nil
		case e.Kind != archive.HardLink:
			return rest, "", nil
		}
		folder, link, isPlain = split(e.Link)
		if !isPlain || folder != develTop {
			return "", "", unknownMember(wheelName, e.Name+", a hard link to "+e.Link)
		}
		return rest, link, nil
	}
}

// placeSymlink deals with devel's links into other wheels, such as lib/a.so ->
// ../../_rocm_sdk_core/lib/a.so. In the joined tree the file itself has that path, so the link is
// left out. A link to another path stays, and leads there within the tree.
func placeSymlink(treePath, target string) (placedAt, newTarget string) {
	// A devel wheel from Windows may have backslashes in its links.
	folder, rest, _ := strings.Cut(path.Join(develTop, path.Dir(treePath), strings.ReplaceAll(target, `\`, "/")), "/")
	switch {
	case path.IsAbs(target), folder != coreTop && folder != librariesTop && folder != profilerTop:
		return treePath, target
	case rest == treePath:
		return "", ""
	}
	return treePath, path.Clean(strings.Repeat("../", strings.Count(treePath, "/")) + rest)
}

func unknownMember(wheelName, member string) error {
	return unknownLayout(wheelName, "it has "+member)
}

func unknownLayout(wheelName, why string) error {
	return fault.Failed("%s has a layout that is not known: %s", wheelName, why).WithHint(listing.UseTheTarball)
}
