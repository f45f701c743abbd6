package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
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
// and so does the rocm-prune command of a Dockerfile, on a tree of its own. A toml block is saved as
// my-rules.toml. Blocks of make commands are only tried with -n, since one of them is this test.
func TestCommandsInTheDocs(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "curl", "make", "x86_64-w64-mingw32-gcc")
	built := buildForTargets(t, strings.Fields("gfx90a gfx1030 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1153 gfx1201")...)
	expect(t, built, windowsROCm+`; gcc -shared -xc /dev/null -o tree/lib/libamdhip64.so.7; tar -czf rocm.tar.gz -C tree .`, 0)
	tarball, nightly := []byte(read(t, built, "rocm.tar.gz")), "multiarch-10.3.0a"+time.Now().Format("20060102")
	mirror := startMirror(t, map[string][]byte{
		"multiarch-10.1.0": tarball, "multiarch-7.14.1": tarball, nightly: tarball, "windows-" + nightly: []byte(read(t, built, "windows.tar.gz")),
	}, sample.Wheels("10.1.0", entriesOf(t, tarball))...)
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
				command := regexp.MustCompile(`(?m)^RUN (rocm-prune) /opt/rocm( .*)`).FindStringSubmatch(script)
				script = `mkdir image; curl -fsS "$URL" | tar -xz -C image; ` + command[1] + " ./image" + command[2] +
					"\nrocm-prune check image; test ! -e image/include/ck_tile"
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

// entriesOf returns the entries of a tarball, each with the target in its name as its owner.
func entriesOf(t *testing.T, tarball []byte) (entries []sample.Entry) {
	t.Helper()
	plain, err := gzip.NewReader(bytes.NewReader(tarball))
	must(t, err)
	target := regexp.MustCompile(`gfx(90a|1\d\d\d)`)
	for r := tar.NewReader(plain); ; {
		h, err := r.Next()
		if err == io.EOF {
			return entries
		}
		must(t, err)
		e := sample.Entry{Name: h.Name, Symlink: h.Linkname, Mode: h.Mode, Owner: target.FindString(h.Name)}
		e.Data, err = io.ReadAll(r)
		must(t, err)
		entries = append(entries, e)
	}
}

func TestEveryFlagIsInTheReference(t *testing.T) {
	t.Parallel()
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

// buildProgramOfTheDocs builds one in a module of its own, where it can use only what is exported.
func buildProgramOfTheDocs(t *testing.T, heading string) (dir string) {
	t.Helper()
	_, section, _ := strings.Cut(read(t, repository(t), "docs/go.md"), "## "+heading+"\n")
	dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(section)[1]), 0o644))
	expect(t, dir, `ours=github.com/rocm-prune/rocm-prune; clone=`+repository(t)+`
		sed "s,^module .*,module example.com/mine," $clone/go.mod >go.mod; cp $clone/go.sum .
		go mod edit -require $ours@v0.0.0 -replace $ours=$clone; go build -buildvcs=false -ldflags=-w`, 0)
	return dir
}

func TestGoFiltersInTheDocs(t *testing.T) {
	t.Parallel()
	for heading, dropped := range map[string]string{"Prune ROCm": "gfx1030", "Filter any tarball": "libmine.a"} {
		dir := buildProgramOfTheDocs(t, heading)
		must(t, os.WriteFile(filepath.Join(dir, "in.tar.gz"), packed(append(sample.ROCm("gfx1030", "gfx1151"), sample.File("./lib/libmine.a", "x"))), 0o644))
		if list := expect(t, dir, "./mine in.tar.gz out.tar.gz; tar -tf out.tar.gz", 0, "gfx1151"); strings.Contains(list, dropped) {
			t.Errorf("%s has kept %s", heading, dropped)
		}
	}
}

func TestTheInstallerInTheDocs(t *testing.T) {
	t.Parallel()
	entries, noise := sample.ROCm("gfx1151"), rand.NewChaCha8([32]byte{})
	for i := range 24 {
		content := make([]byte, 1<<20)
		_, _ = noise.Read(content)
		entries = append(entries, sample.File(fmt.Sprintf("./share/noise%d", i), string(content)))
	}
	tarball := packed(entries)
	var isMended atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		switch {
		case isMended.Load():
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(tarball))
		case r.Header.Get("Range") == "" || r.Header.Get("Range") == "bytes=0-":
			w.Header().Set("Accept-Ranges", "bytes")
			w.Header().Set("Content-Length", fmt.Sprint(len(tarball)))
			_, _ = w.Write(tarball[:20<<20])
			<-r.Context().Done()
		default:
			<-r.Context().Done()
		}
	}))
	defer server.Close()

	dir := buildProgramOfTheDocs(t, "An installer")
	install := "ROCM_PRUNE_SYSFS=sys ./mine " + server.URL + "/rocm.tar.gz "
	expect(t, dir, install+"rocm", 1, "has no AMD GPU")
	expect(t, dir, `node=sys/class/kfd/kfd/topology/nodes/1; mkdir -p $node; echo gfx_target_version 110501 >$node/properties; `+install+"sys", 1, "another folder")
	expect(t, dir, "set -m; "+install+`rocm &
		for _ in $(seq 600); do [ -z "$(find . -name noise12)" ] || break; sleep 0.1; done; kill -INT $!; wait $!`, 1, " bytes\n", "run me again")
	isMended.Store(true)
	if output := expect(t, dir, install+"rocm; ls rocm/share", 0, "installed;", "noise23"); strings.Contains(output, "; 0 bytes") {
		t.Errorf("it has started again:\n%s", output)
	}
}
