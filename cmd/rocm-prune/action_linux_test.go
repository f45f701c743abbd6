package main

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func repository(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs("../..")
	must(t, err)
	return root
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

// runAction runs the steps of action.yml as a runner would, with dir as its
// temporary directory. It returns what the step that failed has printed, or "".
func runAction(t *testing.T, dir string, inputs map[string]string, variables ...string) (failure string) {
	t.Helper()
	var action struct {
		Runs struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, repository(t), "action.yml")), &action))
	variables = append(variables, "RUNNER_TEMP="+dir, "GITHUB_ACTION_PATH="+repository(t))
	for _, file := range []string{"ENV", "PATH", "OUTPUT", "STEP_SUMMARY"} {
		must(t, os.WriteFile(filepath.Join(dir, file), nil, 0o644))
		variables = append(variables, "GITHUB_"+file+"="+filepath.Join(dir, file))
	}
	for _, step := range action.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("an expression is pasted into the script %s", step.Run)
		}
		for name, value := range step.Env {
			variables = append(variables, name+"="+inputs[strings.TrimSuffix(strings.TrimPrefix(value, "${{ inputs."), " }}")])
		}
		if output, status := shell(t, dir, step.Run, variables...); status != 0 {
			return "failed: " + output
		}
	}
	return ""
}

func TestAction(t *testing.T) {
	dir := t.TempDir()
	tarball := packed(append(sample.ROCm("gfx1100", "gfx1151"), sample.Entry{Name: "./<b>[x](y)", Symlink: "nothing"}))
	mirror := startMirror(t, map[string][]byte{"multiarch-10.1.0": tarball, "multiarch-7.14.1": tarball})
	holds := func(file string, words ...string) {
		t.Helper()
		for _, word := range words {
			if content := read(t, dir, file); !strings.Contains(content, word) {
				t.Errorf("%s lacks %q:\n%s", file, word, content)
			}
		}
	}

	succeeds := func(inputs map[string]string, variables ...string) {
		t.Helper()
		if failure := runAction(t, dir, inputs, variables...); failure != "" {
			t.Fatal(failure)
		}
	}

	succeeds(nil, "ROCM_PRUNE_MIRROR="+mirror, "GPU_TARGETS=gfx1100;gfx1151")
	holds("OUTPUT", "version=10.1.0\n", "targets=gfx1100;gfx1151\n", "url="+mirror+"/therock-dist-linux-multiarch-10.1.0.tar.gz\n", "path="+dir+"/rocm\n")
	holds("ENV", "ROCM_PATH="+dir+"/rocm\n", "HIP_PLATFORM=amd\n")
	holds("PATH", dir+"/rocm-prune-bin\n", dir+"/rocm/bin\n")
	holds("STEP_SUMMARY", "### ROCm 10.1.0", "gfx1100, gfx1151", "| Kept | ", "&#60;b&#62;&#91;x&#93;")

	const odd = `a b $(touch pasted) "c'`
	succeeds(map[string]string{
		"source": "stable@7.14\n", "targets": "gfx1151\n", "path": odd, "kpack": "blas", "profile": "runtime", "index": "cache/rocm.index",
	}, "ROCM_PRUNE_MIRROR="+mirror)
	holds("OUTPUT", "version=7.14.1\n", "path="+dir+"/"+odd+"\n")
	holds("cache/rocm.index", "rocm-prune index")
	expect(t, dir, "test ! -e pasted; cd a\\ b*; test ! -e include; echo .kpack/*", 0, ".kpack/blas_lib_gfx1151.kpack\n")

	digest := fmt.Sprintf("%x", sha256.Sum256(tarball))
	inputs := map[string]string{
		"mirror": mirror, "targets": "gfx115X", "only": "hip", "path": "third", "sha256": digest + "\n",
		"args": "--keep 'lib/rocblas/**'\r\n  --report \"$HOME `id`.json\"\n",
	}
	succeeds(inputs)
	holds("OUTPUT", "sha256="+digest+"\n", "targets=gfx1151\n")
	expect(t, dir, "test ! -e third/lib/hipblaslt; ls third/lib/rocblas/library *.json", 0, "gfx1151", "$HOME `id`.json")
	for _, tt := range [][3]string{
		{"sha256", strings.Repeat("0", 64), digest}, {"max-age", "soon", `the input max-age is "soon"`}, {"args", "--keep a;b", "outside quotes"},
		{"args", "--keep a b", "belongs to no flag"}, {"targets", "gfx942", "--allow-missing\nrocm-prune: hint: in a workflow, -t is the input targets"},
	} {
		changed := maps.Clone(inputs)
		changed[tt[0]] = tt[1]
		if failure := runAction(t, dir, changed); !strings.Contains(failure, tt[2]) {
			t.Errorf("%q: %s", tt, failure)
		}
	}
}

func TestActionWithNoSourceAndAnOldGo(t *testing.T) {
	dir := t.TempDir()
	expect(t, dir, `mkdir -p old cache/go/1.99.0/x64/bin; ln -s "$(go env GOROOT)/bin/go" cache/go/1.99.0/x64/bin/go
		printf '#!/bin/sh\nexit 1\n' >old/go; chmod +x old/go`, 0)
	failure := runAction(t, dir, map[string]string{"source": "None\n"}, "PATH="+dir+"/old:"+os.Getenv("PATH"), "RUNNER_TOOL_CACHE="+dir+"/cache")
	if failure != "" {
		t.Fatal(failure)
	}
	expect(t, dir, `test ! -e rocm; test ! -s ENV; "$(cat PATH)/rocm-prune" bundle --help`, 0, "--layout")
}

func TestWorkflowsAreValid(t *testing.T) {
	oracle.Need(t, "actionlint")
	documented := regexp.MustCompile("(?s)```yaml\n(name: .*?)```").FindStringSubmatch(read(t, repository(t), "docs/release-jobs.md"))[1]
	// As a local action, its inputs and outputs are checked too.
	local := regexp.MustCompile(`rocm-prune/rocm-prune@\S+`).ReplaceAllString(documented, "./")
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, ".github"), os.DirFS(filepath.Join(repository(t), ".github"))))
	for name, content := range map[string]string{
		".github/workflows/documented.yml": documented, ".github/workflows/local.yml": local, "action.yml": read(t, repository(t), "action.yml"),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	expect(t, dir, "mkdir .git; actionlint", 0)
}
