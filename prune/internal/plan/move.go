package plan

import (
	"path"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

const maxPrefix = 4 << 10

// A Move changes names as tar's --strip-components does, and then puts them
// under a directory. The zero Move changes nothing.
type Move struct {
	strip  int
	prefix string
}

// NewMove checks the values of --strip-components and --prefix.
func NewMove(strip int, prefix string) (Move, error) {
	prefix = strings.ReplaceAll(prefix, `\`, "/")
	switch {
	case strip < 0:
		return Move{}, fault.Usage("--strip-components cannot be negative")
	case path.IsAbs(prefix), strings.Contains("/"+prefix+"/", "/../"), strings.ContainsRune(prefix, 0), len(prefix) > maxPrefix:
		return Move{}, fault.Usage("--prefix %.80q does not stay inside the archive", prefix).
			WithHint("give a relative directory without .., such as opt/rocm")
	}
	return Move{strip, archive.Clean(prefix)}, nil
}

// Name returns the new name, or false if stripping leaves nothing of it. As in
// GNU tar, a leading ./ is a component.
func (m Move) Name(name string) (string, bool) {
	for range m.strip {
		_, name, _ = strings.Cut(strings.TrimLeft(name, "/"), "/")
		name = strings.TrimLeft(name, "/")
		if name == "" {
			return "", false
		}
	}
	if m.prefix == "" {
		return name, true
	}
	if name == "." {
		name = ""
	}
	return m.prefix + "/" + strings.TrimLeft(strings.TrimPrefix(name, "./"), "/"), true
}

// Apply returns e under its new name. The target of a hard link is renamed too.
func (m Move) Apply(e *archive.Entry) *archive.Entry {
	if e.Kind == archive.Metadata {
		return e
	}
	name, _ := m.Name(e.Name)
	link := e.Link
	if moved, ok := m.Name(link); ok && e.Kind == archive.HardLink {
		link = moved
	}
	return e.Renamed(name, link)
}
