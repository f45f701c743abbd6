package pipeline

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// Sizes adds up files by their first two path components, to show a user what
// makes an output large.
type Sizes map[string]int64

// Add counts a file.
func (s Sizes) Add(name string, size int64) {
	parts := strings.SplitN(name, "/", 3)
	if size > 0 {
		s[strings.Join(parts[:min(2, len(parts))], "/")] += size
	}
}

// Explain adds the largest parts to the error of an output that is too large.
func (s Sizes) Explain(err error) error {
	tooLarge, ok := errors.AsType[*archive.SizeError](err)
	if !ok {
		return err
	}
	largestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(s[b], s[a]), cmp.Compare(a, b)) }
	parts := slices.SortedFunc(maps.Keys(s), largestFirst)
	parts = parts[:min(len(parts), 6)]
	for i, name := range parts {
		parts[i] += " (" + text.Size(s[name]) + ")"
	}
	return fault.Unfit("the output would be larger than --max-size allows, %s bytes; "+
		"its largest parts so far, unpacked: %s",
		humanize.Comma(tooLarge.Limit), strings.Join(parts, ", ")).
		WithHint("keep less, with fewer targets, --kpack or --drop; -n shows all sizes").Matching(tooLarge)
}
