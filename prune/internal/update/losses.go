package update

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/rules"
)

// losses is what leaves the disk when an install is made again with other options.
type losses struct {
	Targets, Components []string
	Packs               int // files that --kpack drops
	ByProfile           int // files that --profile drops
	ByPattern           int // files that --drop drops
}

func findLosses(old *receipt.Receipt, rs *rules.Rules, filter *rules.Filter) (l losses) {
	for name := range old.FromRoot(rs) {
		switch verdict := filter.Judge(name); {
		case verdict.Keep:
		case verdict.Target != "" && !filter.Selects(verdict.Target):
			l.Targets = append(l.Targets, verdict.Target)
		case verdict.Reason == rules.ReasonComponent:
			l.Components = append(l.Components, verdict.Component)
		case verdict.Reason == rules.ReasonKpack:
			l.Packs++
		case verdict.Reason == rules.ReasonProfile:
			l.ByProfile++
		case verdict.Reason == rules.ReasonDrop:
			l.ByPattern++
		}
	}
	l.Targets, l.Components = rules.SortTargets(l.Targets), text.SortedSet(l.Components)
	return l
}

// describe names all losses in one phrase. It is "" if there are none.
func (l losses) describe() string {
	var parts []string
	if len(l.Components) > 0 {
		parts = append(parts, "the components "+strings.Join(l.Components, ", "))
	}
	if len(l.Targets) > 0 {
		parts = append(parts, "the files of "+strings.Join(l.Targets, ", "))
	}
	if l.Packs > 0 {
		parts = append(parts, text.Count(l.Packs, ".kpack file"))
	}
	if l.ByProfile > 0 {
		parts = append(parts, text.Count(l.ByProfile, "file")+" by --profile")
	}
	if l.ByPattern > 0 {
		parts = append(parts, text.Count(l.ByPattern, "file")+" by --drop")
	}
	return strings.Join(parts, "; ")
}

// warnOfReplacing tells the user how the old install's options differ from those of a request that inherits
// none, and so may remove files that the user wanted to keep.
func warnOfReplacing(dir string, old *receipt.Receipt, p Plan) {
	job, policy := p.Job, p.Job.Filter.Policy()
	if receipt.StoredAlike(old.Options, newRecipe(p.Request, job, nil).Options) {
		return
	}
	job.Note(fmt.Sprintf("until now, this install was of %s for %s, made with %s", cmp.Or(old.Version, old.Source),
		strings.Join(old.Options.Targets, ", "), strings.Join(flagsFor(old.Options), " ")))

	willLose := func(format string, args ...any) { job.Warn(dir + " will lose " + fmt.Sprintf(format, args...)) }
	l := findLosses(old, job.Rules, job.Filter)
	if len(l.Targets) > 0 {
		willLose("the files of %s; to keep them, name them with -t", strings.Join(l.Targets, ", "))
	}
	if len(l.Components) > 0 {
		willLose("the components %s; to keep them, name them with --only", strings.Join(l.Components, ", "))
	}
	if l.Packs > 0 {
		willLose("%s, since this run has --kpack %s; the install was made with --kpack %s",
			text.Count(l.Packs, ".kpack file"), policy.Kpack, old.Options.Kpack)
	}
	if l.ByProfile > 0 {
		willLose("%s, since this run has --profile %s", text.Count(l.ByProfile, "file"), policy.Profile)
	}
}
