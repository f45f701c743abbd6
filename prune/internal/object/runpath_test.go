package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

func TestMain(m *testing.M) {
	oracle.Seed(25)
	m.Run()
}

// A failer is a testing.T or a rapid.T.
type failer interface{ Fatalf(string, ...any) }

// run requires a script to succeed in dir, and returns all that it printed.
func run(t failer, dir, script string) string {
	output, err := oracle.Try(nil, "bash", "-ec", `cd "$0"; exec 2>&1; `+script, dir)
	if err != nil {
		t.Fatalf("%s\n%v\n%s", script, err, output)
	}
	return string(output)
}

// setPath rewrites a file with another run path, and reports whether it has grown.
func setPath(t failer, file, path string) (hasGrown bool) {
	must := func(err error) {
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
	}
	node, err := tree.Stat(file, func() (fs.FileInfo, error) { return os.Stat(file) })
	must(err)
	o, err := Read(node)
	must(err)
	changed, err := o.WithOwnPath(strings.Split(path, ":"), elf.DT_RUNPATH)
	must(err)
	content, err := readWith(changed, func(content *io.SectionReader) ([]byte, error) { return io.ReadAll(content) })
	must(err)
	must(os.Remove(file))
	// Another process writes the file. If this one did, a parallel test's child could inherit the
	// descriptor for a moment, and Linux refuses to run a file that is open for writing.
	_, err = oracle.Try(content, "sh", "-ec", `cat >"$0"; chmod 755 "$0"`, file)
	must(err)
	if problem := whatOldSystemsMind(content); problem != "" {
		t.Fatalf("%s: %s", file, problem)
	}
	return changed.Size > node.Size
}

// whatOldSystemsMind returns what this machine may forgive in a file, and others do not.
func whatOldSystemsMind(content []byte) string {
	f, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return err.Error()
	}
	loads := slices.DeleteFunc(slices.Clone(f.Progs), func(p *elf.Prog) bool { return p.Type != elf.PT_LOAD })
	for i, p := range loads {
		if (p.Vaddr-p.Off)%p.Align != 0 || i > 0 && p.Vaddr < loads[i-1].Vaddr+loads[i-1].Memsz {
			return fmt.Sprintf("segment %d is out of order, or not aligned", i)
		}
	}
	headersAt := binary.LittleEndian.Uint64(content[32:])
	for _, p := range f.Progs {
		if p.Type == elf.PT_PHDR && (p.Vaddr != loads[0].Vaddr-loads[0].Off+headersAt || p.Filesz != uint64(len(f.Progs))*progSize) {
			return "Linux before 5.18 would not find the program headers"
		}
		isWritable := func(load *elf.Prog) bool { return load.Flags&elf.PF_W != 0 && p.Vaddr-load.Vaddr < load.Memsz }
		if p.Type == elf.PT_DYNAMIC && !slices.ContainsFunc(loads, isWritable) {
			return "glibc before 2.35 could not write to the dynamic section"
		}
	}
	return ""
}

// The program calls libmid, which calls libend. Each lies in a directory of its own.
const chain = `mkdir mid end
	echo 'int last(void) { return 7; }' | gcc -shared -fPIC -xc - -o end/libend.so -Wl,-soname,libend.so
	cat >mid.c <<-END
	long time(long *); int last(void); static char zeros[%d]; __thread int own = 1;
	int mid(int i) { zeros[i]++; return last() + own + (time(0) < 0); }
	END
	cat >app.c <<-END
	long time(long *); int mid(int), printf(const char *, ...); static char zeros[%[1]d];
	int main(int n) { zeros[n]++; printf("sum %%d\n", mid(n) + zeros[1] + zeros[sizeof zeros - 1] + (time(0) < 0)); return 0; }
	END
`

const dropSectionTable = `head -c 8 /dev/zero | dd of=$f bs=1 seek=40 conv=notrunc status=none
	head -c 4 /dev/zero | dd of=$f bs=1 seek=60 conv=notrunc status=none`

