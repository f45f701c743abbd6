package setup

import (
	"context"
	"reflect"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/rules"
)

// GivenRules returns the rules of options that have the fields Rules and RulesFile. A
// nil or zero Rules counts as not given.
func GivenRules(ctx context.Context, parsed *rules.Rules, file string) (*rules.Rules, error) {
	if parsed == nil || reflect.ValueOf(*parsed).IsZero() {
		return LoadRules(ctx, file)
	}
	if file != "" {
		return nil, fault.Usage("both Rules and RulesFile are set").WithHint("give one of them")
	}
	return parsed, nil
}
