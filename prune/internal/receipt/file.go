package receipt

import (
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A Type is the kind of a File.
type Type string

// The types. A hard link is a regular file under each of its names.
const (
	Regular   Type = "file"
	Directory Type = "dir"
	Symlink   Type = "symlink"
)

// A File is one entry of a tree.
type File struct {
	Path  Name        `json:"path"`
	Type  Type        `json:"type"`
	Mode  fs.FileMode `json:"mode,omitempty"`
	Size  int64       `json:"size,omitempty"`
	CRC32 uint32      `json:"crc32,omitempty"`
	Link  Name        `json:"link,omitempty"`

	// UserMode is the mode that the user has given a directory. An upgrade
	// preserves it.
	UserMode *fs.FileMode `json:"user_mode,omitempty"`

	// ModTime is in nanoseconds since 1970. It is nil for a symlink, for a directory that had no
	// entry, and for most files of receipts that lack Recipe.HasAttributes.
	ModTime *int64 `json:"mtime_ns,omitempty"`

	// SameFileAs is the first path that is a hard link to the same file, if that is another path.
	SameFileAs Name `json:"same_file_as,omitempty"`
}

func (f *File) isValid() bool {
	path := string(f.Path)
	return fs.ValidPath(strings.ToValidUTF8(path, "?")) && path != "." && filepath.IsLocal(path) &&
		(f.Type == Regular || f.Type == Directory || f.Type == Symlink) &&
		f.Mode == f.Mode.Perm() && f.FinalMode() == f.FinalMode().Perm()
}

// FinalMode returns the mode that the file is to have: the user's, or else its own.
func (f *File) FinalMode() fs.FileMode {
	if f.UserMode != nil {
		return *f.UserMode
	}
	return f.Mode
}

// A Name is a path that may hold any bytes. A JSON string must be UTF-8, so a
// name that is not is stored as {"base64": "..."}.
type Name string

type rawName struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (n Name) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(n)) {
		encoded, err := json.Marshal(string(n))
		return text.PrintableJSON(encoded), err
	}
	return json.Marshal(rawName{[]byte(n)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Name) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(n))
	}
	var raw rawName
	err := json.Unmarshal(data, &raw)
	*n = Name(raw.Base64)
	return err
}
