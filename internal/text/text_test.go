package text

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPrintable(t *testing.T) {
	for name, want := range map[string]string{
		"lib/größe 1.so": "lib/größe 1.so", "a\x1b[2Jb": `a\x1b[2Jb`, "a\n::error::b": `a\n::error::b`,
		"\xff\u202e\u009b": `\xff\u202e\u009b`, "##[error]": `\x23#[error]`,
	} {
		if got := Printable(name); got != want {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}

func TestCount(t *testing.T) {
	if got := Count(1, "entry") + Count(2, "entry") + Count(0, "day"); got != "1 entry2 entries0 days" {
		t.Errorf("got %s", got)
	}
}

func FuzzText(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00"))
	f.Add([]byte("\xff\u009b\u202e\U000e0001##[error]"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if decoded, err := Decode(file); err != nil || !utf8.Valid(decoded) || strings.Contains(string(decoded), "\r") {
			t.Errorf("decoded to %q", decoded)
		}
		var again string
		encoded, _ := json.Marshal(string(file))
		if safe := PrintableJSON(encoded); json.Unmarshal(safe, &again) != nil || again != string([]rune(string(file))) || Printable(string(safe)) != string(safe) {
			t.Errorf("as JSON: %s", safe)
		}
		if shown := Printable(string(file)); strings.ContainsFunc(shown, func(c rune) bool { return !strconv.IsGraphic(c) }) {
			t.Errorf("shown as %q", shown)
		}
	})
}
