package loader

import (
	"fmt"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// The command's tests compare many more trees with the real loader.
func TestWhereALibraryIsFound(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc")
	const start = `cd "$0"; mkdir x y
		so() { gcc -shared -xc /dev/null -xnone -Wl,--no-as-needed -o "$@"; }
		so y/libb.so -Wl,-soname,libb.so; so x/liba.so y/libb.so -Wl,-soname,liba.so
		`
	const both = `-rpath,'$ORIGIN/x:$ORIGIN/y'`
	for script, want := range map[string]string{
		"so top x/liba.so -Wl,--disable-new-dtags," + both:                                                   "y/libb.so",
		"so top x/liba.so -Wl,--enable-new-dtags," + both:                                                    "",
		"so top x/liba.so y/libb.so -Wl,--enable-new-dtags," + both:                                          "y/libb.so",
		"so top x/liba.so -Wl,--disable-new-dtags," + both + "; echo >x/libb.so":                             "",
		"so y/libd.so; so top x/liba.so -Ly -ld -Wl,--enable-new-dtags," + both + "; mv y/libb.so y/libd.so": "y/libd.so", // by its soname
	} {
		dir := t.TempDir()
		oracle.Run(t, nil, "bash", "-ec", start+script, dir)
		files, err := tree.Read(dir)
		if err != nil {
			t.Fatal(err)
		}
		p := New(files, Environment{}).Load("top")
		if needs := p.Needs["x/liba.so"]; len(needs) == 0 || needs[0] != (Need{"libb.so", want}) {
			t.Errorf("%s: got %v", script, needs)
		}
	}
}

func TestLibraryNames(t *testing.T) {
	t.Parallel()
	names := LibraryNames([]string{"SSL; libcrypto.so.3\r\n", "amdhip64.dll"})
	if got := fmt.Sprint(names); got != "[amdhip64 crypto ssl]" {
		t.Errorf("got %s", got)
	}
	for file, want := range map[string]bool{"lib/libssl.so.3": true, "AMDHIP64_7.DLL": true, "libssl3.so": false, "amdhip64x.dll": false} {
		if IsOneOf(file, names) != want {
			t.Errorf("%s: want %v", file, want)
		}
	}
}
