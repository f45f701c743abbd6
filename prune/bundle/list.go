package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
)

// A Provenance tells where a bundle came from. Its list and its Report both have one.
type Provenance struct {
	Tarball       string `json:"tarball,omitempty"`        // the URL or file name of ROCm's source
	TarballSHA256 string `json:"tarball_sha256,omitempty"` // set if the install computed the digest
	ToolVersion   string `json:"rocm_prune_version"`
}

// provenanceOf returns the Provenance of a bundle made from a ROCm tree. If that tree is itself a
// bundle, the tarball is taken from that bundle's list.
func provenanceOf(rocm *check.Subject, toolVersion string) Provenance {
	p := Provenance{Tarball: rocm.Past.Source, TarballSHA256: rocm.Past.SHA256}
	if p.Tarball != "" && !fetch.IsURL(p.Tarball) { // do not publish the build machine's directories
		p.Tarball = filepath.Base(p.Tarball)
	}
	if rocm.IsBundle {
		p = Provenance{}
		// Errors are ignored, since check.Open has already read this list. Lists from early
		// versions lack these fields, which then stay empty.
		list, _ := os.ReadFile(filepath.Join(rocm.Dir, rocm.Prefix, install.BundlePath))
		_ = json.Unmarshal(list, &p)
	}
	p.ToolVersion = cmp.Or(toolVersion, moduleVersion())
	return p
}

// moduleVersion returns the version of this module in the running program.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/rocm-prune/rocm-prune" && module.Version != "" {
				return strings.Trim(module.Version, "()")
			}
		}
	}
	return "devel"
}

// encodeList returns bundle.json: one object, with the fields of both arguments.
func encodeList(p Provenance, list *install.Receipt) ([]byte, error) {
	head, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return nil, err
	}
	var rest bytes.Buffer
	if err := list.Encode(&rest); err != nil {
		return nil, err
	}
	head = append(bytes.TrimSuffix(text.PrintableJSON(head), []byte("\n}")), ',')
	return append(head, bytes.TrimPrefix(rest.Bytes(), []byte("{"))...), nil
}
