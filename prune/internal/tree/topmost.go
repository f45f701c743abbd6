package tree

import "strings"

// Topmost returns the first of the paths nearest to the root for which suits is true, or "".
func Topmost(names []string, suits func(name string) bool) (best string) {
	for _, name := range names {
		if (best == "" || strings.Count(name, "/") < strings.Count(best, "/")) && suits(name) {
			best = name
		}
	}
	return best
}
