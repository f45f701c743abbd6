package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// windowsROCm leaves windows.tar.gz, and a program for it in build-windows/bin.
const windowsROCm = `mkdir -p windows/bin build-windows/bin; cp -r tree/.kpack windows; cp -r tree/lib/rocblas windows/bin
	echo 'int go() { return 0; }' | x86_64-w64-mingw32-gcc -xc - -shared -o windows/bin/rocblas.dll
	echo 'int go(); int main() { return go(); }' | x86_64-w64-mingw32-gcc -xc - -xnone windows/bin/rocblas.dll -o build-windows/bin/app.exe
	tar -czf windows.tar.gz -C windows .`

// Each page's sh blocks run in order in one directory, on a machine with a Strix Halo,
// and so do the rocm-prune commands of a Dockerfile. A toml block is saved as
// my-rules.toml. Blocks of make commands are only tried with -n, since one of them is this test.
func TestCommandsInTheDocs(t *testing.T) {
	oracle.Need(t, "curl", "make", "x86_64-w64-mingw32-gcc")
	built := buildForTargets(t, strings.Fields("gfx90a gfx1030 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1153 gfx1201")...)
	expect(t, built, windowsROCm+`; gcc -shared -xc /dev/null -o tree/lib/libamdhip64.so.7; tar -czf rocm.tar.gz -C tree .`, 0)
	tarball, nightly := []byte(read(t, built, "rocm.tar.gz")), "multiarch-10.3.0a"+time.Now().Format("20060102")
	mirror := startMirror(t, map[string][]byte{
		"multiarch-10.1.0": tarball, "multiarch-7.14.1": tarball, nightly: tarball, "windows-" + nightly: []byte(read(t, built, "windows.tar.gz")),
	})
	pages, err := filepath.Glob(repository(t) + "/docs/*.md")
	must(t, err)
	ran := 0
	for _, page := range append(pages, repository(t)+"/README.md") {
		dir := t.TempDir()
		expect(t, dir, `node=sys/class/kfd/kfd/topology/nodes/1; mkdir -p $node build/bin; echo gfx_target_version 110501 >$node/properties
			cp `+built+`/build/app build/bin/; cp -r `+built+`/build-windows .`, 0)
		for _, block := range regexp.MustCompile("(?s)```(sh|toml|dockerfile)\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
			script, where := block[2], dir
			if block[1] == "toml" {
				must(t, os.WriteFile(filepath.Join(dir, "my-rules.toml"), []byte(script), 0o644))
				continue
			} else if block[1] == "dockerfile" {
				script = strings.ReplaceAll(strings.Join(regexp.MustCompile(`(?m)^RUN rocm-prune .*`).FindAllString(script, -1), "\n"), "RUN ", "")
				script += "\nrocm-prune check rocm-runtime; test ! -e rocm-runtime/include/ck_tile"
			} else if strings.HasPrefix(script, "make ") {
				script, where = regexp.MustCompile(`(?m)^make `).ReplaceAllString(script, "make -n "), repository(t)
			}
			output, status := shell(t, where, script, "HOME="+dir, "ROCM_PRUNE_SYSFS=sys", "ROCM_PRUNE_MIRROR="+mirror,
				"URL="+mirror+"/therock-dist-linux-multiarch-10.1.0.tar.gz")
			if ran++; status != 0 {
				t.Errorf("%s:\n%s\n%s", page, script, output)
			}
		}
	}
	if ran < len(pages) {
		t.Errorf("only %d blocks were found", ran)
	}
}

func TestEveryFlagIsInTheReference(t *testing.T) {
	reference := read(t, repository(t), "docs/commands.md") + read(t, repository(t), "docs/bundles.md")
	root := newRootCommand(newConsole(), nil)
	for _, command := range append(root.Commands(), root) {
		command.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && !regexp.MustCompile("--"+f.Name+"[ `]").MatchString(reference) {
				t.Errorf("%s --%s is not", command.Name(), f.Name)
			}
		})
	}
}

// The programs are built in a module of their own, and so can use only what is exported.
func TestGoProgramsInTheDocs(t *testing.T) {
	programs := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, repository(t), "docs/go.md"), -1)
	if len(programs) != 2 {
		t.Fatalf("found %d programs", len(programs))
	}
	for i, dropped := range []string{"gfx1030", "libmine.a"} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(programs[i][1]), 0o644))
		must(t, os.WriteFile(filepath.Join(dir, "in.tar.gz"), packed(append(sample.ROCm("gfx1030", "gfx1151"), sample.File("./lib/libmine.a", "x"))), 0o644))
		list := expect(t, dir, `ours=github.com/rocm-prune/rocm-prune; clone=`+repository(t)+`
			sed "s,^module .*,module example.com/mine," $clone/go.mod >go.mod; cp $clone/go.sum .
			go mod edit -require $ours@v0.0.0 -replace $ours=$clone
			go run . in.tar.gz out.tar.gz; tar -tf out.tar.gz`, 0, "gfx1151")
		if strings.Contains(list, dropped) {
			t.Errorf("program %d has kept %s", i, dropped)
		}
	}
}
