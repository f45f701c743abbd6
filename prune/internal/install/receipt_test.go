package install

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"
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

func TestFrozenSampleWithAllFields(t *testing.T) {
	file, err := os.ReadFile("../../../testdata/formats/receipt-v1-all-fields.json")
	if err != nil {
		t.Fatal(err)
	}
	r, err := decodeReceipt(file)
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	if err := r.Encode(&again); err != nil || !bytes.Equal(again.Bytes(), file) {
		t.Errorf("something was lost (%v):\n%s", err, &again)
	}
}

func TestRefusals(t *testing.T) {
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
