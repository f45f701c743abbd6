package object

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// made returns what a script writes to the file out.
func made(t testing.TB, script string, programs ...string) []byte {
	t.Helper()
	oracle.Need(t, programs...)
	dir := t.TempDir()
	oracle.Run(t, nil, "bash", "-ec", `cd "$0"; `+script, dir)
	content, err := os.ReadFile(filepath.Join(dir, "out"))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// compressed wraps a plain bundle as clang does.
func compressed(version uint16, plain []byte) []byte {
	const methodZlib = 0
	packed := sample.Zlib(plain)
	if version == 2 {
		return join([]byte(compressedMagic), version, uint16(methodZlib), uint32(24+len(packed)), uint32(len(plain)), uint64(0), packed)
	}
	return join([]byte(compressedMagic), version, uint16(methodZlib), uint64(32+len(packed)), uint64(len(plain)), uint64(0), packed)
}

func TestBundlesOfClang(t *testing.T) {
	t.Parallel()
	bundle := func(flags string, targets ...string) []byte {
		script := "head -c 300000 /dev/urandom >code; clang-offload-bundler-19 -type=o -output=out -targets=host-x86_64-unknown-linux-gnu -input=/dev/null " + flags
		for _, target := range targets {
			script += " -input=code -targets=" + target
		}
		return made(t, script, "clang-offload-bundler-19")
	}
	const hip = "hipv4-amdgcn-amd-amdhsa--"
	plain := bundle("-bundle-align=4096", hip+"gfx90a:xnack-", hip+"gfx90a:xnack+", hip+"gfx11-generic")
	packed := bundle("-compress", hip+"gfx1151", "hip-spirv64-amd-amdhsa--amdgcnspirv")
	if !bytes.HasPrefix(packed, []byte(compressedMagic)) {
		t.Fatal("the bundler did not compress")
	}
	fatbin := bytes.Join([][]byte{plain, packed, compressed(3, plain), compressed(2, plain)}, make([]byte, 4000))
	both := []string{"gfx90a", "gfx11-generic"}
	counter := &countingReader{data: fatbin}
	got, err := parseGPUCode(io.NewSectionReader(counter, 0, int64(len(fatbin))))
	if want := (GPUCode{both, {"gfx1151", AnyGPU}, both, both}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if counter.read > len(fatbin)/8 {
		t.Errorf("%d of %d bytes were read, although the tables would do", counter.read, len(fatbin))
	}
	for _, whole := range [][]byte{plain, packed} {
		if _, err := parseGPUCode(section(whole[:len(whole)-1])); !strings.Contains(fmt.Sprint(err), "cut short") {
			t.Errorf("a cut bundle gives %v", err)
		}
	}
}

type countingReader struct {
	data []byte
	read int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := bytes.NewReader(r.data).ReadAt(p, offset)
	r.read += n
	return n, err
}

func TestOddGPUCode(t *testing.T) {
	t.Parallel()
	if code, err := parseGPUCode(section(make([]byte, 3<<20))); code != nil || err != nil {
		t.Errorf("a zeroed section gives %v, %v", code, err)
	}
	if _, err := parseGPUCode(section(compressed(9, sample.OffloadBundle("gfx1151")))); !errors.Is(err, ErrUnknownGPUCode) {
		t.Errorf("a newer version gives %v", err)
	}
	if _, err := parseGPUCode(section(sample.OffloadBundle(slices.Repeat([]string{"gfx1"}, maxEntries+1)...))); !strings.Contains(fmt.Sprint(err), "limit") {
		t.Errorf("too many entries give %v", err)
	}
}

func FuzzGPUCode(f *testing.F) {
	plain := sample.OffloadBundle("gfx1151", "gfx90a:xnack-")
	f.Add(plain)
	f.Add(append(compressed(2, plain), compressed(3, plain)...))
	f.Fuzz(func(t *testing.T, fatbin []byte) {
		code, _ := parseGPUCode(section(fatbin))
		for _, target := range slices.Concat(code...) {
			if target != AnyGPU && !strings.HasPrefix(target, "gfx") || strings.Contains(target, ":") {
				t.Errorf("%q is no target", target)
			}
		}
	})
}

func FuzzPackPaths(f *testing.F) {
	reference := sample.PackReference("../.kpack/blas_lib_@GFXARCH@.kpack")
	if paths, err := parsePackPaths(reference, 0); len(paths) != 1 {
		f.Errorf("got %v, %v", paths, err)
	}
	f.Add(reference)
	f.Fuzz(func(t *testing.T, reference []byte) {
		paths, _ := parsePackPaths(reference, 100)
		for _, p := range paths {
			if !bytes.HasPrefix(reference[p.Offset-100:], []byte(p.Path)) {
				t.Errorf("%q is not at %d", p.Path, p.Offset)
			}
		}
	})
}

func TestMentions(t *testing.T) {
	t.Parallel()
	exists := func(name string) bool {
		return slices.Contains([]string{"liba.so", "liba.so.1", "b.dll"}, path.Base(name))
	}
	for data, want := range map[string]string{
		"x\x00liba.so\x00": "liba.so", "%s/liba.so.1\x00": "%s/liba.so.1", "\x01Zliba.so\x00": "liba.so", "liba.so.2\x00liba.so is missing\x00": "",
		strings.Repeat("\x00", scanStep-3) + "liba.so\x00": "liba.so",
		"ofliba.so.1next": "liba.so.1", "/rustc/ liba.so.128 bits": "liba.so.1", "liba.so: Go buildinf:": "liba.so", "\x00/opt/liba.so\x00": "/opt/liba.so",
		"dir\\B.DLL\x00": "b.dll", "B\x00.\x00d\x00l\x00l\x00\x00\x00": "b.dll",
	} {
		scan := newNameScan(strings.HasSuffix(want, ".dll"), exists)
		err := scan.read(section([]byte(data)))
		if got := scan.result(); strings.Join(got, " ") != want || err != nil {
			t.Errorf("%.30q: got %v, %v", data, got, err)
		}
	}
}

func FuzzMentions(f *testing.F) {
	f.Add([]byte("a/liba.so.1\x00B.DLL\x00"), true)
	f.Fuzz(func(t *testing.T, data []byte, windows bool) {
		scan := newNameScan(windows, func(string) bool { return true })
		if err := scan.read(section(data)); err != nil {
			t.Fatal(err)
		}
		for _, name := range scan.result() {
			if strings.ContainsAny(name, "\\\x00") || !windows && !bytes.Contains(data, []byte(name)) {
				t.Errorf("%q is no name in the data", name)
			}
		}
	})
}

func FuzzSymbols(f *testing.F) {
	const code = `echo 'int puts(const char *); int f(void) { return puts(""); }' >a.c; `
	for want, file := range map[Symbol][]byte{
		{"libc.so.6", "puts", "GLIBC_2.2.5"}: made(f, code+`echo 'V { global: f; };' >map; gcc -shared -fPIC -s a.c -o out -Wl,--version-script=map,-z,noseparate-code`, "gcc"),
		{"msvcrt.dll", "puts", ""}:           made(f, code+"x86_64-w64-mingw32-gcc -shared -s -nostartfiles a.c -o a.dll 2>&1; mv a.dll out", "x86_64-w64-mingw32-gcc"),
	} {
		o, err := parseBytes(file)
		if err != nil {
			f.Fatal(err)
		}
		s, err := o.parseSymbols(section(file))
		version := map[bool]string{false: "V"}[o.Windows]
		if err != nil || !slices.Contains(s.Imports, want) || !s.Offers(Symbol{Name: "f", Version: version}) || s.Offers(Symbol{Name: "g", Version: version}) {
			f.Errorf("got %+v, %v", s, err)
		}
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		o, err := parseBytes(file)
		if err != nil {
			return
		}
		s, _ := o.parseSymbols(section(file))
		for _, symbol := range s.Imports {
			if !bytes.Contains(file, []byte(symbol.Name)) {
				t.Errorf("%q is not in the file", symbol.Name)
			}
		}
	})
}
