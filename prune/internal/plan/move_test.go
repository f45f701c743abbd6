package plan

import "testing"

func TestMove(t *testing.T) {
	for _, tt := range []struct {
		strip              int
		prefix, name, want string
	}{
		{1, "", "./lib/a", "lib/a"},
		{1, "", "./", ""},
		{2, "", "top//lib/a/", "a/"},
		{0, "opt/", "./lib/a", "opt/lib/a"},
		{0, `.\opt\rocm`, "./", "opt/rocm/"},
	} {
		move, err := NewMove(tt.strip, tt.prefix)
		if got, _ := move.Name(tt.name); err != nil || got != tt.want {
			t.Errorf("%+v: got %q, %v", tt, got, err)
		}
	}
}