func TestAnyRunPathCanBeSet(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc", "ld.gold", "ld.lld", "mold", "patchelf", "readelf", "strip", "llvm-strip", "file")
	rapid.Check(t, func(r *rapid.T) {
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(r, "") }
		link := func() string {
			return " -w -fuse-ld=" + pick("bfd", "gold", "lld", "mold") + " -Wl," + pick("--enable-new-dtags", "--disable-new-dtags") +
				pick("", "", ",-rpath,/x", ",-rpath,/jobs/of/today/runtime", ",-rpath,/"+strings.Repeat("long/", 30)) +
				pick("", ",--build-id=none", ",-z,now", ",-z,max-page-size=0x10000", ",--hash-style=both")
		}
		dir := t.TempDir()
		run(r, dir, fmt.Sprintf(chain, rapid.SampledFrom([]int{8, 3 << 20}).Draw(r, "zeros"))+
			"gcc -shared -fPIC mid.c end/libend.so -o mid/libmid.so -Wl,-soname,libmid.so"+link()+
			"\ngcc app.c mid/libmid.so -o app -Wl,-rpath-link,end "+pick("-pie", "-no-pie")+link())
		before := pick("true", "true", "strip $f", "patchelf --set-rpath /by/patchelf $f", "patchelf --remove-rpath $f", dropSectionTable)
		if run(r, dir, "for f in app mid/libmid.so; do "+before+" || echo failed; done; LD_LIBRARY_PATH=mid:end ./app || true") != "sum 9\n" {
			r.Skip("patchelf has crashed, or has broken the file")
		}
		strip := pick("strip", "strip", "llvm-strip")
		if strings.HasPrefix(before, "patchelf") && run(r, dir, "mkdir s; cp app mid/* s; "+strip+" s/* || true; LD_LIBRARY_PATH=s:end s/app || true") != "sum 9\n" {
			strip = "true" // which breaks patchelf's file without us too
		}

		const buildIDs = "for f in app mid/libmid.so; do file $f | grep -o 'BuildID[^,]*' || true; done"
		idsBefore, filler := run(r, dir, buildIDs), ""
		for range rapid.IntRange(1, 2).Draw(r, "times") {
			filler += pick("", ":$ORIGIN/"+strings.Repeat("far/", 1200))
			setPath(r, filepath.Join(dir, "app"), "$ORIGIN/mid"+filler)
			setPath(r, filepath.Join(dir, "mid/libmid.so"), "$ORIGIN/../end"+filler)
		}
		if ids := run(r, dir, buildIDs); ids != idsBefore {
			r.Fatalf("the build IDs were %q, and are %q", idsBefore, ids)
		}
		script := fmt.Sprintf(`works() { test "$(env -i ./app)" = "sum 9"; readelf -d app | grep -F '[$ORIGIN/mid%s]' >/dev/null; }; works`, filler)
		if before != dropSectionTable {
			script += fmt.Sprintf(`
				test "$(patchelf --print-rpath mid/libmid.so)" = '$ORIGIN/../end%s'; readelf -aW app mid/libmid.so >/dev/null
				gcc -w app.c mid/libmid.so -o linked -Wl,-rpath-link,end
				%s app mid/libmid.so; works`, filler, strip)
		}
		if complaints := run(r, dir, script); complaints != "" && !strings.HasPrefix(before, "patchelf --set") {
			r.Fatalf("%s", complaints)
		}
	})
}

func TestAFileWithANewSegmentSurvivesPatchelf(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc", "patchelf", "strip", "make", "pigz")
	for _, build := range []string{
		"cp $(command -v make) app", "cp $(command -v pigz) app",
		"echo 'int main() {}' | gcc -xc - -o app", "echo 'int main() {}' | gcc -xc - -o app -Wl,--build-id=none",
	} {
		dir := t.TempDir()
		run(t, dir, build)
		setPath(t, filepath.Join(dir, "app"), "$ORIGIN")
		run(t, dir, "patchelf --set-rpath /a/longer/path/than/before app; ./app --version; strip app; ./app --version")
	}
}

func TestASegmentOfOurOwnIsReplaced(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc", "strip")
	dir := t.TempDir()
	run(t, dir, "echo 'int f;' | gcc -shared -xc - -o liba.so; echo 'extern int f; int main() { return f; }' | gcc -xc - -L. -la -o app")
	for _, path := range []string{"/x", "/longer", "/longer/still", "/and/longer/still", "/and/longer/still/yet", "/and/much/longer/still/yet"} {
		setPath(t, filepath.Join(dir, "liba.so"), path)
	}
	if complaints := run(t, dir, "strip liba.so; LD_LIBRARY_PATH=. ./app"); complaints != "" {
		t.Error(complaints)
	}
}

func TestDataBehindTheHeadersStaysWhereItIs(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc", "strip")
	dir := t.TempDir()
	run(t, dir, `echo 'SECTIONS { .first : { *(.first) } } INSERT AFTER .interp' >script
		echo 'const char text[] __attribute__((section(".first"))) = "intact"; int main() { puts(text); }' | gcc -w -xc - -o app -Wl,-T,script`)
	setPath(t, filepath.Join(dir, "app"), "$ORIGIN")
	if output := run(t, dir, "./app; readelf -lW app | grep -c 'note.gnu.build-id'; strip app; ./app"); output != "intact\n2\nintact\n" {
		t.Error(output)
	}
}

