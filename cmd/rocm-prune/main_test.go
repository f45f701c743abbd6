package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// TestMain builds the real binary and puts it on PATH. It also points all that
// could leave this machine at a closed port.
func TestMain(m *testing.M) {
	oracle.Seed(30)
	dir, err := os.MkdirTemp("", "rocm-prune-test")
	if err == nil {
		defer os.RemoveAll(dir)
		build := exec.Command("go", append(append([]string{"build", "-ldflags=-w"}, raceFlag()...), "-o", dir, ".")...)
		build.Stderr = os.Stderr
		err = errors.Join(build.Run(), os.Chmod(dir, 0o755))
	}
	for _, variable := range append(isolation(), "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"), "GOPROXY=off", "GORACE=halt_on_error=1 atexit_sleep_ms=0") {
		name, value, _ := strings.Cut(variable, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// raceFlag builds the binary for the race detector if the tests are.
func raceFlag() []string {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return []string{"-race"}
	}
	return nil
}

// fixture returns a directory that build has filled once for all tests, which must not change it.
func fixture(t *testing.T, name string, build func(dir string)) string {
	t.Helper()
	binary, err := exec.LookPath("rocm-prune")
	must(t, err)
	dir := filepath.Join(filepath.Dir(binary), "fixture-"+name)
	lock := flock.New(dir + ".lock")
	must(t, lock.Lock())
	defer lock.Close()
	if os.Mkdir(dir, 0o755) == nil {
		build(dir)
	}
	return dir
}

func isolation() []string {
	return []string{
		"HTTPS_PROXY=http://127.0.0.1:1", "NO_PROXY=", "no_proxy=", "ROCM_PRUNE_SYSFS=none", "ROCM_PRUNE_MIRROR=", "ROCM_PRUNE_INDEX=", "ROCM_PRUNE_TARGETS=",
		"GPU_TARGETS=", "AMDGPU_TARGETS=", "HSA_OVERRIDE_GFX_VERSION=", "WSL_DISTRO_NAME=", "ROCM_PATH=",
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shell runs a script in a directory, and returns all that it printed and its status.
func shell(t testing.TB, dir, script string, variables ...string) (string, int) {
	t.Helper()
	oracle.Need(t, "bash")
	command := exec.Command("bash", "-o", "pipefail", "-ec", script)
	command.Dir, command.Env = dir, append(os.Environ(), variables...)
	output, _ := command.CombinedOutput()
	return string(output), command.ProcessState.ExitCode()
}

// expect requires a status, and each of the words in the output.
func expect(t testing.TB, dir, script string, status int, words ...string) string {
	t.Helper()
	output, got := shell(t, dir, script)
	for _, word := range append(words, "") {
		if got != status || !strings.Contains(output, word) {
			t.Fatalf("%s\nwant status %d and %q, got %d and:\n%s", script, status, word, got, output)
		}
	}
	return output
}

// files returns the content of each regular file below dir, our own aside.
func files(t testing.TB, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".rocm-prune" {
			return fs.SkipDir
		} else if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(content)
		return err
	}))
	return found
}

// startMirror serves tarballs by family and version, with windows- before those for Windows. One without
// content is listed, but forbidden. It is also a package index of the wheels.
func startMirror(t testing.TB, tarballs map[string][]byte, wheels ...sample.Wheel) string {
	t.Helper()
	packageIndex := sample.PackageIndex(wheels...)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := packageIndex[r.URL.Path]; ok && r.URL.Path != "/" {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
			return
		}
		for name, content := range tarballs {
			if !strings.HasPrefix(name, "windows-") {
				name = "linux-" + name
			}
			switch name = "therock-dist-" + name + ".tar.gz"; {
			case r.URL.Path == "/":
				fmt.Fprintf(w, "<a href=%q>x</a>\n", name)
			case r.URL.Path == "/"+name && content != nil:
				w.Header().Set("ETag", `"1"`)
				http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
				return
			}
		}
		if r.URL.Path != "/" {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func packed(entries []sample.Entry) []byte { return sample.Gzip(sample.Tar(entries...)) }

func TestScripts(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the scripts expect Linux's tarballs, paths and shell")
	}
	multiarch := packed(sample.ROCm("gfx90a", "gfx1100", "gfx1103", "gfx1151"))
	mirror := startMirror(t, map[string][]byte{
		"multiarch-10.1.0": multiarch, "gfx1151-10.1.0": packed(sample.ROCm("gfx1151")), "gfx90a-10.1.0": nil,
		"multiarch-7.14.1": multiarch, "multiarch-7.15.0a20260728": multiarch, "multiarch-10.1.0a20250822": multiarch,
	})
	wheels := startMirror(t, nil, sample.Wheels("10.1.0", sample.ROCm("gfx90a", "gfx1151"))...)
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, isolation()...), "MIRROR="+mirror, "WHEELS="+wheels)
			odd := sample.Tar(sample.Kernel("gfx1151"), sample.File("a\x1b[2J\n::error::b", ""), sample.File("../\x1b[2J", ""))
			return errors.Join(os.WriteFile(filepath.Join(env.WorkDir, "rocm.tar.gz"), multiarch, 0o644),
				os.WriteFile(filepath.Join(env.WorkDir, "odd.tar"), odd, 0o644))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": scriptStatus,
		},
	})
}

// scriptStatus is the command "status N COMMAND...", which is exec with a required exit status.
func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); fmt.Sprint(err) != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}
