package receipt

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// CheckNotInterrupted refuses an install whose files are partly those of an update that did not end.
func CheckNotInterrupted(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, JournalPath)); err != nil {
		return nil
	}
	return fault.Unfit("an update of %s was interrupted", dir).WithHint("%s completes it", text.Command("install", dir))
}

// VetSource refuses to copy an install in which a file that filter keeps is missing or modified. Otherwise the
// copy's receipt would record the damaged file as correct. It returns the install's version, or "" if dir is no
// install.
func VetSource(
	ctx context.Context, dir string, rs *rules.Rules, filter *rules.Filter, warn func(string),
) (version string, err error) {
	if err := CheckNotInterrupted(dir); err != nil {
		return "", err
	}
	r, err := Load(dir, Path)
	if err != nil {
		warn(err.Error())
	}
	if r == nil {
		return "", nil
	}

	var kept []File
	var names []string
	for name, f := range r.FromRoot(rs) {
		if filter.Judge(name).Keep {
			kept, names = append(kept, f), append(names, name)
		}
	}
	locate := func(name string) *tree.Node { return &tree.Node{Disk: filepath.Join(dir, name)} }
	differences, err := CompareAll(ctx, kept, Content, locate)
	if err != nil {
		return "", err
	}
	for i, difference := range differences {
		if difference != nil && !errors.Is(difference, ErrMode) {
			return "", fault.Unfit("%s is not as it was installed: %s %w", dir, kept[i].Path, difference).
				WithHint("%s repairs it; if the change is yours, add --drop %s, or delete %s",
					text.Command("install", dir), text.GlobWord(names[i]), filepath.Join(dir, Path))
		}
	}
	return r.Version, nil
}
