package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune"
)

// activeInstall is the variable in which env leaves its install for the next env.
// ROCM_PATH would not do: where a user has set that to /usr, PATH would lose /usr/bin.
const activeInstall = "ROCM_PRUNE_ENV"

const listSeparator = string(os.PathListSeparator)

// An envChange is what env does to one variable. Without Values, it only undoes an earlier env.
type envChange struct {
	prune.Variable

	// stale is the items of a list that an earlier env has put there. Each goes only
	// once, since the user may have had it in the list too.
	stale []string
}

// envChanges returns the changes that put an install's variables in the place of
// those of the active install.
func envChanges(variables []prune.Variable) (changes []envChange) {
	earlierRoot := os.Getenv(activeInstall)
	var earlier []prune.Variable
	if earlierRoot != "" {
		earlier, _ = prune.Environment(earlierRoot, nil) // none if it has been removed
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

// staleItems returns the items of a list that the install at root adds, or that lay in it and are gone.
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

// own returns the install's part of the value.
func (c envChange) own() string { return strings.Join(c.Values, listSeparator) }

// whole returns all of the value, for a form in which nothing is expanded. A list
// takes the items that it has in this process.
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
