// Package receipt is the record of a tree: what it was made from, and each of its files. An install,
// a stopped download and a bundle all have one.
//
// Start with [Load]. [CompareAll] tells how the files on disk differ from it (compare.go).
package receipt

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// Where receipts lie in a tree.
const (
	OwnDir = ".rocm-prune"
	Path   = OwnDir + "/receipt.json"

	// JournalPath is the receipt of an update whose files are moving in.
	JournalPath = WorkPath + "/" + JournalName

	// OpenMPPath is a directory with one link, to ROCm's libomp.so. prune.Environment makes it.
	OpenMPPath = OwnDir + "/openmp"

	JournalName = "next.json"
	WorkPath    = OwnDir + "/work"
	IndexesPath = OwnDir + "/indexes"

	// BundlePath is a bundle's receipt. It is not hidden, because tools that skip
	// hidden directories such as .kpack would lose it too.
	BundlePath = "share/rocm-prune/bundle.json"
)

const (
	formatVersion = 1

	// maxSize limits a receipt's size. It is enough for an archive at the limits
	// on entries and names.
	maxSize = 1 << 30
)

// A Receipt describes a tree.
type Receipt struct {
	Format int `json:"format_version"`
	Recipe
	Files []File `json:"files"`
}

// Sort orders the files by path, as Find needs them. A directory then comes
// before all that it holds.
func (r *Receipt) Sort() {
	slices.SortFunc(r.Files, func(a, b File) int { return strings.Compare(string(a.Path), string(b.Path)) })
}

// Encode writes the receipt with one file a line.
func (r *Receipt) Encode(w io.Writer) error {
	head, err := json.MarshalIndent(Receipt{Format: formatVersion, Recipe: r.Recipe}, "", "  ")
	if err != nil {
		return err
	}
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.Write(bytes.TrimSuffix(head, []byte("null\n}")))
	_ = out.WriteByte('[')
	separator := "\n    "
	for i := range r.Files {
		line, err := r.Files[i].appendJSON(append(out.AvailableBuffer(), separator...))
		if err != nil {
			return err
		}
		_, _ = out.Write(line)
		separator = filesJoint
	}
	_, _ = out.WriteString(filesEnd)
	return out.Flush()
}

// decodeReceipt parses a receipt. It rejects any path that would lead outside
// the tree.
func decodeReceipt(data []byte) (*Receipt, error) {
	var err error
	r := decodeLines(data)
	if r == nil {
		r = new(Receipt)
		err = json.Unmarshal(data, r)
	}
	switch {
	case r.Format > formatVersion:
		return nil, fmt.Errorf("it has format version %d, which needs a newer rocm-prune", r.Format)
	case err != nil:
		return nil, err
	case r.Format != formatVersion:
		return nil, errors.New("it has no format version")
	}
	for i := range r.Files {
		if f := &r.Files[i]; !f.isValid() {
			return nil, fmt.Errorf("the entry for %.200q is not valid", f.Path)
		}
	}
	r.Indexes = slices.DeleteFunc(r.Indexes, func(x KeptIndex) bool { return !x.isValid() })
	r.Sort()
	return r, nil
}

// Load reads the receipt at a path in dir. It returns nil if there is none.
func Load(dir, path string) (*Receipt, error) {
	path = filepath.Join(dir, path)
	r, err := readReceipt(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the receipt %s: %w", path, fault.Bare(err))
	}
	if r != nil && r.Request == nil && r.Source != BundleSource {
		r.Request = r.reconstructRequest()
	}
	return r, nil
}

func readReceipt(path string) (*Receipt, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case err != nil:
		return nil, nil
	case !info.Mode().IsRegular() || info.Size() > maxSize:
		return nil, errors.New("it is not a file within the limit of 1 GiB")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decodeReceipt(data)
}

// Find returns the entry for a path, or nil. A nil Receipt has none.
func (r *Receipt) Find(path string) *File {
	if i, ok := r.IndexOf(path); ok {
		return &r.Files[i]
	}
	return nil
}

// IndexOf returns where Files has a path.
func (r *Receipt) IndexOf(path string) (int, bool) {
	if r == nil {
		return 0, false
	}
	return sort.Find(len(r.Files), func(i int) int { return strings.Compare(path, string(r.Files[i].Path)) })
}

// IsBelowAFile reports whether r has a file or link in the place of a directory above name.
func (r *Receipt) IsBelowAFile(name string) bool {
	for dir := tree.Dir(name); dir != ""; dir = tree.Dir(dir) {
		if above := r.Find(dir); above != nil && above.Type != Directory {
			return true
		}
	}
	return false
}
