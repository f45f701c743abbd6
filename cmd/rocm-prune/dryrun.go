package main

import (
	"cmp"
	"fmt"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

// What the tables call the entries that belong to no component, and to no single target.
const (
	noComponent = "other files"
	noTarget    = "for all GPUs"
)

// printSplit prints the table of a dry run: the components, and then the targets. withStores gives each target
// a row for each of its stores.
func printSplit(r *prune.Report, withStores bool) error {
	heading := func(name string) []string { return []string{name, "ENTRIES", "   KEPT", "DROPPED"} }
	rows := [][]string{heading("COMPONENT")}
	for _, p := range r.Components {
		rows = append(rows, sizeRow(cmp.Or(p.Component, noComponent), p.Kept, p.Dropped))
	}
	rows = append(rows, make([]string, 4), heading("TARGET"))
	for _, target := range sumByTarget(r.Parts) {
		rows = append(rows, sizeRow(cmp.Or(target.Target, noTarget), target.Kept, target.Dropped))
		for _, p := range r.Parts {
			if withStores && p.Target == target.Target {
				rows = append(rows, sizeRow("  "+cmp.Or(p.Store, "in no store"), p.Kept, p.Dropped))
			}
		}
	}
	return printTable(append(rows, sizeRow("total", r.Kept, r.Dropped)))
}

// sumByTarget adds up the stores of each target. The parts must be sorted by target.
func sumByTarget(parts []prune.Part) (sums []prune.Part) {
	for _, p := range parts {
		if len(sums) == 0 || sums[len(sums)-1].Target != p.Target {
			sums = append(sums, prune.Part{Target: p.Target})
		}
		sum := &sums[len(sums)-1]
		sum.Kept, sum.Dropped = sum.Kept.Plus(p.Kept), sum.Dropped.Plus(p.Dropped)
	}
	return sums
}

func sizeRow(name string, kept, dropped prune.Tally) []string {
	amount := func(t prune.Tally) string {
		if t.Entries == 0 {
			return fmt.Sprintf("%7s", "-")
		}
		return fmt.Sprintf("%7s", text.Size(t.Bytes))
	}
	return []string{name, fmt.Sprintf("%7d", kept.Entries+dropped.Entries), amount(kept), amount(dropped)}
}

// printChanges prints the answer of install -n and upgrade -n.
func (call *pruneCall) printChanges(r *prune.Report) error {
	if r.UpToDate {
		call.console.notef("%s is up to date", call.opts.Directory)
	}
	if isStdout(call.report) {
		return nil
	}
	var rows [][]string
	isAmongChanges := len(r.Changes) > 0 && r.PreviousVersion != r.Version
	if r.Version != "" && !isAmongChanges {
		rows = append(rows, []string{"version: " + r.Version})
	}
	for _, change := range r.Changes {
		rows = append(rows, []string{change})
	}
	switch cost := r.Cost; {
	case cost != nil:
		rows = append(rows, []string{"cost: " + cost.String()})
	case r.DownloadBytes > 0, r.UpToDate:
		rows = append(rows, []string{"cost: " + text.Size(r.DownloadBytes) + " to fetch"})
	default:
		rows = append(rows, []string{"cost: all of the source, whose size is not known"})
	}
	if r.Cost != nil {
		rows = append(rows, []string{"room: " + text.Size(r.RoomBytes) + " of free disk space is needed"})
	} else if r.RoomBytes > 0 {
		rows = append(rows, []string{"room: more than " + text.Size(r.RoomBytes) + " of free disk space is needed"})
	}
	return printTable(rows)
}
