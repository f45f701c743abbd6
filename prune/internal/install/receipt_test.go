package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
)

func frozenSample(t testing.TB) []byte {
	t.Helper()
	file, err := os.ReadFile("../../../testdata/formats/receipt-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFrozenSample(t *testing.T) {
	t.Parallel()
	r, err := decodeReceipt(frozenSample(t))
	if err != nil {
		t.Fatal(err)
	}
	if f := r.Find("lib/caf\xe9"); f == nil || *f != (File{Path: "lib/caf\xe9", Type: Regular, Mode: 0o644, Size: 3, CRC32: 891568578}) {
		t.Errorf("got %+v", f)
	}
	var again bytes.Buffer
	if err := r.Encode(&again); err != nil || !bytes.Equal(again.Bytes(), frozenSample(t)) {
		t.Errorf("something was lost (%v):\n%s", err, &again)
	}
}

func TestFrozenSamplesWithLaterFields(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"receipt-v1-all-fields.json", "receipt-v1-with-indexes.json"} {
		file, err := os.ReadFile("../../../testdata/formats/" + name)
		if err != nil {
			t.Fatal(err)
		}
		r, err := decodeReceipt(file)
		if err != nil {
			t.Fatal(err)
		}
		var again bytes.Buffer
		if err := r.Encode(&again); err != nil || !bytes.Equal(again.Bytes(), file) {
			t.Errorf("something of %s was lost (%v):\n%s", name, err, &again)
		}
	}
}

func TestAFirstReceiptKeepsItsURLWhileThatServes(t *testing.T) {
	t.Parallel()
	const family = "https://example.com/therock-dist-linux-gfx1151-10.1.0.tar.gz"
	r := &Receipt{Recipe: Recipe{Source: family, Version: "10.1.0"}}
	for needsOtherTargets, want := range map[bool]Name{false: family, true: "10.1.0"} {
		if got := r.Repeatable(needsOtherTargets).Request.Source; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for file, cause := range map[string]string{
		`{"format_version": 2, "files": 3}`: "newer rocm-prune",
		`{}`:                                "no format version",
		`{"format_version": 1, "files": [{"path": "../x", "type": "file"}]}`: "not valid",
		`{"format_version": 1, "files": [{"path": "/x", "type": "file"}]}`:   "not valid",
	} {
		if _, err := decodeReceipt([]byte(file)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", file, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(frozenSample(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := decodeReceipt(file)
		if err != nil || len(r.Files) == 0 {
			return
		}
		var encoded bytes.Buffer
		if err := r.Encode(&encoded); err != nil {
			t.Fatal(err)
		}
		if again, err := decodeReceipt(encoded.Bytes()); err != nil || !reflect.DeepEqual(again.Files, r.Files) {
			t.Errorf("the files changed on the way: %v", err)
		}
	})
}

func TestAnEntryIsWrittenAsTheLibraryWould(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		f := File{
			Path: Name(rapid.OneOf(rapid.String(), rapid.StringMatching(`[ -~]{1,3}`)).Draw(t, "path")), Type: rapid.SampledFrom([]Type{Regular, Regular, Directory}).Draw(t, "type"),
			Mode: fs.FileMode(rapid.IntRange(0, 0o777).Draw(t, "mode")), Size: rapid.Int64Min(0).Draw(t, "size"), CRC32: rapid.Uint32().Draw(t, "crc"),
			ModTime: rapid.Ptr(rapid.Int64(), true).Filter(func(n *int64) bool { return n == nil || *n%4 == 0 }).Draw(t, "time"),
		}
		got, err := f.appendJSON(nil)
		if want, wantErr := json.Marshal(&f); !bytes.Equal(got, want) || errors.Join(err, wantErr) != nil {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	f := &File{Path: "include/rocprim/device/detail/device_merge.hpp", Type: Regular, Mode: 0o644, Size: 12345, CRC32: 891568578}
	for name, encode := range map[string]func() ([]byte, error){
		"ours": func() ([]byte, error) { return f.appendJSON(make([]byte, 0, 128)) }, "encoding/json": func() ([]byte, error) { return json.Marshal(f) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = encode() // the test above checks both
			}
		})
	}
}

func TestMain(m *testing.M) {
	oracle.Seed(500)
	m.Run()
}
