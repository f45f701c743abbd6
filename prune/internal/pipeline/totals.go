package pipeline

import (
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Split counts the kept and the dropped entries of one group.
type Split struct{ Kept, Dropped tree.Tally }

func (s Split) with(d plan.Decision) Split {
	if d.Keep {
		s.Kept.Add(d.Size)
	} else {
		s.Dropped.Add(d.Size)
	}
	return s
}

// Totals adds up the planner's decisions.
type Totals struct {
	Split
	ByClass     map[rules.Class]Split
	ByComponent map[string]Split

	keptTarBytes int64 // the kept entries with their headers
	sizes        Sizes // nil unless the result has a size limit
}

func newTotals(job Job) *Totals {
	t := &Totals{ByClass: map[rules.Class]Split{}, ByComponent: map[string]Split{}}
	if job.Destination.MaxSize > 0 {
		t.sizes = Sizes{}
	}
	return t
}

func (t *Totals) add(d plan.Decision) {
	t.Split = t.with(d)
	t.ByClass[d.Class] = t.ByClass[d.Class].with(d)
	t.ByComponent[d.Component] = t.ByComponent[d.Component].with(d)
	if d.Keep {
		t.keptTarBytes += d.TarSize
	}
	if d.Keep && t.sizes != nil {
		t.sizes.Add(d.Path, d.Size)
	}
}

// tarSize returns the size of a tar of the kept entries, which has an end marker, and is rounded up to whole
// records.
func (t *Totals) tarSize() int64 {
	const endMarker, record = 1024, 10240
	return (t.keptTarBytes + endMarker + record - 1) / record * record
}
