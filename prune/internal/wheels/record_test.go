package wheels

import (
	"crypto/sha256"
	"strings"
	"testing"
)

// emptyDigest is the field of a RECORD for an empty file.
const emptyDigest = "sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU"

func TestParseRecord(t *testing.T) {
	for why, tt := range map[string]struct{ record, wantName string }{
		"a plain row":         {"a," + emptyDigest + ",0\nRECORD,,\n", "a"},
		"a BOM and CRLF":      {"\ufeffa," + emptyDigest + ",0\r\n\r\n", "a"},
		"a comma in the name": {`"a,b",` + emptyDigest + ",0", "a,b"},
		"padding":             {"a," + emptyDigest + "=,0", "a"},
		"after a bad row":     {"x\"y,1\nlonely\na," + emptyDigest + ",0", "a"},
		"another hash":        {"a," + strings.Replace(emptyDigest, "sha256", "blake2s", 1) + ",0", ""},
		"a short digest":      {"a,sha256=47DE,0", ""},
	} {
		got := parseRecord([]byte(tt.record))
		if tt.wantName == "" && len(got) > 0 ||
			tt.wantName != "" && (len(got) != 1 || got[tt.wantName] != sha256.Sum256(nil)) {
			t.Errorf("%s: got %x", why, got)
		}
	}
}

func FuzzParseRecord(f *testing.F) {
	f.Add("a," + emptyDigest + ",0\n\"b,\"\"\",sha256=,\nRECORD,,\n")
	f.Fuzz(func(t *testing.T, record string) {
		if got := parseRecord([]byte(record)); len(got)*len(emptyDigest) > len(record) {
			t.Errorf("%d digests from %d bytes", len(got), len(record))
		}
	})
}
