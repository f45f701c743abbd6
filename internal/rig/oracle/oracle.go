// Package oracle runs the outside programs that tests take as the truth, such as
// GNU tar. Start with [Run], or with [Need] to skip a test if a program is missing.
package oracle

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	_ "pgregory.net/rapid" // registers the -rapid flags
)

// Seed makes property tests repeatable. A TestMain calls it before m.Run, and
// -rapid.seed still overrides it. With -short, rapid does a fifth of the checks.
func Seed(checks int) {
	for name, value := range map[string]any{"rapid.seed": 1151, "rapid.checks": checks, "rapid.nofailfile": true} {
		if err := flag.Set(name, fmt.Sprint(value)); err != nil {
			panic(err)
		}
	}
}

// Sweep yields the cases of an exhaustive test with their indexes: all of them, or with -short every
// fifth. The race detector needs a test's code to run, but gains little from each further case.
func Sweep[Case any](cases []Case) iter.Seq2[int, Case] {
	return func(yield func(int, Case) bool) {
		for i, c := range cases {
			if (i%5 == 0 || !testing.Short()) && !yield(i, c) {
				return
			}
		}
	}
}

// Need skips the test if a program is missing. In CI on Linux it fails instead. A
// test that also checks other things gives each program a subtest of its own.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skipf("needs Linux's %s", programs[0])
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Lacks(t, program)
		}
	}
}

// Lacks ends a test that cannot run here, as without root. It skips the test, but in CI it fails it,
// since a test that never runs guards nothing.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("needs %s", what)
}

// Try runs a program on an input, and returns its output.
func Try(input []byte, program string, args ...string) ([]byte, error) {
	command := exec.Command(program, args...)
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", program, err, &stderr)
	}
	return output, err
}

// Run is Try for a program that must be there and succeed.
func Run(t testing.TB, input []byte, program string, args ...string) []byte {
	t.Helper()
	Need(t, program)
	output, err := Try(input, program, args...)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// TarReaders returns the commands of the three common readers, each of which
// reads an archive from stdin to its end. GNU tar must be told a compression.
func TarReaders(gnuFlags ...string) [][]string {
	return [][]string{
		append([]string{"tar", "-xOf", "-"}, gnuFlags...),
		{"bsdtar", "-xOf", "-"},
		{python(), "-S", "-c", "import sys, tarfile\nt = tarfile.open(fileobj=sys.stdin.buffer, mode='r|*')\n" +
			"for m in t:\n    if m.isfile(): sys.stdout.buffer.write(t.extractfile(m).read())"},
	}
}

// python returns the path of the real interpreter. python3 on PATH may be a version manager's script,
// which takes four times as long to start.
var python = sync.OnceValue(func() string {
	path, _ := Try(nil, "python3", "-S", "-c", "import sys; print(sys.executable, end='')") // Need reports a missing Python
	return cmp.Or(string(path), "python3")
})

// AllRefuse requires each of the TarReaders to fail on a stream, in a subtest.
func AllRefuse(t *testing.T, name string, stream []byte, gnuFlags ...string) {
	t.Helper()
	for _, reader := range TarReaders(gnuFlags...) {
		t.Run(name+"/"+filepath.Base(reader[0]), func(t *testing.T) {
			Need(t, reader[0])
			if _, err := Try(stream, reader[0], reader[1:]...); err == nil {
				t.Error("it accepts the stream")
			}
		})
	}
}
