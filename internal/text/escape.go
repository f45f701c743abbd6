// Package text handles text that crosses the program's boundary. It reads files
// and lists as people write them ([Decode], [SplitList]). It escapes and quotes
// names, so that a terminal, a CI log or a shell treats them as plain text
// ([Printable], [ShellWord]).
package text

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Printable escapes what a terminal or a CI log would act on or hide: control
// characters, line breaks, direction marks and bytes that are not UTF-8.
func Printable(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case !strconv.IsGraphic(r):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		case strings.HasPrefix(s, "##["): // a CI runner's command, anywhere in a line
			b.WriteString(`\x23`)
		default:
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

// List joins up to most items with commas, and ends with "and N more" if there
// are others.
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Count returns a number and its noun, as in "1 file" and "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "ry"); ok {
		noun = stem + "rie"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// PrintableJSON escapes in encoded JSON what [Printable] would. The values stay the same.
func PrintableJSON(encoded []byte) []byte {
	var out bytes.Buffer
	for rest := string(encoded); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if r != '\n' && !strconv.IsGraphic(r) || strings.HasPrefix(rest, "##[") {
			for _, unit := range utf16.Encode([]rune{r}) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		} else {
			out.WriteRune(r)
		}
		rest = rest[size:]
	}
	return out.Bytes()
}
