package listing

import (
	"fmt"
	"slices"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

const (
	day = 24 * time.Hour

	// staleAfter is the age of the newest nightly beyond which the listing has
	// probably stopped being updated.
	staleAfter = 7 * day
)

// coversNewestNightly reports whether the spec matches the newest nightly among
// versions, which is sorted, newest first.
func (q *Query) coversNewestNightly(versions []version) bool {
	i := slices.IndexFunc(versions, func(v version) bool { return v.Channel() == nightlyChannel })
	return i >= 0 && q.Spec.matches(versions[i])
}

// checkAge applies MaxAge to the chosen version, and warns of a listing that
// seems frozen. isCurrent is the result of coversNewestNightly.
func (q *Query) checkAge(v version, date time.Time, isCurrent bool) error {
	if date.IsZero() {
		if q.MaxAge > 0 {
			return fault.Unfit("--max-age cannot be checked: the listing has no date for %s", v).
				WithHint("leave out --max-age, or use a mirror that lists dates")
		}
		return nil
	}
	age := time.Since(date)
	old := text.Count(int(age/day), "day")
	if age < 2*day {
		old = text.Count(int(age/time.Hour), "hour")
	}
	switch {
	case q.MaxAge > 0 && age > q.MaxAge:
		return fault.Unfit("%s is %s old, which is more than --max-age allows", v, old).
			WithHint("check the release and the mirror, whose listing may have frozen, or raise --max-age")
	case isCurrent && q.Spec.channel == nightlyChannel && q.Spec.exact == nil && age.Truncate(day) > staleAfter:
		q.Warn(fmt.Sprintf("STALE: the newest nightly, %s, is %s old; the listing may have frozen "+
			"(--max-age makes this an error)", v, old))
	}
	return nil
}
