package listing

import (
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/rules"
)

func TestWhichGPUIsNotWorthTheLargeTarball(t *testing.T) {
	r, err := rules.Parse(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ why, named, detected, tarballs, want string }{
		{"an integrated one without a tarball", "", "gfx90c gfx1201", "multiarch gfx120X-all", "gfx90c"},
		{"an unbuilt one has no say", "", "gfx803 gfx90c gfx1201", "multiarch gfx120X", "gfx90c"},
		{"it has a tarball", "", "gfx90c gfx1201", "gfx90c gfx120X-all", ""},
		{"it was named", "gfx90c", "gfx90c gfx1201", "gfx120X-all", ""},
		{"it is the only one", "", "gfx90c", "gfx120X-all", ""},
		{"it is a card", "", "gfx900 gfx1201", "gfx120X-all", ""},
		{"the others need multiarch anyway", "", "gfx90c gfx1100 gfx1201", "gfx110X-all gfx120X-all", ""},
	} {
		s, err := r.Select([]string{tt.named, "native"}, rules.SelectOptions{Native: func() ([]string, error) { return strings.Fields(tt.detected), nil }})
		if got := strings.Join(dispensable(r, s, strings.Fields(tt.tarballs)), " "); err != nil || got != tt.want {
			t.Errorf("%s: got %q, %v", tt.why, got, err)
		}
	}
}
