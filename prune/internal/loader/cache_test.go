package loader

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// ldconfig writes a cache in which z comes before a, against the order of the alphabet.
func TestTheCacheIsReadAsLdconfigReadsIt(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc", "/sbin/ldconfig")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []string{"new", "compat"} {
		listing := oracle.Run(t, nil, "sh", "-ec", `cd "$0"; rm -rf ./*; mkdir a z
			lib() { gcc -shared -xc /dev/null -o $1 -Wl,-soname,${1#*/}; }
			lib a/liba.so.1; lib a/libboth.so.1; lib z/libboth.so.1
			printf '/z\n/a\n' >conf; /sbin/ldconfig -r . -X -i -c $1 -f /conf -C /cache 2>/dev/null || exit 0
			/sbin/ldconfig -p -C cache`, dir, format)
		if len(listing) == 0 {
			oracle.Lacks(t, "an ldconfig that can write a cache")
		}
		data, err := os.ReadFile(filepath.Join(dir, "cache"))
		if err != nil {
			t.Fatal(err)
		}
		cache, want := parseCache(data), map[string][]string{}
		for _, line := range regexp.MustCompile(`\t(\S+) \(.*\) => (.*)`).FindAllStringSubmatch(string(listing), -1) {
			want[line[1]] = append(want[line[1]], line[2])
		}
		if len(want) != 2 || !maps.EqualFunc(cache, want, slices.Equal) {
			t.Errorf("%s: got %q, want %q", format, cache, want)
		}
	}
}

func TestAHostLooksInTheCacheAndNotBesideWhatItLists(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	oracle.Run(t, nil, "sh", "-ec", `cd "$0"; for name in listed later; do gcc -shared -xc /dev/null -o $name.so -Wl,-soname,$name.so; done
		echo 'int main() {}' | gcc -xc - -xnone -Wl,--no-as-needed listed.so later.so -o app`, dir)
	host := New(tree.OnDemand(), Environment{Root: "/", HasSystem: true, Cache: parseCache(cacheOf("listed.so", dir+"/listed.so"))})
	app := host.Tree.RealPath(dir + "/app")
	got, want := host.Load(app).Needs[app][:2], []Need{{"listed.so", dir[1:] + "/listed.so"}, {"later.so", ""}}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// cacheOf returns a cache with one library.
func cacheOf(name, file string) []byte {
	const strings = 48 + 24
	data := make([]byte, strings)
	copy(data, "glibc-ld.so.cache1.1\x01")
	data[48+4], data[48+8] = strings, byte(strings+len(name)+1)
	return slices.Concat(data, []byte(name+"\x00"+file+"\x00"))
}

func FuzzCache(f *testing.F) {
	f.Add(cacheOf("libc.so.6", "/lib/libc.so.6"))
	f.Fuzz(func(t *testing.T, data []byte) {
		cache := parseCache(data)
		for name, files := range cache {
			if !bytes.Contains(data, []byte(name)) || !bytes.Contains(data, []byte(files[0])) {
				t.Errorf("%q at %q is not in the data", name, files)
			}
		}
	})
}
