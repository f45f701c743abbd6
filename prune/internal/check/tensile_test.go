package check

import (
	"bytes"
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
			files.Add("library/"+name, &tree.Node{Disk: index})
		}
		var missing []string
		for _, gap := range tt.follow(files, "library", "gfx942") {
			missing = append(missing, strings.TrimPrefix(gap.Path, "library/"))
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
