package text

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode converts a text file that a person wrote to UTF-8 with plain line
// feeds. The file is UTF-8, or UTF-16 with a byte order mark. Invalid bytes
// become U+FFFD.
func Decode(file []byte) ([]byte, error) {
	file, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file)
	if err != nil {
		return nil, err
	}
	file = bytes.Trim(bytes.ToValidUTF8(file, []byte("\ufffd")), "\ufeff\x1a") // a doubled byte order mark, and the Ctrl-Z of DOS editors
	file = bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(file, []byte("\r"), []byte("\n")), nil
}
