package text

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file that a person wrote as UTF-8 with plain line feeds. The
// file is UTF-8, or UTF-16 with its byte order mark. Other bytes become U+FFFD.
func Decode(file []byte) ([]byte, error) {
	file, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file)
	if err != nil {
		return nil, err
	}
	file = bytes.Trim(bytes.ToValidUTF8(file, []byte("\ufffd")), "\ufeff\x1a") // a second mark, and the end mark of DOS editors
	file = bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(file, []byte("\r"), []byte("\n")), nil
}