func TestTheBuildIDKeepsItsProgramHeader(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc", "readelf")
	dir := t.TempDir()
	// The data behind the headers cannot move, and the only note whose header could give way is the build ID.
	run(t, dir, `echo 'SECTIONS { .first : { *(.first) } /DISCARD/ : { *(.note.gnu.property) } } INSERT AFTER .interp' >script
		echo 'const char text[] __attribute__((section(".first"))) = "intact"; int main() { puts(text); }' | gcc -w -xc - -o app -Wl,-T,script,--build-id`)
	setPath(t, filepath.Join(dir, "app"), "$ORIGIN")
	if output := run(t, dir, "./app; readelf -lW app | grep -c ' NOTE '"); output != "intact\n1\n" {
		t.Error(output)
	}
}

func TestProgramsOfGoAndRust(t *testing.T) {
	t.Parallel()
	const inGo = `echo 'package main; import "os/user"; func main() { user.Lookup("x"); println("runs") }' >a.go; CGO_ENABLED=1 go build -o app a.go`
	for name, build := range map[string]string{
		"go":    inGo,
		"rustc": `echo 'fn main() { println!("runs") }' | rustc -o app -`,
	} {
		t.Run(name, func(t *testing.T) {
			oracle.Need(t, name, "gcc", "strip")
			dir := t.TempDir()
			run(t, dir, build+`; mkdir own; ln -s "$(gcc -print-file-name=libc.so.6)" own/`)
			setPath(t, filepath.Join(dir, "app"), "$ORIGIN/own")
			output := run(t, dir, "works() { ./app; ldd app | grep -o /own/libc.so.6; }; works; strip app; works")
			if output != strings.Repeat("runs\n/own/libc.so.6\n", 2) {
				t.Error(output)
			}
		})
	}
}

func TestAPathIsOverwrittenOnlyIfItHasItsBytesAlone(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc")
	const path = "$ORIGIN" // as long as /ab/cde
	for _, tt := range []struct {
		why, flags string
		grows      bool
	}{
		{"it just fits", "-Wl,-rpath,/ab/cde", false},
		{"one byte is lacking", "-Wl,-rpath,/ab/cd", true},
		{"a symbol ends it, further on", "-Wl,-rpath,/ab/cde/time", false},
		{"a symbol starts where the new one ends", "-Wl,-rpath,/ab/cd/time", true},
		{"a library's name ends it", "-Wl,-rpath,/libc.so.6", true},
		{"a version ends it", "-Wl,-rpath,/V_123456,--version-script=map", true},
		{"a needed version ends it", "-Wl,-rpath,/GLIBC_2.2.5", true},
		{"it ends the soname", "-Wl,-rpath,/ab/cde,-soname,x/ab/cde", true},
	} {
		dir := t.TempDir()
		run(t, dir, "echo 'V_123456 { global: f; };' >map; echo 'long time(); long f() { return time(0); }' | gcc -w -shared -fPIC -xc - -o a.so "+tt.flags)
		const names = "objdump -T a.so; objdump -t a.so; readelf -W -V -d a.so | grep -v 'PATH\\|STRTAB\\|STRSZ\\|SYMTAB\\|0x0*[0-9a-f]* *Link\\|Dynamic section\\|HASH'"
		before := run(t, dir, names)
		if grows := setPath(t, filepath.Join(dir, "a.so"), path); grows != tt.grows || run(t, dir, names) != before {
			t.Errorf("%s: has grown: %v\n%s\n%s", tt.why, grows, before, run(t, dir, names))
		}
	}
}

func FuzzOwnPath(f *testing.F) {
	f.Add(smallELF())
	f.Add(made(f, "echo 'int f;' | gcc -shared -s -nostdlib -xc - -o out -Wl,-z,noseparate-code,-z,norelro,-rpath,/x", "gcc"))
	f.Fuzz(func(t *testing.T, file []byte) {
		o, err := parseBytes(file)
		if err != nil || o.Windows {
			return
		}
		patches, _ := o.ownPathPatches(section(file), "$ORIGIN/a/long/way", elf.DT_RUNPATH)
		for _, p := range patches {
			if p.Offset < 0 || p.Offset > 4*int64(len(file))+2*maxGap {
				t.Errorf("a patch at %d, in a file of %d bytes", p.Offset, len(file))
			}
		}
	})
}
