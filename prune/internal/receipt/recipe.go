package receipt

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Recipe says what a tree was made from, and how. A receipt stores it whole.
type Recipe struct {
	Source  string   `json:"source"` // as resolved: a URL, a path, "stdin" or BundleSource
	Version string   `json:"version,omitempty"`
	SHA256  string   `json:"input_sha256,omitempty"`
	Wheels  []string `json:"wheels,omitempty"` // their file names, if the source was wheels
	Options Choices  `json:"options"`

	// Dropped lists the files that --drop removed, and the symlinks to them. If a
	// library needs one of these, check blames --drop rather than AMD's tarball.
	Dropped []Name `json:"dropped,omitempty"`

	// LeftOut lists, for the same purpose, the libraries and kernels that
	// --profile or --only removed.
	LeftOut []LeftOut `json:"left_out,omitempty"`

	Request *Request `json:"request,omitempty"` // nil in a bundle
	Bundle  *Bundle  `json:"bundle,omitempty"`  // nil in an install, and in bundles of early versions

	Provenance // zero in an install

	// HasAttributes says that each file was given exactly its listed mode, time and hard links. It
	// is false in older receipts, and where the file system cannot hold them.
	HasAttributes bool `json:"has_attributes,omitempty"`

	Unverified bool        `json:"unverified,omitempty"` // no checksum has covered the files, as after --seek
	Previous   string      `json:"previous_version,omitempty"`
	Indexes    []KeptIndex `json:"indexes,omitempty"` // the newest first
}

// LeftOut lists the files that were dropped because of one profile, or because
// one component was not selected.
type LeftOut struct {
	Profile   string `json:"profile,omitempty"`
	Component string `json:"component,omitempty"`
	Paths     []Name `json:"paths"`
}

// Choices holds the options that decide which files a tree gets. A run with
// different Choices installs again.
type Choices struct {
	Targets         []string `json:"targets"`
	Kpack           string   `json:"kpack"`
	Profile         string   `json:"profile,omitempty"`
	Only            []string `json:"only,omitempty"`
	Keep            []string `json:"keep,omitempty"`
	Drop            []string `json:"drop,omitempty"`
	AllowMissing    bool     `json:"allow_missing,omitempty"`
	Merge           bool     `json:"merge,omitempty"` // the tree also has files of an earlier install
	StripComponents int      `json:"strip_components,omitempty"`
	Prefix          string   `json:"prefix,omitempty"`
	Rules           string   `json:"rules_sha256,omitempty"`
	System          []string `json:"system,omitempty"`
}

// A Request holds the other options of the call, as they were typed but without
// secrets. If a run differs only in its Request, it only rewrites the receipt.
type Request struct {
	// Source is a release, a URL or an absolute path. It is empty if it cannot be repeated.
	Source Name `json:"source,omitempty"`

	Targets      []string `json:"targets"` // a family is stored by its name, not expanded
	Kpack        string   `json:"kpack,omitempty"`
	RulesFile    Name     `json:"rules,omitempty"`
	AllowUnknown bool     `json:"allow_unknown,omitempty"`
	SHA256       string   `json:"sha256,omitempty"`
	Mirror       string   `json:"mirror,omitempty"`
	Platform     string   `json:"platform,omitempty"`
	Tarball      string   `json:"tarball,omitempty"`
	Seek         bool     `json:"seek,omitempty"`
	Index        Name     `json:"index,omitempty"`
	Wheels       bool     `json:"wheels,omitempty"`

	// DefaultMirror is the mirror that was used because the call named none. Unlike Mirror, it gives way to
	// the default of a later call.
	DefaultMirror string `json:"default_mirror,omitempty"`

	// IsReconstructed is set if the receipt had no Request. Source is then a tarball's URL, even if the
	// user had named a release.
	IsReconstructed bool `json:"-"`
}

// A Bundle records how a bundle was made, so that a later check judges it as
// the check during bundling did.
type Bundle struct {
	Layout        string   `json:"layout"`
	Apps          []Name   `json:"apps,omitempty"`           // the user's own binaries
	Optional      []Name   `json:"optional,omitempty"`       // AMD's binaries that the programs can start without
	Patched       []Name   `json:"patched,omitempty"`        // files that were modified when they were copied
	WithoutStores []string `json:"without_stores,omitempty"` // stores that were left out on purpose
}

// A Provenance tells where a bundle came from.
type Provenance struct {
	Tarball       string `json:"tarball,omitempty"`        // the file name of ROCm's source
	TarballSHA256 string `json:"tarball_sha256,omitempty"` // set if the install computed the digest
	FromWheels    bool   `json:"from_wheels,omitempty"`    // Tarball then names the core wheel
	ToolVersion   string `json:"rocm_prune_version,omitempty"`
}

// BundleSource is the Source of a bundle.
const BundleSource = "bundle"

// HasNoTargets reports whether the tree was made with -t none.
func (o Choices) HasNoTargets() bool { return slices.Equal(o.Targets, []string{"none"}) }

// StoredAlike reports whether two parts of a recipe would be the same in a receipt.
func StoredAlike[T Choices | *Request](a, b T) bool {
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}

// reconstructRequest returns the Request of a receipt of the first release, which stored none.
func (r *Receipt) reconstructRequest() *Request {
	request := &Request{
		Targets: r.requestedTargets(), Kpack: r.Options.Kpack, AllowUnknown: true, IsReconstructed: true,
	}
	if r.Source != "stdin" {
		request.Source = Name(r.Source)
	}
	return request
}

// requestedTargets returns the targets of an early receipt that have rocBLAS
// files installed. Such a receipt lists every member of a family, although the
// input may have had only some of them.
func (r *Receipt) requestedTargets() []string {
	targets := slices.DeleteFunc(slices.Clone(r.Options.Targets), func(target string) bool {
		return !slices.ContainsFunc(r.Files, func(f File) bool {
			return strings.Contains(string(f.Path), "/rocblas/") && strings.Contains(string(f.Path), target)
		})
	})
	if len(targets) == 0 {
		return r.Options.Targets
	}
	return targets
}

// A KeptIndex is the index of a tarball that an install was made from.
type KeptIndex struct {
	ID      string `json:"id"`
	Tarball Name   `json:"tarball,omitempty"` // the tarball's file name
}

var indexID = regexp.MustCompile(`^[0-9a-f]{16}$`)

func (x KeptIndex) isValid() bool { return indexID.MatchString(x.ID) }

// Path returns where the install in dir has the index.
func (x KeptIndex) Path(dir string) string { return filepath.Join(dir, IndexesPath, x.ID+".index") }
