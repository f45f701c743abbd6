package prune

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/losses"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/sink"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A split counts the kept and the dropped entries of one group.
type split struct{ kept, dropped Tally }

func (s split) with(d plan.Decision) split {
	if d.Keep {
		s.kept.add(d.Size)
	} else {
		s.dropped.add(d.Size)
	}
	return s
}

// A ledger adds up the planner's decisions, and passes each to Options.OnEntry.
type ledger struct {
	job          *job
	all          split
	byClass      map[rules.Class]split
	byComponent  map[string]split
	keptTarBytes int64          // counted only with MaxSize
	sizes        sink.Sizes     // counted only with MaxSize
	dropped      losses.Dropped // recorded only when the result is a directory
}

func (j *job) newLedger() *ledger {
	return &ledger{job: j, byClass: map[rules.Class]split{}, byComponent: map[string]split{}, sizes: sink.Sizes{}}
}

func (l *ledger) add(d plan.Decision) {
	o := l.job.opts
	l.all = l.all.with(d)
	l.byClass[d.Class] = l.byClass[d.Class].with(d)
	l.byComponent[d.Component] = l.byComponent[d.Component].with(d)
	if d.Keep && o.MaxSize > 0 {
		l.keptTarBytes += d.TarSize
		l.sizes.Add(d.Path, d.Size)
	}
	if !d.Keep && o.Directory != "" {
		l.dropped.Add(d, l.job.report.Profile)
	}
	if o.OnEntry != nil {
		l.job.entry(Entry{Path: d.Path, Size: d.Size, Kept: d.Keep, Rule: d.Words(l.job.filter.Policy())})
	}
}

func (l *ledger) fill(r *Report) {
	r.Kept, r.Dropped = l.all.kept, l.all.dropped
	for class, s := range l.byClass {
		r.Parts = append(r.Parts, Part{class.Target, class.Store, s.kept, s.dropped})
	}
	slices.SortFunc(r.Parts, func(a, b Part) int {
		return cmp.Or(rules.CompareTargets(a.Target, b.Target), cmp.Compare(a.Store, b.Store))
	})
	for _, component := range slices.Sorted(maps.Keys(l.byComponent)) {
		r.Components = append(r.Components, ComponentPart{component, l.byComponent[component].kept, l.byComponent[component].dropped})
	}
}
