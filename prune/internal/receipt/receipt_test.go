package receipt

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
	if f := r.Find(
		"lib/caf\xe9",
	); f == nil ||
		*f != (File{Path: "lib/caf\xe9", Type: Regular, Mode: 0o644, Size: 3, CRC32: 891568578}) {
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
			Path: Name(
				rapid.OneOf(rapid.String(), rapid.StringMatching(`[ -~]{1,3}`)).Draw(t, "path"),
			),
			Type: rapid.SampledFrom([]Type{Regular, Regular, Directory}).Draw(t, "type"),
			Mode: fs.FileMode(
				rapid.IntRange(0, 0o777).Draw(t, "mode"),
			),
			Size:  rapid.Int64Min(0).Draw(t, "size"),
			CRC32: rapid.Uint32().Draw(t, "crc"),
			ModTime: rapid.Ptr(rapid.Int64(), true).
				Filter(func(n *int64) bool { return n == nil || *n%4 == 0 }).
				Draw(t, "time"),
		}
		got, err := f.appendJSON(nil)
		if want, wantErr := json.Marshal(&f); !bytes.Equal(got, want) || errors.Join(err, wantErr) != nil {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestOnlyOurOwnLayoutIsReadByHand(t *testing.T) {
	t.Parallel()
	const plain = `{"path":"lib/a","type":"file","mode":420,"size":5,"crc32":7,"mtime_ns":0}`
	if f := new(File); !f.parsePlain([]byte(plain), new(int64)) || f.Size != 5 || f.ModTime == nil {
		t.Errorf("a plain line gives %+v", f)
	}
	for old, other := range map[string]string{"lib/a": `lib\u002fa`, ":5": ":05", ":7": ":4294967303", ":0}": ":-1}", `"file"`: `"dir"`, "}": `,"link":"b"}`} {
		if line := strings.Replace(plain, old, other, 1); new(File).parsePlain([]byte(line), new(int64)) {
			t.Errorf("%s is taken for plain", line)
		}
	}
	own := string(frozenSample(t))
	if decodeLines([]byte(own)) == nil {
		t.Error("a receipt of ours is left to encoding/json")
	}
	for _, other := range []string{strings.ReplaceAll(own, "\n", "\r\n"), own[:len(own)-2], strings.Replace(own, filesJoint+"{", filesJoint+"[", 1), "[" + own} {
		if decodeLines([]byte(other)) != nil {
			t.Errorf("this is read by hand: %.300s", other)
		}
	}
}

func FuzzLinesAreReadAsTheLibraryWould(f *testing.F) {
	f.Add(frozenSample(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		var want Receipt
		if got := decodeLines(
			file,
		); got != nil &&
			(json.Unmarshal(file, &want) != nil || !reflect.DeepEqual(*got, want)) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func BenchmarkLine(b *testing.B) {
	f := &File{
		Path:  "include/rocprim/device/detail/device_merge.hpp",
		Type:  Regular,
		Mode:  0o644,
		Size:  12345,
		CRC32: 891568578,
	}
	line, _ := json.Marshal(f) // the tests above check all four
	for name, do := range map[string]func(){
		"write/ours":          func() { _, _ = f.appendJSON(make([]byte, 0, 128)) },
		"write/encoding/json": func() { _, _ = json.Marshal(f) },
		"read/ours":           func() { f.parsePlain(line, new(int64)) },
		"read/encoding/json":  func() { _ = json.Unmarshal(line, f) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				do()
			}
		})
	}
}

func TestMain(m *testing.M) {
	oracle.Seed(500)
	m.Run()
}
