package check

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
)

// A Version is the numbers of a version such as 2.35.
type Version []int

// ParseVersion returns nil if the text is not at least two numbers with dots between.
func ParseVersion(text string) (v Version) {
	parts := strings.Split(text, ".")
	for _, part := range parts {
		number, err := strconv.ParseUint(part, 10, 16)
		if err != nil || len(parts) < 2 {
			return nil
		}
		v = append(v, int(number))
	}
	return v
}

func (v Version) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(v)), "[]"), " ", ".")
}

// A Floor is the minimum required version of a system library.
type Floor struct {
	Version Version // nil if no binary needs the library
	Path    string  // a binary that needs this version
}

func (f *Floor) raise(to Version, by string) {
	if slices.Compare(to, f.Version) > 0 {
		*f = Floor{to, by}
	}
}

// glibcVersion returns the release of glibc that brought a symbol version, or nil.
func glibcVersion(symbolVersion string) Version {
	switch {
	case symbolVersion == "GLIBC_ABI_DT_RELR": // a linker's mark for packed relocations
		return Version{2, 36}
	case strings.HasPrefix(symbolVersion, "GLIBC_ABI_"): // marks such as GNU2_TLS; only patched older releases have them
		return Version{2, 43}
	}
	return ParseVersion(strings.TrimPrefix(symbolVersion, "GLIBC_"))
}

// findFloors finds the minimum versions of glibc, libstdc++ and the other libraries that the
// user's system must provide.
func (c *checker) findFloors() {
	others := map[string]Version{} // the newest version for each prefix, such as OPENSSL_
	for _, b := range c.result.Binaries {
		var own Floor
		for _, v := range c.loader.Behind(b.Path).NeededVersions {
			if !slices.Contains(b.Needs, loader.Need{Name: v.Library}) {
				continue // the library is in the tree, not on the system
			}
			own.raise(glibcVersion(v.Version), b.Path)
			kind := strings.TrimRight(v.Version, "0123456789.")
			number := ParseVersion(v.Version[len(kind):])
			switch {
			case kind == "GLIBCXX_":
				c.result.Glibcxx.raise(number, b.Path)
			case kind != "GLIBC_" && slices.Compare(number, others[kind]) > 0:
				others[kind] = number
			}
		}
		c.result.Glibc.raise(own.Version, b.Path)
		if c.MaxGlibc == nil || slices.Compare(own.Version, c.MaxGlibc) <= 0 {
			continue
		}
		f := Finding{b.Path, fmt.Sprintf("needs glibc %s, and --max-glibc is %s", own.Version, c.MaxGlibc), "build it on a system with an older glibc"}
		if c.isAMDs(b.Path) {
			f.Remedy = "use a ROCm that was built for older systems, or raise --max-glibc"
		}
		c.fault(f)
	}
	for _, kind := range slices.Sorted(maps.Keys(others)) {
		c.result.OtherVersions = append(c.result.OtherVersions, kind+others[kind].String())
	}
}
