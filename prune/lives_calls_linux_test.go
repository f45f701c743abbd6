package prune_test

import (
	"context"
	"strings"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

// The three calls by which a random life asks for its tree.

// drawCall chooses among the calls that must give the tree of the life's options.
func (l *life) drawCall() string {
	call := rapid.SampledFrom([]string{"Run", "Install", "Upgrade"}).Draw(l.T, "call")
	_, err := prune.Status(l.opts.Directory)
	switch {
	case call == "Upgrade" && err != nil: // there is nothing to upgrade
		return "Install"
	case call == "Install" && err == nil && l.wasSwapped: // Install may stay on what it has
		return "Upgrade"
	}
	return call
}

// ask makes a call for the tree of opts. Install and Upgrade get only what the directory does not remember.
func (l *life) ask(ctx context.Context, call string, opts prune.Options) (prune.Report, error) {
	if call == "Run" {
		return prune.Run(ctx, opts)
	}
	given := prune.UpgradeOptions{Options: opts}
	if remembered, err := prune.Status(opts.Directory); err == nil {
		leaveOutRemembered(&given, remembered)
		l.seen["an inherited option"]++
	}
	l.Logf("%s of %q for %q and %q, without %q", call, given.Source, given.Targets, given.AddTargets, given.Clear)
	if call == "Install" {
		return prune.Install(ctx, given)
	}
	return prune.Upgrade(ctx, given)
}

func leaveOutRemembered(o *prune.UpgradeOptions, remembered prune.Installation) {
	if o.Source == remembered.Release || o.Source == remembered.Source {
		o.Source, o.Mirror, o.Platform = "", "", ""
	}
	if len(text.Without(remembered.Targets, o.Targets)) == 0 {
		o.Targets, o.AddTargets = nil, text.Without(o.Targets, remembered.Targets)
	}
	// decide clears an option that must be unset, and reports whether it can be left out.
	decide := func(flag, wanted, stored string) bool {
		if wanted == "" && stored != "" {
			o.Clear = append(o.Clear, flag)
		}
		return wanted == stored
	}
	if decide("only", strings.Join(o.Only, ","), strings.Join(remembered.Only, ",")) {
		o.Only = nil
	}
	if decide("drop", strings.Join(o.Drop, ","), strings.Join(remembered.Drop, ",")) {
		o.Drop = nil
	}
	if decide("prefix", o.Prefix, remembered.Prefix) {
		o.Prefix = ""
	}
	if decide("index", o.Index, remembered.Index) {
		o.Index = ""
	}
	hadWheels := len(remembered.Wheels) > 0
	if hadWheels && !o.Wheels {
		o.Clear = append(o.Clear, "wheels")
	}
	o.Wheels = o.Wheels && !hadWheels
	if remembered.Seek && !o.Seek {
		o.Clear = append(o.Clear, "seek")
	}
	o.Seek = o.Seek && !remembered.Seek
}
