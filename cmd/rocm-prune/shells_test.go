package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/prune"
)

func TestAnyNameSurvivesItsShell(t *testing.T) {
	oracle.Need(t, "sh")
	dir := filepath.Join(t.TempDir(), "it's $(a) `b` \"c\" \\' *;\n#ü!")
	if err := os.MkdirAll(filepath.Join(dir, "lib"), 0o755); err != nil {
		t.Fatal(err)
	}
	warned := false
	variables, err := prune.Environment(dir, func(string) { warned = true })
	if err != nil || !warned {
		t.Fatalf("%v; the semicolon got a warning: %v", err, warned)
	}
	t.Setenv("LD_LIBRARY_PATH", "")
	t.Setenv("LIBRARY_PATH", "/a:/b")
	for _, name := range []string{"sh", "bash", "zsh", "fish"} {
		t.Run(name, func(t *testing.T) {
			spell, _ := parseShell(name)
			var script strings.Builder
			for _, v := range variables {
				script.WriteString(spell(v) + "\n")
			}
			got := oracle.Run(t, nil, name, "-c", script.String()+"printenv ROCM_PATH LD_LIBRARY_PATH LIBRARY_PATH")
			if want := dir + "\n" + dir + "/lib\n" + dir + "/lib:/a:/b\n"; string(got) != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		})
	}
}

func TestPowerShellAndGitHub(t *testing.T) {
	t.Setenv("LIST", "old")
	for got, want := range map[string]string{
		spellPowerShell(prune.Variable{Name: "A", Values: []string{"it's $x ’"}, IsList: false}): `$env:A = 'it''s $x ’’'`,
		spellGitHub(prune.Variable{Name: "LIST", Values: []string{"new"}, IsList: true}):         "LIST=new" + listSeparator + "old",
		spellGitHub(prune.Variable{Name: "A", Values: []string{"x\nEOF\nB=y"}, IsList: false}):   "A<<EOF_\nx\nEOF\nB=y\nEOF_",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
