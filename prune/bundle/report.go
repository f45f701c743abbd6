package bundle

import (
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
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
	Notes          []string `json:"notes,omitempty"`

	Reasons map[string]string `json:"reasons"` // why each of the Libraries is there
	Patches []Patch           `json:"patches"` // the changes made to the bundle's copies of binaries

	receipt.Provenance
	Sizes          map[string]int64 `json:"sizes,omitempty"`             // unpacked bytes, by the first two components of a path
	WithoutLicence []string         `json:"without_licence,omitempty"`   // Libraries for which Make has found no licence file
	PlugIns        []string         `json:"plug_ins,omitempty"`          // plug-ins that came along unnamed
	PlugInsLeftOut []string         `json:"plug_ins_left_out,omitempty"` // those that Drop has left out, on disk
	Differences    []Difference     `json:"differences,omitempty"`       // the differences from the bundle's list that Remake accepted

	Faults []Finding `json:"-"` // the faults for which the bundle was refused
}

// A CheckReport is what [Check] found. Its JSON form is what check --json prints.
type CheckReport struct {
	FormatVersion  int       `json:"format_version"`
	Version        string    `json:"version,omitempty"` // ROCm's version; empty if unknown
	Faults         []Finding `json:"faults"`
	Warnings       []Finding `json:"warnings"`
	Notes          []string  `json:"notes,omitempty"`
	Targets        []string  `json:"targets"`
	System         []string  `json:"system"` // libraries that the user's system must provide
	Glibc          Floor     `json:"glibc,omitzero"`
	Libstdcxx      Floor     `json:"libstdcxx,omitzero"`
	SystemVersions []string  `json:"system_versions,omitempty"` // other symbol versions that the system must have, as in OPENSSL_3.0.0
	Binaries       []Binary  `json:"binaries"`
	WithoutPacks   []string  `json:"without_packs"` // libraries that lack a pack
	ReceiptFiles   int       `json:"receipt_files"`
}

// A Finding is something wrong with a path. It has that Path, a Problem and perhaps a Remedy.
type Finding = check.Finding

// A Binary is a program or a library. It has a Path, the GPUTargets of its own GPU code, and its Needs:
// the Name of each library that it is linked to, with the Path where the loader finds that, if any.
type Binary = check.Binary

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
