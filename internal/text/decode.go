package text

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Decode returns a text file as UTF-8 with plain line feeds. It takes UTF-8 and
// UTF-16, with or without a byte order mark, and reads anything else as
// Windows-1252.
func Decode(file []byte) []byte {
	var from encoding.Encoding
	var start [2]byte
	switch whole := copy(start[:], file) == len(start); {
	case string(start[:]) == "\xfe\xff", whole && start[0] == 0 && start[1] != 0:
		from = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case string(start[:]) == "\xff\xfe", whole && start[0] != 0 && start[1] == 0:
		from = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case !utf8.Valid(file):
		from = charmap.Windows1252
	}
	if from != nil {
		// These decoders replace what they cannot read; they do not fail.
		file, _ = from.NewDecoder().Bytes(file)
	}
	file = bytes.TrimLeft(file, "\ufeff")
	file = bytes.TrimSuffix(file, []byte("\x1a")) // the end mark of DOS editors
	file = bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(file, []byte("\r"), []byte("\n"))
}
