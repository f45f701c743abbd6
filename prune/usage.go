package prune

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Usage is the room that one component or target takes in an install.
type Usage struct {
	Name string `json:"name"` // empty for the files of no component, or of no single target
	Size Tally  `json:"size"`
}

// describeFiles fills in what the rules make of a receipt's files: their sizes and, if the name of the source did
// not tell it, their version.
func (s *Installation) describeFiles(dir string, r *receipt.Receipt) error {
	filter, rs, err := filterOf(r)
	if err != nil {
		return err
	}
	byComponent, byTarget := map[string]Tally{}, map[string]Tally{}
	for name, f := range r.FromRoot(rs) {
		size := Tally{Entries: 1}
		if f.SameFileAs == "" {
			size.Bytes = f.Size
		}
		verdict := filter.Judge(name)
		byComponent[verdict.Component] = byComponent[verdict.Component].Plus(size)
		byTarget[verdict.Target] = byTarget[verdict.Target].Plus(size)
	}
	s.ComponentSizes, s.TargetSizes = largestFirst(byComponent), largestFirst(byTarget)
	if s.Version == "" {
		s.Version = receipt.VersionIn(filepath.Join(dir, r.Root(rs).Prefix(), ".info/version"))
	}
	return nil
}

// filterOf returns a filter that tells the install's components as its run did. If the user's rules file has since
// gone or changed, the built-in rules have to do.
func filterOf(r *receipt.Receipt) (*rules.Filter, *rules.Rules, error) {
	if r.Request != nil {
		if rs, err := rules.Load(context.Background(), string(r.Request.RulesFile)); err == nil {
			if filter, err := rs.NewFilter(rules.Policy{Only: r.Options.Only}); err == nil {
				return filter, rs, nil
			}
		}
	}
	rs, err := rules.Load(context.Background(), "")
	if err != nil {
		return nil, nil, err
	}
	filter, err := rs.NewFilter(rules.Policy{})
	return filter, rs, err
}

func largestFirst(sizes map[string]Tally) []Usage {
	usages := []Usage{}
	for name, size := range sizes {
		usages = append(usages, Usage{name, size})
	}
	slices.SortFunc(usages, func(a, b Usage) int {
		return cmp.Or(cmp.Compare(b.Size.Bytes, a.Size.Bytes), cmp.Compare(a.Name, b.Name))
	})
	return usages
}
