package gpu

import (
	"context"
	"errors"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/rules"
)

// ErrNone is the kind of error when this machine's GPUs are asked for, and it has none.
var ErrNone = errors.New("no AMD GPU was found")

// Select returns the targets that some lists name, where "native" stands for this machine's GPUs. It returns nil
// if they name nothing.
func Select(
	ctx context.Context, rs *rules.Rules, lists []string, allowUnknown bool, warn func(string),
) (*rules.Selection, error) {
	if len(text.SplitList(lists)) == 0 {
		return nil, nil
	}
	native := func() ([]string, error) {
		targets, err := Require(ctx, warn)
		if err != nil {
			return nil, fault.New(ErrNone, "%w", err)
		}
		return targets, nil
	}
	return rs.Select(lists, rules.SelectOptions{AllowUnknown: allowUnknown, Native: native})
}
