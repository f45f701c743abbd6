package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/prune"
)

// randomProgram returns a script that builds t/app with up to four libraries, and may then damage one.
func randomProgram(r *rapid.T) (script, victimPath string) {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(r, "") }
	linking := func() string {
		good := `-rpath,'$ORIGIN:$ORIGIN/sub:$ORIGIN/..'`
		return " -Wl," + pick("--enable-new-dtags,", "--disable-new-dtags,") + pick(good, good, good, good, `-rpath,'${ORIGIN}/sub'`, `-rpath,'$ORIGIN'`, "-O1")
	}
	script = "echo 'V1 { global: *; };' >V1; echo 'V2 { global: *; };' >V2\n"
	var paths, again []string
	for i := range rapid.IntRange(1, 4).Draw(r, "libraries") {
		// Each needs the one before, so that the program loads them all.
		path, needs, calls := fmt.Sprintf("%s/lib%d.so", pick("t", "t/sub"), i), "", ""
		for j, other := range paths {
			if j == i-1 || rapid.Bool().Draw(r, "needs") {
				needs, calls = needs+" "+other, calls+fmt.Sprintf("int f%d(); f%[1]d();", j)
			}
		}
		command := fmt.Sprintf("build %s 'int f%d() { %s }' -shared -fPIC -Wl,-z,now,-soname,lib%[2]d.so%[4]s%[5]s -Wl,--version-script=V1", path, i, calls, needs, linking())
		script, paths, again = script+command+"\n", append(paths, path), append(again, command)
	}
	last, victim := len(paths)-1, rapid.IntRange(0, len(paths)-1).Draw(r, "victim")
	script += fmt.Sprintf("build t/app 'int f%d(); int main() { f%[1]d(); return 0; }' -Wl,-z,now %s%s%s\n", last, paths[last], linking(),
		pick("", "", "", "", "", "", ",-z,nodefaultlib", ",-I/gone/ld-linux-x86-64.so.2"))
	script += "mkdir spare; cp $(find t -name '*.so') spare\n"
	damage := pick("", "", "", "rm @", "truncate -s 500 @", ": >@", "echo text >@", "cp t/app @", "objcopy --only-keep-debug @", "mv @ @.1; ln -s $(basename @).1 @",
		strings.Replace(again[victim], "=V1", "=V2", 1), strings.Replace(again[victim], "int f", "int other", 1))
	return script + strings.ReplaceAll(damage, "@", paths[victim]), paths[victim]
}

// What the loader starts must pass, and what it does not start must not. check answers for an
// empty environment, and doctor for the one that it runs in.
func TestCheckAndDoctorAgreeWithTheLoader(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc", "setpriv")
	asUser := ""
	if os.Getuid() == 0 { // rights matter only to another user than the files' owner
		asUser = asNobody
	}
	outcomes := map[string]int{}
	rapid.Check(t, func(r *rapid.T) {
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(r, "") }
		script, victim := randomProgram(r)
		dir := t.TempDir()
		expect(t, dir, helpers+"chmod 755 . ..\n"+script, 0)
		loaded, status := shell(t, dir, "env -i t/app")
		checked, verdict := shell(t, dir, "rocm-prune check t")
		if outcomes[fmt.Sprint("check ", status == 0)]++; (status == 0) != (verdict == 0) {
			r.Fatalf("%s\nthe loader: %d %s\ncheck: %d %s", script, status, loaded, verdict, checked)
		}

		change := pick("", "", "chmod -x t/app", "chmod u+s t/app", "setcap cap_net_raw+p t/app", "setcap cap_net_raw+i t/app", "chmod 600 "+victim, "chmod 600 spare/*",
			"mkdir -p t/glibc-hwcaps/x86-64-v2; cp spare/* t/glibc-hwcaps/x86-64-v2", "mkdir -p spare/glibc-hwcaps/x86-64-v2; echo >spare/glibc-hwcaps/x86-64-v2/lib0.so")
		user := "LD_LIBRARY_PATH='" + pick("", "spare", "spare", dir+"/t/sub:t", "/gone;$ORIGIN/../spare") + "' " + asUser
		shell(t, dir, change) // which fails if the victim is gone, or capabilities cannot be set
		// setpriv still has root's rights when it starts a program, so env comes between.
		loaded, status = shell(t, dir, user+"env t/app")
		said, _ := shell(t, dir, user+"rocm-prune doctor --json t/app 2>/dev/null")
		var d prune.Diagnosis
		must(t, json.Unmarshal([]byte(said), &d))
		isBroken := slices.ContainsFunc(d.Links, func(step prune.ChainLink) bool { return step.Name == "libraries" && step.State == prune.LinkBroken })
		if outcomes[fmt.Sprint("doctor ", status == 0)]++; (status == 0) == isBroken {
			r.Fatalf("%s\n%s\n%s\nthe loader: %d %s\ndoctor: %s", script, change, user, status, loaded, said)
		}
	})
	if len(outcomes) != 4 {
		t.Errorf("the programs that started, and those that did not: %v", outcomes)
	}
}
