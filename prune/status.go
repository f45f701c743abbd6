package prune

import (
	"context"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

// An Installation is what a directory's receipt says of it. Its JSON form is what
// status --json prints.
type Installation struct {
	FormatVersion int `json:"format_version"`

	Version     string `json:"version,omitempty"`
	Source      string `json:"source"`            // what was read, or "bundle"
	Release     string `json:"release,omitempty"` // such as "stable", if that is how the source was named
	InputSHA256 string `json:"input_sha256,omitempty"`

	Targets         []string `json:"targets"`
	Kpack           Kpack    `json:"kpack"`
	Profile         string   `json:"profile,omitempty"`
	Only            []string `json:"only,omitempty"`
	Keep            []string `json:"keep,omitempty"`
	Drop            []string `json:"drop,omitempty"`
	StripComponents int      `json:"strip_components,omitempty"`
	Prefix          string   `json:"prefix,omitempty"`

	Size Tally `json:"size"`

	// Interrupted says that an update was cut off. All else describes what the next
	// Upgrade or Run will complete.
	Interrupted bool `json:"interrupted"`
}

// Status describes the install in dir. It reads only the receipt; package bundle's
// Check compares the files. A directory without a receipt is [ErrUsage].
func Status(dir string) (Installation, error) {
	r, interrupted, err := install.Latest(dir)
	if err != nil {
		return Installation{}, err
	}
	o := r.Options
	status := Installation{
		FormatVersion: reportVersion, Version: r.Version, Source: r.Source, InputSHA256: r.SHA256,
		Targets: slices.Concat([]string{}, o.Targets), Kpack: Kpack(o.Kpack), Profile: o.Profile, Only: o.Only, Keep: o.Keep, Drop: o.Drop,
		StripComponents: o.StripComponents, Prefix: o.Prefix, Size: tally(r.Files), Interrupted: interrupted,
	}
	if r.Request != nil && release.IsSpec(string(r.Request.Source)) {
		status.Release = string(r.Request.Source)
	}
	return status, nil
}

func tally(files []install.File) (total Tally) {
	for _, f := range files {
		total.add(f.Size)
	}
	return total
}

// A Removal is what [Remove] did. Its paths are relative to the directory.
type Removal struct {
	Removed Tally    // files and links
	Changed []string // files of the install that stay, since they are no longer as they were
	Foreign []string // what stays because it was never part of the install
}

// Remove deletes what the receipt in dir lists and is unchanged, and dir itself if
// that leaves it empty. It follows no symlink inside dir, and can be called again
// after it was killed. A directory without a receipt is [ErrUsage]. onWarning may be nil.
func Remove(ctx context.Context, dir string, onWarning func(string)) (Removal, error) {
	removal, err := install.Remove(ctx, dir, setup.OrSilence(onWarning))
	if err != nil {
		return Removal{}, setup.Explain(ctx, err)
	}
	return Removal{Removed: tally(removal.Removed), Changed: removal.Changed, Foreign: removal.Foreign}, nil
}
