package rules

import (
	"regexp/syntax"
	"strings"
	"testing"
)

func TestOnlyTextThatEveryMatchHasIsRequired(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		`^(lib|bin)/rocblas/(gfx[0-9]+)(/.*)?$`: "/rocblas/ gfx", `(?i)lib/`: "", `one|two`: "", `a(bc)?d*`: "a", `\x{FFFD}`: "",
	} {
		parsed, err := syntax.Parse(expression, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(literalsOf(parsed), " "); got != want {
			t.Errorf("%s: got %q", expression, got)
		}
	}
}
