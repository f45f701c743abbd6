package bundle

import (
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
)

const formatVersion = 1

// A Report tells what a bundle holds. Its JSON form is what --report writes.
type Report struct {
	FormatVersion  int      `json:"format_version"`
	Version        string   `json:"version,omitempty"` // ROCm's version; empty if unknown
	Layout         Layout   `json:"layout"`
	Targets        []string `json:"targets"`
	Libraries      []string `json:"libraries"` // the libraries taken from ROCm
	System         []string `json:"system"`    // libraries that the user's system must provide
	Glibc          Floor    `json:"glibc,omitzero"`
	Libstdcxx      Floor    `json:"libstdcxx,omitzero"`
	SystemVersions []string `json:"system_versions,omitempty"` // other symbol versions that the system must have, as in OPENSSL_3.0.0
	Binaries       []Binary `json:"binaries"`
	Entries        int      `json:"entries"`
	Bytes          int64    `json:"bytes"`
	OutputBytes    int64    `json:"output_bytes"`
	OutputSHA256   string   `json:"output_sha256,omitempty"`
	Warnings       []string `json:"warnings"`

	Reasons map[string]string `json:"reasons"` // why each of the Libraries is there
	Patches []Patch           `json:"patches"` // the changes made to the bundle's copies of binaries

	install.Provenance
	Sizes          map[string]int64 `json:"sizes,omitempty"`             // unpacked bytes, by the first two components of a path
	WithoutLicence []string         `json:"without_licence,omitempty"`   // Libraries for which Make has found no licence file
	PlugInsLeftOut []string         `json:"plug_ins_left_out,omitempty"` // likely plug-ins beside a program that were not named; those that use ROCm come first
	Differences    []Difference     `json:"differences,omitempty"`       // the differences from the bundle's list that Remake accepted

	Faults []Finding `json:"-"` // the faults for which the bundle was refused
}

// A CheckReport is what [Check] found. Its JSON form is what check --json prints.
type CheckReport struct {
	FormatVersion  int       `json:"format_version"`
	Version        string    `json:"version,omitempty"` // ROCm's version; empty if unknown
	Faults         []Finding `json:"faults"`
	Warnings       []Finding `json:"warnings"`
	Targets        []string  `json:"targets"`
	System         []string  `json:"system"` // libraries that the user's system must provide
	Glibc          Floor     `json:"glibc,omitzero"`
	Libstdcxx      Floor     `json:"libstdcxx,omitzero"`
	SystemVersions []string  `json:"system_versions,omitempty"` // other symbol versions that the system must have, as in OPENSSL_3.0.0
	Binaries       []Binary  `json:"binaries"`
	WithoutPacks   []string  `json:"without_packs"` // libraries that lack a pack
	ReceiptFiles   int       `json:"receipt_files"`
}

// A Finding is something wrong with a path.
type Finding struct {
	Path    string `json:"path"` // empty if it concerns the whole tree
	Problem string `json:"problem"`
	Remedy  string `json:"remedy,omitempty"`
}

// String returns the path and its problem as a sentence.
func (f Finding) String() string { return check.Finding(f).String() }

// A Binary is a program or a library, with where the loader finds its libraries.
type Binary struct {
	Path  string `json:"path"`
	Needs []Need `json:"needs"`

	// GPUTargets is what its own GPU code is built for, as in gfx1151, gfx11-generic
	// or amdgcnspirv.
	GPUTargets []string `json:"gpu_targets,omitempty"`
}

// A Need is a library that a Binary names.
type Need struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"` // where the library is found; empty if not in the tree
}

// A Floor is the minimum required version of a system library. It is zero if no binary needs that
// library.
type Floor struct {
	Version string `json:"version"` // as in 2.34 for glibc, and 3.4.30 for libstdc++'s GLIBCXX_3.4.30
	Path    string `json:"path"`    // a binary that needs this version
}

// A Patch is a path that was rewritten inside the bundle's copy of a binary.
type Patch struct {
	Path string `json:"path"`
	What string `json:"what"` // "run path" or "pack path"
	Old  string `json:"old"`
	New  string `json:"new"`
}

// A Difference is a path of an unpacked bundle that does not match the bundle's list.
type Difference struct {
	Path string         `json:"path"`
	What DifferenceKind `json:"what"`
}

// A DifferenceKind says how a path differed. More kinds may be added.
type DifferenceKind string

// The kinds of difference.
const (
	DifferenceChanged  DifferenceKind = "changed"
	DifferenceAdded    DifferenceKind = "added"
	DifferenceCopy     DifferenceKind = "copy"     // a link has become a file of its own
	DifferenceRelinked DifferenceKind = "relinked" // a plain copy, or a file with a link's target as text, is a link again
	DifferenceMode     DifferenceKind = "mode"     // a file is executable again
)

func floorOf(f check.Floor) Floor { return Floor{f.Version.String(), f.Path} }

func findingsOf(found []check.Finding) []Finding {
	findings := make([]Finding, len(found))
	for i, f := range found {
		findings[i] = Finding(f)
	}
	return findings
}

func binariesOf(found []check.Binary) []Binary {
	binaries := make([]Binary, len(found))
	for i, b := range found {
		binaries[i] = Binary{Path: b.Path, Needs: make([]Need, len(b.Needs)), GPUTargets: b.Targets}
		for j, need := range b.Needs {
			binaries[i].Needs[j] = Need(need)
		}
	}
	return binaries
}
