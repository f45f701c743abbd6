package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/rules"
)

func (call *pruneCall) showMessage(m prune.Message) {
	switch m.Kind {
	case prune.MessageTargets:
		origins := map[prune.TargetOrigin]string{prune.FromMachine: "this machine", prune.FromInput: "the input", prune.FromReceipt: "the receipt"}
		call.targetsFrom = cmp.Or(origins[m.From], call.targetsFrom, "this machine and --add-target")
		if m.From == prune.FromReceipt && len(call.addTargets) > 0 {
			call.targetsFrom += " and --add-target"
		}
		call.console.notef("targets from %s: %s", call.targetsFrom, strings.TrimSuffix(m.Text+"; "+m.Detail, "; "))
	case prune.MessageWarning:
		call.console.warn(m.Text)
	default:
		call.console.note(m.Text)
	}
}

func (call *pruneCall) showEntry(e prune.Entry) {
	verdict := "drop"
	if e.Kept {
		verdict = "keep"
	}
	call.console.say(verdict, verdict+" ", fmt.Sprintf("%s (%s)", cmp.Or(e.Path, "."), e.Rule))
}

func (call *pruneCall) summarize(r *prune.Report, elapsed time.Duration) {
	c, o := call.console, &call.opts
	if !r.UpToDate {
		verbs, read := [2]string{"kept", "dropped"}, "read "+text.Size(r.InputBytes)
		if o.DryRun {
			verbs = [2]string{"would keep", "drop"}
		}
		if r.ReusedBytes > 0 {
			read = "reused " + text.Size(r.ReusedBytes) + " and " + read
		}
		if r.Indexed {
			read += " by the index"
		} else if !r.ChecksumVerified {
			read += " by seeking"
		}
		c.notef("%s %s (%s), %s %s (%s); %s in %.1f s", verbs[0], text.Size(r.Kept.Bytes), text.Count(cmp.Or(r.OutputEntries, r.Kept.Entries), "entry"),
			verbs[1], text.Size(r.Dropped.Bytes), text.Count(r.Dropped.Entries, "entry"), read, elapsed.Seconds())
	}
	if o.OutputFile != "" && !o.DryRun {
		c.notef("wrote %s (%s)", o.OutputFile, text.Size(r.OutputBytes))
	}
	hasPacks := slices.ContainsFunc(r.Parts, func(p prune.Part) bool { return p.Store == rules.PackStore })
	if r.Kpack != prune.KpackDrop && !hasPacks && !r.UpToDate && o.Kpack != "" {
		c.note("the input has no .kpack files to keep")
	}
	isFirstInstall := len(r.Changes) == 0 && !r.UpToDate
	if root := call.installRoot(); root != "" && !call.github && (call.repeat == nil || isFirstInstall) {
		if runtime.GOOS == "windows" {
			c.notef("to use it: rocm-prune env %s --shell powershell | Out-String | Invoke-Expression", powerShellWord(root))
		} else {
			c.notef(`to use it: eval "$(rocm-prune env %s)"`, text.ShellWord(root))
		}
	}
}

// installRoot returns ROCm's root in the directory, or "" if there is none.
func (call *pruneCall) installRoot() string {
	o := &call.opts
	if o.Directory == "" || o.DryRun {
		return ""
	}
	root := filepath.Join(o.Directory, archive.Clean(o.Prefix))
	if _, err := prune.Environment(root, nil); err != nil { // the directory is not a full ROCm tree, as with a trimmed asset
		return ""
	}
	if root[0] == '-' { // Join has removed the ./ that kept it from looking like a flag
		root = "./" + root
	}
	return root
}

// printParts prints the table of a dry run.
func printParts(r *prune.Report) error {
	row := func(target, store string, kept, dropped prune.Tally) []string {
		amount := func(t prune.Tally) string {
			if t.Entries == 0 {
				return fmt.Sprintf("%7s", "-")
			}
			return fmt.Sprintf("%7s", text.Size(t.Bytes))
		}
		return []string{target, store, fmt.Sprintf("%7d", kept.Entries+dropped.Entries), amount(kept), amount(dropped)}
	}
	rows := [][]string{{"TARGET", "STORE", "ENTRIES", "   KEPT", "DROPPED"}}
	for _, p := range r.Parts {
		rows = append(rows, row(cmp.Or(p.Target, "shared"), cmp.Or(p.Store, "-"), p.Kept, p.Dropped))
	}
	rows = append(rows, row("total", "", r.Kept, r.Dropped), nil, []string{"COMPONENT", "", "ENTRIES", "   KEPT", "DROPPED"})
	for _, p := range r.Components {
		rows = append(rows, row(cmp.Or(p.Component, "none"), "", p.Kept, p.Dropped))
	}
	return printTable(rows)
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
	if r.Version != "" && (len(r.Changes) == 0 || r.PreviousVersion == r.Version) { // else it is among the changes
		rows = append(rows, []string{"version: " + r.Version})
	}
	for _, change := range r.Changes {
		rows = append(rows, []string{change})
	}
	switch cost := r.Cost; {
	case cost != nil:
		rows = append(rows, []string{fmt.Sprintf("cost: %s to fetch, %s to reuse, %s to write", text.Size(cost.Fetch), text.Size(cost.Reuse), text.Size(cost.Write))})
	case r.DownloadBytes > 0, r.UpToDate:
		rows = append(rows, []string{"cost: " + text.Size(r.DownloadBytes) + " to fetch"})
	default:
		rows = append(rows, []string{"cost: all of the source, whose size is not known"})
	}
	return printTable(rows)
}
