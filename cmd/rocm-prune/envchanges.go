package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune"
)

// activeInstall is the variable in which env records its install, so that the
// next env can undo its changes. ROCM_PATH cannot be used for that: if a user
// has set it to /usr, PATH would lose /usr/bin.
const activeInstall = "ROCM_PRUNE_ENV"

const listSeparator = string(os.PathListSeparator)

// An envChange is what env does to one variable. Without Values, it only undoes an earlier env.
type envChange struct {
	prune.Variable

	// stale lists the items that an earlier env added to a list variable. Only
	// one occurrence of each is removed, since the user may have had the same
	// item in the list before.
	stale []string
}

// envChanges returns the changes that replace the active install's variables
// with the given variables.
func envChanges(variables []prune.Variable) (changes []envChange) {
	earlierRoot := os.Getenv(activeInstall)
	var earlier []prune.Variable
	if earlierRoot != "" {
		earlier, _ = prune.Environment(earlierRoot, nil) // nil if that install has been removed
	}
	for _, v := range variables {
		change := envChange{Variable: v}
		if v.IsList && earlierRoot != "" {
			change.stale = staleItems(v.Name, earlierRoot, valuesOf(earlier, v.Name))
		}
		changes = append(changes, change)
	}
	for _, v := range earlier {
		stale := staleItems(v.Name, earlierRoot, v.Values)
		switch {
		case valuesOf(variables, v.Name) != nil:
		case v.IsList && len(stale) > 0:
			changes = append(changes, envChange{prune.Variable{Name: v.Name, IsList: true}, stale})
		case !v.IsList && os.Getenv(v.Name) == v.Values[0]:
			changes = append(changes, envChange{Variable: prune.Variable{Name: v.Name}})
		}
	}
	return append(changes, envChange{Variable: prune.Variable{Name: activeInstall, Values: valuesOf(variables, "ROCM_PATH")}})
}

func valuesOf(variables []prune.Variable, name string) []string {
	for _, v := range variables {
		if v.Name == name {
			return v.Values
		}
	}
	return nil
}

// staleItems returns the items of the list variable name that came from the
// install at root: items in added, and paths under root that no longer exist.
func staleItems(name, root string, added []string) (stale []string) {
	for _, item := range presentItems(name) {
		isGone := false
		if strings.HasPrefix(item+string(filepath.Separator), root+string(filepath.Separator)) {
			_, err := os.Stat(item)
			isGone = err != nil
		}
		if (isGone || slices.Contains(added, item)) && !slices.Contains(stale, item) {
			stale = append(stale, item)
		}
	}
	return stale
}

func presentItems(name string) []string {
	if os.Getenv(name) == "" {
		return nil
	}
	return strings.Split(os.Getenv(name), listSeparator)
}

// own returns the values that the install contributes to the variable, joined,
// without the variable's earlier content.
func (c envChange) own() string { return strings.Join(c.Values, listSeparator) }

// whole returns the variable's complete new value, for output forms that cannot
// refer to the old value. A list includes the items that it has in this
// process.
func (c envChange) whole() string {
	if !c.IsList {
		return c.own()
	}
	items := presentItems(c.Name)
	for _, item := range c.stale {
		i := slices.Index(items, item)
		items = slices.Delete(items, i, i+1)
	}
	return strings.Join(slices.Concat(c.Values, items), listSeparator)
}
