package main

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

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

// An actionStep is one of action.yml, or of a workflow.
type actionStep struct {
	ID, If, Run, Uses string
	Env, With         map[string]string
}

var expression = regexp.MustCompile(`\$\{\{ (\S+) \}\}`)

// runAction runs the steps of action.yml as a runner would, with dir as its temporary
// directory, and GitHub's cache beside that. It returns what the step that failed has printed, or "".
func runAction(t *testing.T, dir string, inputs map[string]string, variables ...string) (failure string) {
	t.Helper()
	var action struct{ Runs struct{ Steps []actionStep } }
	must(t, yaml.Unmarshal([]byte(read(t, repository(t), "action.yml")), &action))
	variables = append(variables, "RUNNER_TEMP="+dir, "GITHUB_ACTION_PATH="+repository(t))
	for _, file := range []string{"ENV", "PATH", "OUTPUT", "STEP_SUMMARY"} {
		must(t, os.WriteFile(filepath.Join(dir, file), nil, 0o644))
		variables = append(variables, "GITHUB_"+file+"="+filepath.Join(dir, file))
	}
	valueOf := func(name string) string {
		if input, ok := strings.CutPrefix(name, "inputs."); ok {
			return inputs[input]
		}
		if _, output, ok := strings.Cut(name, ".outputs."); ok {
			_, rest, _ := strings.Cut("\n"+read(t, dir, "OUTPUT"), "\n"+output+"=")
			return strings.Split(rest, "\n")[0]
		}
		return map[string]string{"runner.temp": dir}[name]
	}
	expand := func(s string) string {
		return expression.ReplaceAllStringFunc(s, func(found string) string { return valueOf(strings.Fields(found)[1]) })
	}
	for _, step := range action.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("an expression is pasted into the script %s", step.Run)
		}
		if step.If != "" && valueOf(strings.TrimSuffix(step.If, " != ''")) == "" {
			continue
		}
		script, own := step.Run, slices.Clone(variables)
		if step.Uses != "" {
			script, step.Env = cacheActions[strings.Split(step.Uses, "@")[0]], map[string]string{"SHELF": step.With["path"], "KEY": step.With["key"], "OTHER": step.With["restore-keys"]}
		}
		for name, value := range step.Env {
			own = append(own, name+"="+expand(value))
		}
		if output, status := shell(t, dir, script, own...); status != 0 {
			return "failed: " + output
		}
	}
	return ""
}

// cacheActions stand in for GitHub's. An entry cannot be saved twice.
var cacheActions = map[string]string{
	"actions/cache/restore": `for key in $KEY $OTHER; do if [ -d ../cache/$key ]; then cp -rT ../cache/$key "$SHELF"; break; fi; done`,
	"actions/cache/save":    `test ! -e ../cache/$KEY; mkdir -p ../cache/$KEY; cp -r "$SHELF"/. ../cache/$KEY`,
}

// documentedWorkflows returns the whole workflows of the docs, by their names.
func documentedWorkflows(t *testing.T) map[string]string {
	workflows := map[string]string{}
	for _, found := range regexp.MustCompile("(?s)```yaml\n(name: (\\w+).*?)```").FindAllStringSubmatch(read(t, repository(t), "docs/release-jobs.md"), -1) {
		workflows[found[2]] = found[1]
	}
	return workflows
}

func documentedSteps(t *testing.T, workflow, job string) []actionStep {
	var parsed struct {
		Jobs map[string]struct{ Steps []actionStep }
	}
	must(t, yaml.Unmarshal([]byte(documentedWorkflows(t)[workflow]), &parsed))
	return parsed.Jobs[job].Steps
}

func nightlyMirror(t *testing.T) (mirror, version string) {
	version = "10.3.0a" + time.Now().Format("20060102")
	return startMirror(t, map[string][]byte{
		"multiarch-" + version: packed(sample.ROCm("gfx1100", "gfx1151")), "gfx1151-" + version: packed(sample.ROCm("gfx1151")),
	}), version
}

