package install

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
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// Where receipts lie in a tree.
const (
	OwnDir      = ".rocm-prune"
	ReceiptPath = OwnDir + "/receipt.json"

	// JournalPath is the receipt of an update whose files are moving in.
	JournalPath = OwnDir + "/work/next.json"

	// BundlePath is not hidden, because tools that lose .kpack would lose it too.
	BundlePath = "share/rocm-prune/bundle.json"
)

const (
	formatVersion = 1

	// maxSize holds the most entries and names that an archive may have.
	maxSize = 1 << 30
)

// A Receipt describes a tree.
type Receipt struct {
	Format int `json:"format_version"`
	Origin
	Files []File `json:"files"`
}

// Origin is what a tree was made from, and how.
type Origin struct {
	Source  string  `json:"source"`
	Version string  `json:"version,omitempty"`
	SHA256  string  `json:"input_sha256,omitempty"`
	Options Choices `json:"options"`

	// Dropped is what --drop took, and the symlinks that went with it. The input
	// had these, so a library that needs one is not AMD's to answer for.
	Dropped []Name `json:"dropped,omitempty"`

	// LeftOut is the same for the libraries and kernels that a profile or a component took.
	LeftOut []LeftOut `json:"left_out,omitempty"`

	Request *Request `json:"request,omitempty"` // nil in a bundle, and in the first receipts
	Bundle  *Bundle  `json:"bundle,omitempty"`  // nil in an install, and in the first bundles
}

// LeftOut is what one profile or one component took.
type LeftOut struct {
	Profile   string `json:"profile,omitempty"`
	Component string `json:"component,omitempty"`
	Paths     []Name `json:"paths"`
}

// A Request is the call as an upgrade repeats it, where Choices has only its outcome.
type Request struct {
	Source       Name     `json:"source,omitempty"` // a release, a URL or an absolute path; empty if it cannot be repeated
	Targets      []string `json:"targets"`          // with families by their names
	Kpack        string   `json:"kpack,omitempty"`
	RulesFile    Name     `json:"rules,omitempty"`
	AllowUnknown bool     `json:"allow_unknown,omitempty"`
	SHA256       string   `json:"sha256,omitempty"`
	Mirror       string   `json:"mirror,omitempty"`
	Platform     string   `json:"platform,omitempty"`
	Tarball      string   `json:"tarball,omitempty"`
}

// A Bundle is what a later check must know to judge a bundle as its making did.
type Bundle struct {
	Layout        string   `json:"layout"`
	Apps          []Name   `json:"apps,omitempty"`           // the user's own binaries
	Optional      []Name   `json:"optional,omitempty"`       // AMD's that the programs can start without
	Patched       []Name   `json:"patched,omitempty"`        // whose copies were changed
	WithoutStores []string `json:"without_stores,omitempty"` // left out on purpose
}

// BundleSource is the Source of a bundle.
const BundleSource = "bundle"

// Choices is all that decides which files a tree gets.
type Choices struct {
	Targets         []string `json:"targets"`
	Kpack           string   `json:"kpack"`
	Profile         string   `json:"profile,omitempty"`
	Only            []string `json:"only,omitempty"`
	Keep            []string `json:"keep,omitempty"`
	Drop            []string `json:"drop,omitempty"`
	AllowMissing    bool     `json:"allow_missing,omitempty"`
	Merge           bool     `json:"merge,omitempty"`
	StripComponents int      `json:"strip_components,omitempty"`
	Prefix          string   `json:"prefix,omitempty"`
	Rules           string   `json:"rules_sha256,omitempty"`
	System          []string `json:"system,omitempty"`
}

// HasNoTargets reports whether the tree was made with -t none.
func (o Choices) HasNoTargets() bool { return slices.Equal(o.Targets, []string{"none"}) }

// Equal reports whether o and other would be stored alike.
func (o Choices) Equal(other Choices) bool {
	a, errA := json.Marshal(o)
	b, errB := json.Marshal(other)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// Sort orders the files by path, as Find needs them. A directory then comes
// before all that it holds.
func (r *Receipt) Sort() {
	slices.SortFunc(r.Files, func(a, b File) int { return strings.Compare(string(a.Path), string(b.Path)) })
}

// Encode writes the receipt with one file a line.
func (r *Receipt) Encode(w io.Writer) error {
	head, err := json.MarshalIndent(Receipt{Format: formatVersion, Origin: r.Origin}, "", "  ")
	if err != nil {
		return err
	}
	// An install waits for this with nothing else to do, so all CPUs take a share.
	lines := make([][]byte, len(r.Files))
	var group errgroup.Group
	for share, shares := 0, runtime.GOMAXPROCS(0); share < shares; share++ {
		group.Go(func() (err error) {
			for i := share * len(lines) / shares; i < (share+1)*len(lines)/shares && err == nil; i++ {
				lines[i], err = json.Marshal(&r.Files[i])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.Write(bytes.TrimSuffix(head, []byte("null\n}")))
	_ = out.WriteByte('[')
	separator := "\n    "
	for _, line := range lines {
		_, _ = out.WriteString(separator)
		_, _ = out.Write(line)
		separator = ",\n    "
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush()
}

// decodeReceipt reads a receipt. No path in it leaves its tree.
func decodeReceipt(data []byte) (*Receipt, error) {
	var r Receipt
	err := json.Unmarshal(data, &r)
	switch {
	case r.Format > formatVersion:
		return nil, fmt.Errorf("it has format version %d, which needs a newer rocm-prune", r.Format)
	case err != nil:
		return nil, err
	case r.Format != formatVersion:
		return nil, errors.New("it has no format version")
	}
	for _, f := range r.Files {
		if !f.isValid() {
			return nil, fmt.Errorf("the entry for %.200q is not valid", f.Path)
		}
	}
	r.Sort()
	return &r, nil
}

// LoadReceipt reads the receipt at a path in dir. It returns nil if there is none.
func LoadReceipt(dir, path string) (*Receipt, error) {
	path = filepath.Join(dir, path)
	r, err := readReceipt(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the receipt %s: %w", path, fault.Bare(err))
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
	if r == nil {
		return nil
	}
	i, ok := slices.BinarySearchFunc(r.Files, path, func(f File, path string) int { return strings.Compare(string(f.Path), path) })
	if !ok {
		return nil
	}
	return &r.Files[i]
}
