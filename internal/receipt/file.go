package receipt

import (
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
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
}

func (f *File) isValid() bool {
	path := string(f.Path)
	return fs.ValidPath(strings.ToValidUTF8(path, "?")) && path != "." && filepath.IsLocal(path) &&
		(f.Type == Regular || f.Type == Directory || f.Type == Symlink) && f.Mode == f.Mode.Perm()
}

// A Name is any bytes. JSON strings cannot hold those that are not UTF-8, so such
// a name is stored as {"base64": "..."}.
type Name string

type rawName struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (n Name) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(n)) {
		return json.Marshal(string(n))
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

// The ways in which a file can differ from its entry.
var (
	ErrMissing = errors.New("is missing")
	ErrChanged = errors.New("has changed")
	ErrMode    = errors.New("is no longer executable")
)

// Compare returns how the file at a path on disk differs from f, or nil.
func (f *File) Compare(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return ErrMissing
	}
	same := info.IsDir()
	switch f.Type {
	case Symlink:
		link, _ := os.Readlink(path) // "" for what is no link
		same = filepath.ToSlash(link) == string(f.Link)
	case Regular:
		if same = info.Mode().IsRegular() && info.Size() == f.Size; same {
			sum, err := Checksum(path)
			same = err == nil && sum == f.CRC32
		}
		if same && f.Mode&^info.Mode()&0o100 != 0 && runtime.GOOS != "windows" {
			return ErrMode
		}
	case Directory:
	}
	if !same {
		return ErrChanged
	}
	return nil
}

// CompareAll compares files in parallel, each with the path that locate gives it.
func CompareAll(ctx context.Context, files []File, locate func(name string) string) ([]error, error) {
	differences := make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(files) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			differences[i] = files[i].Compare(locate(string(files[i].Path)))
			return nil
		})
	}
	return differences, errors.Join(group.Wait(), context.Cause(ctx))
}

// Checksum returns the CRC-32 of a file.
func Checksum(path string) (uint32, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, f)
	return sum.Sum32(), errors.Join(err, f.Close())
}