func TestTheDocumentedMatrixReadsTheTarballOnce(t *testing.T) {
	t.Parallel()
	mirror, version := nightlyMirror(t)
	root := t.TempDir()
	runJob := func(job, name string, values *strings.Replacer) string {
		dir := filepath.Join(root, name)
		must(t, os.Mkdir(dir, 0o755))
		steps := documentedSteps(t, "matrix", job)
		inputs := steps[slices.IndexFunc(steps, func(s actionStep) bool { return strings.HasPrefix(s.Uses, "rocm-prune/") })].With
		for input, value := range inputs {
			inputs[input] = values.Replace(value)
		}
		inputs["args"] += " --report report.json"
		if failure := runAction(t, dir, inputs, "ROCM_PRUNE_MIRROR="+mirror); failure != "" {
			t.Fatal(failure)
		}
		return dir
	}
	expect(t, runJob("index", "first", strings.NewReplacer()), "cat OUTPUT; test ! -e rocm; ls ../cache/*", 0, "version="+version+"\n", "multiarch-"+version)
	leg := runJob("build", "leg", strings.NewReplacer("${{ needs.index.outputs.version }}", version, "${{ matrix.target }}", "gfx1151"))
	expect(t, leg, "cat report.json; ls rocm/lib/rocblas/library", 0, `"indexed": true`, "multiarch-", "gfx1151")
	for words, inputs := range map[string]map[string]string{
		"it takes true or false":    {"cache": "maybe"},
		"does not go with an index": {"cache": "True", "index": "x"},
		"does not go with wheels":   {"cache": "true", "wheels": "true"},
	} {
		if failure := runAction(t, leg, inputs); !strings.Contains(failure, words) {
			t.Errorf("%v: %s", inputs, failure)
		}
	}
}

func TestTheDocumentedShelfServesOtherRuns(t *testing.T) {
	t.Parallel()
	mirror, version := nightlyMirror(t)
	dir := t.TempDir()
	for _, step := range documentedSteps(t, "shelf", "stock") {
		if strings.Contains(step.Run, "rocm-prune") {
			expect(t, dir, "export ROCM_PRUNE_MIRROR="+mirror+"\n"+step.Run, 0)
		}
	}
	pages := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(dir, "shelf"))))
	defer pages.Close()
	expect(t, dir, "ROCM_PRUNE_INDEX="+pages.URL+"/ rocm-prune "+version+" --mirror "+mirror+" -t gfx1151 -C rocm", 0, "an index of this tarball lets", "by the index")
	expect(t, dir, "tar -c rocm/lib | ROCM_PRUNE_INDEX=x.index rocm-prune -q -n -t gfx1151 2>said >/dev/null; test ! -s said", 0)
}

func TestAction(t *testing.T) {
	t.Parallel()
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
	expect(t, dir, "echo rocm/.kpack/*1151*", 0, "rocm/.kpack/blas_lib_gfx1151.kpack\n")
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

	index := startMirror(t, nil, sample.Wheels("10.2.0", sample.ROCm("gfx1100", "gfx1151"))...)
	succeeds(map[string]string{"wheels": "true", "mirror": index, "targets": "RX 7900 XTX", "path": "wheels"})
	holds("OUTPUT", "version=10.2.0\n", "targets=gfx1100\n", "rocm_sdk_core-10.2.0")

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
	t.Parallel()
	dir := t.TempDir()
	expect(t, dir, `mkdir -p old cache/go/1.99.0/x64/bin; ln -s "$(go env GOROOT)/bin/go" cache/go/1.99.0/x64/bin/go
		printf '#!/bin/sh\nexit 1\n' >old/go; chmod +x old/go`, 0)
	failure := runAction(t, dir, map[string]string{"source": "None\n"}, "PATH="+dir+"/old:"+os.Getenv("PATH"),
		"RUNNER_TOOL_CACHE="+dir+"/cache",
		"GOFLAGS=-mod=vendor -race", "GO111MODULE=off")
	if failure != "" {
		t.Fatal(failure)
	}
	expect(t, dir, `test ! -e rocm; test ! -s ENV; "$(cat PATH)/rocm-prune" bundle --help`, 0, "--layout")
}

func TestWorkflowsAreValid(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "actionlint")
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, ".github"), os.DirFS(filepath.Join(repository(t), ".github"))))
	contents := map[string]string{"action.yml": read(t, repository(t), "action.yml")}
	for name, workflow := range documentedWorkflows(t) {
		contents[".github/workflows/documented-"+name+".yml"] = workflow
		// As a local action, its inputs and outputs are checked too.
		contents[".github/workflows/local-"+name+".yml"] = regexp.MustCompile(`rocm-prune/rocm-prune@\S+`).ReplaceAllString(workflow, "./")
	}
	for name, content := range contents {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	expect(t, dir, "mkdir .git; actionlint; ls .github/workflows", 0, "local-release", "local-matrix", "local-shelf")
}
