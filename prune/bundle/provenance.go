package bundle

import (
	"cmp"
	"runtime/debug"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/prune/internal/check"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

// provenanceOf returns the Provenance of a bundle made from a ROCm tree, or from an earlier bundle.
func provenanceOf(rocm *check.Subject, toolVersion string) receipt.Provenance {
	p := receipt.Provenance{Tarball: rocm.Past.Source, TarballSHA256: rocm.Past.SHA256}
	if wheels := rocm.Past.Wheels; len(wheels) > 0 {
		p.Tarball, p.FromWheels = wheels[0], true
	}
	if rocm.IsBundle {
		p = rocm.Past.Provenance
	}
	p.Tarball = fileName(p.Tarball)
	p.ToolVersion = cmp.Or(toolVersion, moduleVersion())
	return p
}

// fileName returns the last part of a path or of a URL's path. A bundle is published, and the rest may
// name a private host or hold a token.
func fileName(source string) string {
	if fetch.IsURL(source) {
		address, err := fetch.ParseURL(source)
		if err != nil {
			return ""
		}
		source, _, _ = strings.Cut(address.Path, ";") // some servers put a session after a semicolon
	}
	return source[strings.LastIndexAny(source, `/\`)+1:]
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
