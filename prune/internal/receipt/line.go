package receipt

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"strconv"
)

// A receipt has one line for each file, and nothing else can run while it is read or written. So
// the line of a plain file is handled by hand. BenchmarkLine compares that with encoding/json.

const (
	filesStart = "\n  \"files\": [\n    "
	filesJoint = ",\n    "
	filesEnd   = "\n  ]\n}\n"

	lineStart = `{"path":"`
	pathEnd   = `","type":"file"`
)

// numberKeys returns the keys that may follow pathEnd, in order.
func numberKeys() [4]string { return [...]string{`,"mode":`, `,"size":`, `,"crc32":`, `,"mtime_ns":`} }

// isPlain reports whether f is a regular file with only a path and numbers, and JSON escapes nothing in that path.
func (f *File) isPlain() bool {
	for _, c := range []byte(f.Path) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return false
		}
	}
	return f.Type == Regular && f.Link == "" && f.UserMode == nil && f.SameFileAs == ""
}

// appendJSON appends the same bytes as json.Marshal would.
func (f *File) appendJSON(line []byte) ([]byte, error) {
	if !f.isPlain() {
		encoded, err := json.Marshal(f)
		return append(line, encoded...), err
	}
	line = append(append(append(line, lineStart...), f.Path...), pathEnd...)
	keys := numberKeys()
	for i, number := range [...]int64{int64(f.Mode), f.Size, int64(f.CRC32)} {
		if number != 0 {
			line = strconv.AppendInt(append(line, keys[i]...), number, 10)
		}
	}
	if f.ModTime != nil {
		line = strconv.AppendInt(append(line, keys[3]...), *f.ModTime, 10)
	}
	return append(line, '}'), nil
}

// parsePlain fills f from a line, and reports whether that is exactly what appendJSON writes
// for a plain file. The time is stored in modTime.
func (f *File) parsePlain(line []byte, modTime *int64) bool {
	path, rest, _ := bytes.Cut(bytes.TrimPrefix(line, []byte(lineStart)), []byte(pathEnd))
	*f = File{Path: Name(path), Type: Regular}
	var numbers [4]int64
	for i, key := range numberKeys() {
		var hasKey bool
		if rest, hasKey = bytes.CutPrefix(rest, []byte(key)); hasKey && i == 3 {
			f.ModTime = modTime
		}
		for ; len(rest) > 0 && '0' <= rest[0] && rest[0] <= '9'; rest = rest[1:] {
			numbers[i] = 10*numbers[i] + int64(rest[0]-'0')
		}
	}
	f.Mode, f.Size, f.CRC32, *modTime = fs.FileMode(numbers[0]), numbers[1], uint32(numbers[2]), numbers[3]
	var buffer [256]byte
	again, _ := f.appendJSON(buffer[:0]) // on failure, it differs from line
	return bytes.Equal(again, line) && f.isPlain()
}

// decodeLines parses a receipt that is laid out as Encode writes it. It returns nil for any other.
func decodeLines(data []byte) *Receipt {
	head, lines, _ := bytes.Cut(data, []byte(filesStart))
	lines, hasEnd := bytes.CutSuffix(lines, []byte(filesEnd))
	var r Receipt
	if !hasEnd || json.Unmarshal(append(bytes.Clone(head), `"files":null}`...), &r) != nil {
		return nil
	}
	count := bytes.Count(lines, []byte(filesJoint)) + 1
	if count > len(lines)/len(`{"path":"a","type":"dir"}`) { // so that a small file cannot take much memory
		return nil
	}
	r.Files = make([]File, count)
	times := make([]int64, count)
	for i := range r.Files {
		var line []byte
		line, lines, _ = bytes.Cut(lines, []byte(filesJoint))
		if f := &r.Files[i]; !f.parsePlain(line, &times[i]) {
			*f = File{}
			if json.Unmarshal(line, f) != nil {
				return nil
			}
		}
	}
	return &r
}
