package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/prune"
)

// treeNamed makes a directory with some others in it.
func treeNamed(t *testing.T, name string, dirs ...string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), name)
	for _, dir := range dirs {
		must(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	return root
}

// withLists starts a test with no earlier env, and with only CMAKE_PREFIX_PATH set among the lists that it reads.
func withLists(t *testing.T) {
	for name, value := range map[string]string{activeInstall: "", "LD_LIBRARY_PATH": "", "PKG_CONFIG_PATH": "",
		"CMAKE_PREFIX_PATH": "/a:/b"} {
		t.Setenv(name, value)
	}
}

func TestAnyNameSurvivesItsShellAndASecondEnv(t *testing.T) {
	oracle.Need(t, "sh")
	withLists(t)
	t.Setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
	t.Setenv("POWERSHELL_UPDATECHECK", "Off")
	const odd = "it's $(a) `b` \"c\" \\' *&\n#ü! [x]’"
	for shell, use := range map[string]string{
		"sh": `eval "$(rocm-prune env "$DIR")"`, "bash": `eval "$(rocm-prune env "$DIR")"`, "zsh": `eval "$(rocm-prune env "$DIR" --shell zsh)"`,
		"fish": `rocm-prune env $DIR --shell fish | source`,
		"pwsh": `rocm-prune env $env:DIR --shell powershell | Out-String | Invoke-Expression`,
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil && shell == "pwsh" {
				t.Skip("needs PowerShell")
			}
			first, second := treeNamed(t, odd, "lib", "include", "lib/pkgconfig", "share/pkgconfig"), treeNamed(t, odd,
				"lib")
			t.Setenv("FIRST", first)
			t.Setenv("SECOND", second)
			useFirst, useSecond := strings.ReplaceAll(use, "DIR", "FIRST")+"\n", strings.ReplaceAll(use, "DIR", "SECOND")+"\n"
			const show = "printenv ROCM_PATH LD_LIBRARY_PATH CMAKE_PREFIX_PATH PKG_CONFIG_PATH " +
				"HIP_INCLUDE_PATH; printenv FIRST\n"
			removeFirst := "rm -r '" + filepath.Dir(first) + "'\n"
			got := oracle.Run(t, nil, shell, "-c", useFirst+useFirst+show+useSecond+show+useFirst+removeFirst+useSecond+"printenv LD_LIBRARY_PATH")
			want := strings.NewReplacer("1", first, "2", second).Replace(
				"1\n1/lib\n1:/a:/b\n1/lib/pkgconfig:1/share/pkgconfig\n1/include\n1\n" + "2\n2/lib\n2:/a:/b\n1\n" +
					"2/lib\n")
			if string(got) != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestEnvTakesOutOnlyWhatItPutIn(t *testing.T) {
	withLists(t)
	expect(t, treeNamed(t, "t", "usr/lib", "other/lib"), `export ROCM_PATH=$PWD/usr LD_LIBRARY_PATH=/a:$PWD/usr/lib:$PWD/usr/mine
		mkdir usr/mine; before=$LD_LIBRARY_PATH
		eval "$(rocm-prune env other)"; test $LD_LIBRARY_PATH = $PWD/other/lib:$before
		eval "$(rocm-prune env usr)"; eval $(rocm-prune env other); test $LD_LIBRARY_PATH = $PWD/other/lib:$before
		rocm-prune env usr --shell github | grep -x LD_LIBRARY_PATH=$PWD/usr/lib:$before`, 0)
}

func TestEnvTakesROCmPath(t *testing.T) {
	dir := treeNamed(t, "t", "rocm/lib")
	expect(t, dir, "ROCM_PATH=rocm rocm-prune env", 0, "/rocm/lib")
	expect(t, dir, "rocm-prune env", 2, "env needs DIR, or ROCM_PATH")
	expect(t, dir, "ROCM_PATH=rocm rocm-prune env ''", 2, "env needs DIR\n")
	expect(t, dir, "ROCM_PATH=rocm rocm-prune check", 3, "no program, library or kernel")
	expect(t, dir, "ROCM_PATH=rocm rocm-prune status", 2, "rocm is not an install")
	expect(t, dir, "ROCM_PATH=rocm rocm-prune remove", 2, "remove needs DIR\n")
	expect(t, dir, "ROCM_PATH=rocm rocm-prune upgrade", 2, "upgrade needs DIR\n")
}

func TestFormsForOtherPrograms(t *testing.T) {
	oracle.Need(t, "sh")
	withLists(t)
	for _, tt := range []struct{ form, name, want string }{ // @ is the directory above, and no want is a refusal
		{"docker", `a "$b\`, `ENV LD_LIBRARY_PATH="@/a \"\$b\\/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"` + "\n"},
		{"docker", "a\nRUN b", ""},
		{"dotenv", "a", "\nCMAKE_PREFIX_PATH=@/a:/a:/b\n"},
		{"dotenv", "a", "\nLD_LIBRARY_PATH=@/a/lib\n"},
		{"dotenv", `a $b #"`, `ROCM_PATH='@/a $b #"'` + "\n"},
		{"dotenv", "it's", ""}, {"dotenv", "${a}", ""}, {"dotenv", `a\\b`, ""}, {"dotenv", `a\`, ""}, {"dotenv", "a\nB=c", ""},
		{"cmd", "a%b%&c", `set "ROCM_PATH=@/a%%b%%&c"` + "\r\n"},
		{"cmd", "a", `if defined LD_LIBRARY_PATH set "LD_LIBRARY_PATH=@/a/lib;%LD_LIBRARY_PATH%"` + "\r\n"},
		{"cmd", `a"`, ""}, {"cmd", "a!", ""}, {"cmd", "ü", ""}, {"cmd", "a\nb", ""},
		{"json", "a\xff", ""},
		{"ldconfig", "a b", "@/a b/lib\n"},
		{"ldconfig", "a#b", ""}, {"ldconfig", "a=b", ""}, {"ldconfig", "a\nb", ""}, {"ldconfig", "a:b", ""},
	} {
		dir := treeNamed(t, tt.name, "lib")
		command := exec.Command("rocm-prune", "env", dir, "--shell", tt.form)
		got, err := command.Output()
		if tt.want == "" && (command.ProcessState.ExitCode() != exitUsage || len(got) > 0) {
			t.Errorf("%s does not refuse %q: %s", tt.form, tt.name, got)
		}
		want := strings.ReplaceAll(tt.want, "@", filepath.Dir(dir))
		if want != "" && (err != nil || !strings.Contains(string(got), want)) {
			t.Errorf("%s lacks %q: %v\n%s", tt.form, want, err, got)
		}
	}

	dir := treeNamed(t, "a\"\n\\", "lib")
	var values map[string]string
	must(t, json.Unmarshal(oracle.Run(t, nil, "rocm-prune", "env", dir, "--shell", "JSON"), &values))
	if values["CMAKE_PREFIX_PATH"] != dir+":/a:/b" || values["HIP_LIB_PATH"] != dir+"/lib" {
		t.Errorf("got %q", values)
	}
}

func TestPowerShellAndGitHub(t *testing.T) {
	t.Setenv("LIST", "old")
	for got, want := range map[string]string{
		powerShellWord("it's $x"): `'it''s $x'`,
		powerShellWord("a’😀"):     `('a' + [char]0x2019 + '' + [char]0xd83d + '' + [char]0xde00 + '')`,
		spellGitHub(prune.Variable{Name: "LIST", Values: []string{"new"}, IsList: true}): "LIST=new" + listSeparator + "old",
		spellGitHub(prune.Variable{Name: "A", Values: []string{"x\nEOF\nB=y"}}):          "A<<EOF_\nx\nEOF\nB=y\nEOF_",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestGitBashGetsItsOwnFormOfPath(t *testing.T) {
	path := envChange{Variable: prune.Variable{Name: "PATH", Values: []string{`C:\my rocm\bin`}, IsList: true}, stale: []string{`D:\old\bin`}}
	if got, separator := path.forSh("windows"); separator != ":" || got.Values[0] != "/c/my rocm/bin" || got.stale[0] != "/d/old/bin" {
		t.Errorf("got %+v, joined by %q", got, separator)
	}
	other := envChange{Variable: prune.Variable{Name: "ROCM_PATH", Values: []string{`C:\rocm`}}}
	if got, separator := other.forSh("windows"); separator != ";" || got.Values[0] != `C:\rocm` {
		t.Errorf("a variable that Windows programs read as it is has become %+v", got)
	}
}

func TestTheActionListsTargetsForCMake(t *testing.T) {
	for _, tt := range []struct{ asked, input, want string }{
		{"gfx1100 gfx1101", "gfx90a gfx1100", "gfx1100"},
		{"gfx1250-strict", "gfx1250 gfx1250-strict", "gfx1250-strict"},
		{"gfx1250", "gfx1250 gfx1250-strict", "gfx1250"},
		{"gfx1250 gfx1251", "gfx1250-strict", "gfx1250-strict"},
		{"gfx1100 gfx1151", "", "gfx1100;gfx1151"},
	} {
		if got := installedTargets(&prune.Report{Targets: strings.Fields(tt.asked), InputTargets: strings.Fields(tt.input)}); got != tt.want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}
