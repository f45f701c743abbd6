package tree

import "strings"

// Topmost returns the path nearest to the root for which suits is true, or "". Among paths of
// equal depth, the first wins.
func Topmost(names []string, suits func(name string) bool) (best string) {
	for _, name := range names {
		if (best == "" || strings.Count(name, "/") < strings.Count(best, "/")) && suits(name) {
			best = name
		}
	}
	return best
}
