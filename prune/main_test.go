package prune_test

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

const demoTarball = "../testdata/therock-dist-linux-multiarch-10.1.0.tar.gz"

func TestMain(m *testing.M) {
	oracle.Seed(50)
	goleak.VerifyTestMain(m)
}

// failer is what the helpers need of a test or a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// withoutFlush spares a test the wait for the disk.
func withoutFlush(opts prune.Options) prune.Options {
	return prune.WithHooks(opts, stage.Hooks{SkipsFlush: true})
}

// run prunes for gfx1151 unless told otherwise, and returns what was streamed.
func run(input []byte, opts prune.Options) ([]byte, prune.Report, error) {
	var out bytes.Buffer
	if opts.Input, opts.Output = bytes.NewReader(input), &out; opts.Targets == nil {
		opts.Targets = []string{"gfx1151"}
	}
	report, err := prune.Run(context.Background(), withoutFlush(opts))
	return out.Bytes(), report, err
}

func mustRun(t failer, input []byte, opts prune.Options) ([]byte, prune.Report) {
	t.Helper()
	out, report, err := run(input, opts)
	check(t, err)
	return out, report
}

// wantError requires an error whose cause or remedy has the words.
func wantError(t failer, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error()+"; "+prune.Hint(err), words) {
		t.Fatalf("got the error %v (%s), want one with %q", err, prune.Hint(err), words)
	}
}

// hasWarning reports whether a warning has the words, or for none, that there is none.
func hasWarning(report prune.Report, words string) bool {
	if words == "" {
		return len(report.Warnings) == 0
	}
	return strings.Contains(strings.Join(report.Warnings, "\n"), words)
}

// withKernel packs entries after one that makes gfx1151 present.
func withKernel(entries ...sample.Entry) []byte {
	return sample.Tar(append([]sample.Entry{sample.Kernel("gfx1151")}, entries...)...)
}

func save(t *testing.T, content []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "input")
	check(t, os.WriteFile(name, content, 0o644))
	return name
}

func load(t failer, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	check(t, err)
	return content
}

// listing has a line for each entry of a tar but the first: NAME=CONTENT,
// NAME->SYMLINK or NAME=>HARDLINK.
func listing(t failer, archive []byte) string {
	t.Helper()
	var lines []string
	for r := tar.NewReader(bytes.NewReader(archive)); ; {
		h, err := r.Next()
		if err == io.EOF {
			return strings.Join(lines[1:], " ")
		}
		check(t, err)
		content, err := io.ReadAll(r)
		check(t, err)
		lines = append(lines, h.Name+map[byte]string{tar.TypeReg: "=", tar.TypeSymlink: "->", tar.TypeLink: "=>"}[h.Typeflag]+h.Linkname+string(content))
	}
}

// snapshot describes all in a directory but our receipt.
func snapshot(t failer, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	check(t, filepath.WalkDir(dir, func(disk string, entry fs.DirEntry, err error) error {
		name := filepath.ToSlash(strings.TrimPrefix(disk, dir+string(filepath.Separator)))
		if err != nil || disk == dir || name == ".rocm-prune" || name == ".rocm-prune/receipt.json" || strings.HasPrefix(name, ".rocm-prune/indexes") {
			return err
		}
		switch link, _ := os.Readlink(disk); {
		case link != "":
			found[name] = "->" + filepath.ToSlash(link)
		case entry.IsDir():
			found[name] = "/"
		default:
			found[name] = "=" + string(load(t, disk))
		}
		return nil
	}))
	return found
}

// asTree is the snapshot that entries must give.
func asTree(entries []sample.Entry) map[string]string {
	want := map[string]string{}
	for _, e := range entries {
		switch name := path.Clean(e.Name); {
		case name == ".":
		case e.Symlink != "":
			want[name] = "->" + e.Symlink
		case strings.HasSuffix(e.Name, "/"):
			want[name] = "/"
		default:
			want[name] = "=" + string(e.Data)
		}
	}
	return want
}

func sameTree(t failer, got, want map[string]string) {
	t.Helper()
	var differences []string
	for _, side := range []map[string]string{got, want} {
		for name := range side {
			if got[name] != want[name] {
				differences = append(differences, fmt.Sprintf("%s is %.60q, want %.60q", name, got[name], want[name]))
			}
		}
	}
	if slices.Sort(differences); len(differences) > 0 {
		t.Fatalf("%s", strings.Join(slices.Compact(differences), "\n"))
	}
}
