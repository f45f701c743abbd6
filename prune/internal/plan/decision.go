package plan

import (
	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Decision is the verdict on one entry.
type Decision struct {
	rules.Verdict
	Name string // the entry's name in the input, after archive.Clean
	Kind archive.Kind
	Path string // relative to ROCm's root
	Size int64

	TarSize int64 // with its header and padding

	Override    Override
	Destination string // for LostDestination, the dropped path; Reason and Component then describe that path
}

// An Override is a reason to drop an entry that the rules would keep.
type Override int

// The overrides.
const (
	NoOverride      Override = iota
	Stripped                 // --strip-components leaves nothing of its name
	Repeated                 // another entry has the same name
	LostDestination          // it is a symlink to something dropped
)

func (d *Decision) drop(why Override) { d.Keep, d.Override = false, why }

// Words returns the reason for the decision, as --verbose shows it.
func (d *Decision) Words(policy rules.Policy) string {
	switch {
	case d.Override == Stripped:
		return "--strip-components"
	case d.Override == Repeated:
		return "a repeat"
	case d.Override == LostDestination:
		return "symlink to the dropped " + d.Destination
	case d.Reason == rules.ReasonKeep:
		return "--keep " + d.Pattern
	case d.Reason == rules.ReasonDrop:
		return "--drop " + d.Pattern
	case d.Reason == rules.ReasonKpack:
		return "--kpack " + string(policy.Kpack)
	case d.Reason == rules.ReasonProfile:
		return "--profile " + policy.Profile
	case d.Reason == rules.ReasonComponent:
		return "--only, without " + d.Component
	case d.Target != "":
		return d.Store + " for " + d.Target
	}
	return "shared"
}
