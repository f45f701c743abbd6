package prune

import (
	"context"
	"errors"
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
	Pinned      bool   `json:"pinned,omitempty"`  // the Release is one version, so an upgrade stays on it
	InputSHA256 string `json:"input_sha256,omitempty"`

	Targets         []string `json:"targets"`
	Kpack           Kpack    `json:"kpack"`
	Profile         string   `json:"profile,omitempty"`
	Only            []string `json:"only,omitempty"`
	Keep            []string `json:"keep,omitempty"`
	Drop            []string `json:"drop,omitempty"`
	StripComponents int      `json:"strip_components,omitempty"`
	Prefix          string   `json:"prefix,omitempty"`

	Seek  bool   `json:"seek,omitempty"`
	Index string `json:"index,omitempty"`

	Size Tally `json:"size"`

	PreviousVersion string `json:"previous_version,omitempty"` // that was installed before this one
	Unverified      bool   `json:"unverified"`                 // no checksum has covered the files, as after Seek

	// Stopped is the download that a run has left unfinished, or nil.
	Stopped *StoppedDownload `json:"stopped_download,omitempty"`

	// Interrupted says that an update was cut off, or that there is only a stopped download. All else describes what the next
	// Upgrade or Run will complete.
	Interrupted bool `json:"interrupted"`
}

// A StoppedDownload is what a run has left for the next to go on from.
type StoppedDownload struct {
	Source  string `json:"source"`
	Version string `json:"version,omitempty"`
	Bytes   int64  `json:"bytes"` // on disk
	Path    string `json:"path"`  // of the directory that has them
}

// Status describes the install in dir. It reads only the receipt; package bundle's
// Check compares the files. A directory without a receipt or a stopped download is [ErrNotInstalled].
func Status(dir string) (Installation, error) {
	state, err := install.Inspect(dir)
	if err != nil {
		return Installation{}, err
	}
	receipt, err := state.Latest()
	download, interrupted := state.Download, state.Journal != nil
	if errors.Is(err, install.ErrNoReceipt) && download != nil {
		receipt, interrupted = &install.Receipt{Recipe: download.Recipe}, true
	} else if err != nil {
		return Installation{}, err
	}
	r := receipt.Repeatable(false)
	o := r.Options
	status := Installation{
		FormatVersion: reportVersion, Version: r.Version, Source: r.Source, InputSHA256: r.SHA256,
		Targets: slices.Concat([]string{}, o.Targets), Kpack: Kpack(o.Kpack), Profile: o.Profile, Only: o.Only, Keep: o.Keep, Drop: o.Drop,
		StripComponents: o.StripComponents, Prefix: o.Prefix, Seek: r.Request.Seek, Index: string(r.Request.Index),
		Size: tally(receipt.Files), PreviousVersion: r.Previous, Unverified: r.Unverified, Interrupted: interrupted,
	}
	if receipt.Request != nil && release.IsSpec(string(r.Request.Source)) {
		status.Release, status.Pinned = string(r.Request.Source), release.Pins(string(r.Request.Source), r.Version)
	}
	if download != nil {
		status.Stopped = &StoppedDownload{download.Recipe.Source, download.Recipe.Version, download.Size(), download.Path}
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
	Removed       Tally    // files and links
	Changed       []string // files of the install that stay, since they are no longer as they were
	Foreign       []string // what stays because it was never part of the install
	DownloadBytes int64    // that a stopped download had left, and that are gone too
}

// Remove deletes what the receipt in dir lists and is unchanged, any stopped download,
// and dir itself if that leaves it empty. It follows no symlink inside dir, and can be called
// again after it was killed. A directory with neither is [ErrNotInstalled]. onWarning may be nil.
func Remove(ctx context.Context, dir string, onWarning func(string)) (Removal, error) {
	removal, err := install.Remove(ctx, dir, setup.OrSilence(onWarning))
	if err != nil {
		return Removal{}, setup.Explain(ctx, err)
	}
	return Removal{Removed: tally(removal.Removed), Changed: removal.Changed, Foreign: removal.Foreign, DownloadBytes: removal.Staged}, nil
}
