package listing

import (
	"fmt"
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

func (q *Query) checkAge(r *Release, isCurrent bool) error {
	if r.Date().IsZero() {
		if q.MaxAge > 0 {
			return fault.Unfit("--max-age cannot be checked: the listing has no date for %s", r.Version).
				WithHint("leave out --max-age, or use a mirror that lists dates")
		}
		return nil
	}
	age := time.Since(r.Date())
	old := text.Count(int(age/day), "day")
	if age < 2*day {
		old = text.Count(int(age/time.Hour), "hour")
	}
	switch {
	case q.MaxAge > 0 && age > q.MaxAge:
		return fault.Unfit("%s is %s old, which is more than --max-age allows", r.Version, old).
			WithHint("check the release and the mirror, whose listing may have frozen, or raise --max-age")
	case isCurrent && q.Spec.channel == nightlyChannel && q.Spec.exact == nil && age.Truncate(day) > staleAfter:
		q.Warn(fmt.Sprintf("STALE: the newest nightly, %s, is %s old; the listing may have frozen (--max-age makes this an error)", r.Version, old))
	}
	return nil
}
