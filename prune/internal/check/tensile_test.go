package check

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

func TestLookups(t *testing.T) {
	const lazy, kernels = "TensileLibrary_lazy_gfx942.dat", "Kernels.so-000-gfx942-xnack-.hsaco"
	const whole = lazy + " " + kernels + " A.dat A.co B_fallback.dat B_fallback_gfx942.hsaco"
	in := func(dir string) string { return dir + strings.ReplaceAll(whole, " ", " "+dir) }
	for _, tt := range []struct {
		why, files string
		follow     func(*tree.Tree, string, string) []gap
		missing    string
	}{
		{"flat", whole, rocBLASGaps, ""},
		{"a variant's directory", in("gfx942-xnack+/"), rocBLASGaps, ""},
		{"an unrelated directory", whole + " gfx9420/x", rocBLASGaps, ""},
		{"a directory hides the flat files", whole + " gfx942/x", rocBLASGaps, "gfx942/" + lazy},
		{"but not from hipBLASLt", whole + " gfx942/x", hipBLASLtGaps, ""},
		{"a shared fallback", strings.Replace(whole, "B_fallback.dat", "", 1), rocBLASGaps, "B_fallback.dat"},
		{"a code object", strings.Replace(whole, "A.co", "", 1), rocBLASGaps, "A.co"},
		{"not lazy", "TensileLibrary.dat", rocBLASGaps, ""},
		{"the mapping", in("gfx942/"), hipBLASLtGaps, "gfx942/TensileLiteLibrary_lazy_gfx942_Mapping.dat"},
	} {
		index := filepath.Join(t.TempDir(), "index")
		if err := os.WriteFile(index, sample.LazyIndex("A", "B_fallback"), 0o644); err != nil {
			t.Fatal(err)
		}
		files := tree.New()
		for name := range strings.FieldsSeq(tt.files) {
			files.Add("library/"+name, &tree.Node{Disk: index, Size: 1})
		}
		var missing []string
		for _, gap := range tt.follow(files, "library", "gfx942") {
			missing = append(missing, strings.TrimPrefix(gap.Paths[0], "library/"))
		}
		if got := strings.Join(missing, " "); got != tt.missing {
			t.Errorf("%s: %q is missing, want %q", tt.why, got, tt.missing)
		}
	}
}

func TestDamagedIndexes(t *testing.T) {
	for index, cause := range map[string]string{
		"":                              "cut short",
		"\xdf\xff\xff\xff\xff":          "cut short",
		"\x81\xdb\xff\xff\xff\xff":      "cut short",
		"\x81\xa1k\xc6\xff\xff\xff\xff": "cut short",
		"\x80\x80":                      "after its end",
		"\x81\xa1k" + strings.Repeat("\x91", 1e6): "nested deeper",
	} {
		if _, err := parseStems(strings.NewReader(index), false); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%.12q: got %v, want %s", index, err, cause)
		}
	}
}

func FuzzStems(f *testing.F) {
	f.Add(sample.LazyIndex("a", "b"), false)
	f.Add(sample.Msgpack(map[string]any{"0": "a"}), true)
	f.Fuzz(func(t *testing.T, index []byte, isMapping bool) {
		stems, _ := parseStems(bytes.NewReader(index), isMapping)
		for _, stem := range stems {
			if stem == "" || !bytes.Contains(index, []byte(stem)) {
				t.Errorf("%q is not in the index", stem)
			}
		}
	})
}

func TestTheLossOfAnyFileIsAGap(t *testing.T) {
	const assembly, source = "\xacsourceKernel\xc2", "\xacsourceKernel\xc3"
	mapping := string(sample.Msgpack(map[string]any{"0": "A"}))
	for _, tt := range []struct {
		target, dir string
		follow      func(*tree.Tree, string, string) []gap
		files       map[string]string
	}{
		{"gfx90a", "", rocBLASGaps, map[string]string{
			"TensileLibrary_lazy_gfx90a.dat": string(sample.LazyIndex("A_gfx90a", "B_fallback")), "A_gfx90a.dat": assembly + source,
			"A_gfx90a.co A_gfx90a-xnack-.hsaco A_gfx90a-xnack+.hsaco B_fallback.dat B_fallback_gfx90a-xnack-.hsaco B_fallback_gfx90a-xnack+.hsaco": "x",
			"Kernels.so-000-gfx90a-xnack-.hsaco Kernels.so-000-gfx90a-xnack+.hsaco":                                                                "x",
		}},
		{"gfx1100", "", hipBLASLtGaps, map[string]string{
			"TensileLibrary_lazy_gfx1100.dat": string(sample.LazyIndex("A")), "TensileLiteLibrary_lazy_Mapping.dat": mapping,
			"A.dat A.co Kernels.so-000-gfx1100.hsaco extop_gfx1100.co hipblasltTransform.hsaco hipblasltExtOpLibrary.dat": "gfx1100",
		}},
		{"gfx1250-strict", "gfx1250-strict/", hipBLASLtGaps, map[string]string{
			"TensileLibrary_lazy_gfx1250-strict.dat": string(sample.LazyIndex("A")), "TensileLiteLibrary_lazy_gfx1250-strict_Mapping.dat": mapping,
			"A.dat A.co Kernels.so-000-gfx1250-strict.hsaco extop_gfx1250-strict.co hipblasltTransform_gfx1250-strict.hsaco hipblasltExtOpLibrary_gfx1250-strict.dat": "x",
		}},
		{"gfx1250-strict", "gfx1250-strict/", hipBLASLtGaps, map[string]string{
			"TensileLibrary_lazy_gfx1250.dat": string(sample.LazyIndex("A")), "TensileLiteLibrary_lazy_gfx1250_Mapping.dat": mapping, "A.dat A.co Kernels.so-000-gfx1250.hsaco": "x",
		}},
	} {
		dir := t.TempDir()
		gaps := func() int {
			files, err := tree.Read(dir)
			if err != nil {
				t.Fatal(err)
			}
			return len(tt.follow(files, "library", tt.target))
		}
		contents := map[string]string{}
		for names, content := range tt.files {
			for name := range strings.FieldsSeq(names) {
				contents[filepath.Join(dir, "library", tt.dir, name)] = content
			}
		}
		write := func(name, content string) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		for name, content := range contents {
			write(name, content)
		}
		for name, content := range contents {
			whole := gaps()
			write(name, "")
			empty := gaps()
			if err := os.Remove(name); err != nil || whole != 0 || empty != 1 || gaps() != 1 {
				t.Errorf("%s: %d gaps with it, %d if empty, %d without; %v", filepath.Base(name), whole, empty, gaps(), err)
			}
			write(name, content)
		}
	}
}
