package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
)

func TestMain(m *testing.M) {
	oracle.Seed(3000)
	m.Run()
}

// plainMatch is the slow way: the library alone, on a path and each directory above it.
func plainMatch(pattern, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if doublestar.MatchUnvalidated(pattern, name) {
			return true
		}
	}
	return false
}

func TestGlobsAgreeWithDoublestar(t *testing.T) {
	components := []string{"a", "b", "ab", "*", "**", "a*", "*b", "a*a", "?", "[ab]", "[!a]*", "{a,b}", "{a/b,b}", "{a,{b,ab}}*", "[{,]"}
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(rapid.Map(rapid.SliceOfN(rapid.SampledFrom(components), 1, 4), func(parts []string) string {
			return strings.ReplaceAll(strings.Join(parts, "/"), "**/**", "**")
		}), 1, 4).Draw(t, "patterns")
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab", "aba", ","}), 1, 5).Draw(t, "name"), "/")
		g, err := newGlobs(patterns)
		if err != nil {
			t.Fatal(err)
		}
		for _, pattern := range patterns {
			// That a/** also takes a itself holds in doublestar only after some components.
			if want := plainMatch(strings.TrimSuffix(strings.TrimSuffix(pattern, "/**"), "/**"), name); slices.Contains(g.all(name), pattern) != want {
				t.Fatalf("%s on %s: doublestar says %v", pattern, name, want)
			}
		}
	})
}

func TestTheFirstBadPatternIsNamed(t *testing.T) {
	r := parse(t, nil)
	for range 20 {
		if _, err := r.NewFilter(Policy{Keep: []string{"[keep"}, Drop: []string{"[drop"}}); !strings.Contains(fmt.Sprint(err), "[keep") {
			t.Fatalf("got %v", err)
		}
	}
}

func FuzzGlobs(f *testing.F) {
	f.Add("**/{a,b[{]}/*.so", "x/b{/y.so")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		g, err := newGlobs([]string{pattern})
		if err == nil && g.first(name) != "" && g.first(name+"/below") == "" {
			t.Errorf("%q takes %q, but not what is below it", pattern, name)
		}
	})
}

func BenchmarkProfile(b *testing.B) {
	const name = "lib/llvm/lib/clang/22/lib/linux/libclang_rt.asan.so"
	patterns := parse(b, nil).Profiles["runtime"].Drop
	b.Run("shared tree", func(b *testing.B) {
		for g, _ := newGlobs(patterns); b.Loop(); {
			g.first(name)
		}
	})
	b.Run("doublestar alone", func(b *testing.B) {
		for b.Loop() {
			_ = slices.ContainsFunc(patterns, func(pattern string) bool { return plainMatch(pattern, name) })
		}
	})
}
