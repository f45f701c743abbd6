package setup

import (
	"context"
	"reflect"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/rules"
)

// GivenRules returns the rules for a pair of Rules and RulesFile options, of
// which at most one may be set. A nil or zero parsed counts as not set.
func GivenRules(ctx context.Context, parsed *rules.Rules, file string) (*rules.Rules, error) {
	if parsed == nil || reflect.ValueOf(*parsed).IsZero() {
		return LoadRules(ctx, file)
	}
	if file != "" {
		return nil, fault.Usage("both Rules and RulesFile are set").WithHint("give one of them")
	}
	return parsed, nil
}
