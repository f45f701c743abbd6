package install

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A Recipe says what a tree was made from, and how. A receipt stores it whole.
type Recipe struct {
	Source  string  `json:"source"` // as resolved: a URL, a path, "stdin" or BundleSource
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

	// HasAttributes says that each file was given exactly its listed mode, time and hard links. It
	// is false in older receipts, and where the file system cannot hold them.
	HasAttributes bool `json:"has_attributes,omitempty"`

	Unverified bool        `json:"unverified,omitempty"` // no checksum has covered the files, as after --seek
	Previous   string      `json:"previous_version,omitempty"`
	Indexes    []KeptIndex `json:"indexes,omitempty"` // the newest first
}

// LeftOut is what one profile or one component took.
type LeftOut struct {
	Profile   string `json:"profile,omitempty"`
	Component string `json:"component,omitempty"`
	Paths     []Name `json:"paths"`
}

// Choices is all that decides which files a tree gets. A run with other Choices installs again.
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

// A Request is the rest of the call, as it was typed, but without secrets. A run with
// another Request and the same outcome only writes the receipt.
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
	Seek         bool     `json:"seek,omitempty"`
	Index        Name     `json:"index,omitempty"`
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

// HasNoTargets reports whether the tree was made with -t none.
func (o Choices) HasNoTargets() bool { return slices.Equal(o.Targets, []string{"none"}) }

// StoredAlike reports whether two parts of a recipe would be the same in a receipt.
func StoredAlike[T Choices | *Request](a, b T) bool {
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}

// Repeatable returns the recipe of an install, which always has a Request. The first
// receipts lack that, so it is worked out from their outcome.
//
// They cannot tell a URL from the release that led to it. With needsOtherTargets, the URL of
// a family's tarball is taken for its release, since that tarball would not serve.
func (r *Receipt) Repeatable(needsOtherTargets bool) Recipe {
	recipe := r.Recipe
	if recipe.Request != nil {
		return recipe
	}
	request := &Request{Source: Name(r.Source), Targets: r.requestedTargets(), Kpack: r.Options.Kpack, AllowUnknown: true}
	address, err := fetch.ParseURL(r.Source)
	switch {
	case r.Source == "stdin":
		request.Source = ""
	case err == nil && r.Version != "" && needsOtherTargets && !strings.Contains(address.Path, "-multiarch-"):
		request.Source, request.Mirror = Name(r.Version), address.ResolveReference(&url.URL{Path: "./"}).String()
	}
	recipe.Request = request
	return recipe
}

// requestedTargets narrows the targets of a first receipt, which lists each member of a
// family, though the input needed only one.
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
