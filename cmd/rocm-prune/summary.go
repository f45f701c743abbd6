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
		c.notef("%s in %.1f s", describeRun(r, o), elapsed.Seconds())
	}
	if o.OutputFile != "" && !o.DryRun {
		c.notef("wrote %s (%s)", o.OutputFile, text.Size(r.OutputBytes))
	}
	hasPacks := slices.ContainsFunc(r.Parts, func(p prune.Part) bool { return p.Store == rules.PackStore })
	if r.Kpack != prune.KpackDrop && !hasPacks && !r.UpToDate && o.Kpack != "" {
		c.note("the input has no .kpack files to keep")
	}
	isFirstInstall := len(r.Changes) == 0 && !r.UpToDate
	if root := call.installRoot(); root != "" && !call.github && (call.update == nil || isFirstInstall) {
		if runtime.GOOS == "windows" {
			c.notef("to use it: rocm-prune env %s --shell powershell | Out-String | Invoke-Expression", powerShellWord(root))
		} else {
			c.notef(`to use it: eval "$(rocm-prune env %s)"`, text.ShellWord(root))
		}
	}
}

// describeRun says how much a run has kept, dropped and read.
func describeRun(r *prune.Report, o *prune.Options) string {
	amount := func(bytes int64, entries int) string {
		return fmt.Sprintf("%s (%s)", text.Size(bytes), text.Count(entries, "entry"))
	}
	kept := amount(r.Kept.Bytes, cmp.Or(r.OutputEntries, r.Kept.Entries))
	dropped := amount(r.Dropped.Bytes, r.Dropped.Entries)
	read := "read " + text.Size(r.InputBytes)
	if r.ReusedBytes > 0 {
		read = "reused " + text.Size(r.ReusedBytes) + " and " + read
	}
	if r.Indexed {
		read += " by the index"
	} else if !r.ChecksumVerified {
		read += " by seeking"
	}

	switch {
	case o.InPlace && o.DryRun:
		return fmt.Sprintf("would keep %s, delete %s; listed", kept, dropped)
	case o.InPlace:
		return fmt.Sprintf("kept %s, deleted %s; freed %s", kept, dropped, text.Size(r.FreedBytes))
	case o.DryRun:
		return fmt.Sprintf("would keep %s, drop %s; %s", kept, dropped, read)
	}
	return fmt.Sprintf("kept %s, dropped %s; %s", kept, dropped, read)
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
