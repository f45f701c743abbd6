package loader

import (
	"path"
	"regexp"
	"slices"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

func TestTheSystemDirectoriesAreThoseThatTheLoaderNames(t *testing.T) {
	const interpreter = "/lib64/ld-linux-x86-64.so.2"
	var want []string
	help := string(oracle.Run(t, nil, interpreter, "--help"))
	for _, line := range regexp.MustCompile(`(\S+) \(system search path\)`).FindAllStringSubmatch(help, -1) {
		want = append(want, line[1])
	}
	l := New(tree.OnDemand(), ThisMachine())
	if l.UseInterpreter(interpreter); !slices.Equal(l.SystemDirs, want) {
		t.Errorf("got %q, want %q", l.SystemDirs, want)
	}
}

func FuzzBuiltInDirs(f *testing.F) {
	f.Add([]byte("/var/lib/\x00\x00/lib64/\x00/usr/lib64/\x00/etc/\x00"))
	f.Fuzz(func(t *testing.T, interpreter []byte) {
		for _, dir := range findBuiltInDirs(interpreter) {
			if !path.IsAbs(dir) {
				t.Errorf("%q is not absolute", dir)
			}
		}
	})
}
