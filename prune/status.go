package prune

import (
	"context"
	"errors"
	"slices"

	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// An Installation is what a directory's receipt says of it. Its JSON form is what
// status --json prints.
type Installation struct {
	FormatVersion int `json:"format_version"`

	Version     string   `json:"version,omitempty"`
	Source      string   `json:"source"`            // what was read, or "bundle"
	Release     string   `json:"release,omitempty"` // such as "stable", if that is how the source was named
	Pinned      bool     `json:"pinned,omitempty"`  // the source names one version, so an upgrade stays on that version
	Wheels      []string `json:"wheels,omitempty"`  // their file names, if the source was wheels
	InputSHA256 string   `json:"input_sha256,omitempty"`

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

	// What takes the room, the largest first. A file with several hard links counts once.
	ComponentSizes []Usage `json:"component_sizes"`
	TargetSizes    []Usage `json:"target_sizes"`

	PreviousVersion string `json:"previous_version,omitempty"` // the version that this install replaced
	Unverified      bool   `json:"unverified"`                 // no checksum has covered the files, as after Seek

	// Stopped is the download that a run has left unfinished, or nil.
	Stopped *StoppedDownload `json:"stopped_download,omitempty"`

	// Interrupted is true if an update was cut off, or if the directory has only
	// a stopped download. The other fields then describe the install that the
	// next Upgrade or Run will complete.
	Interrupted bool `json:"interrupted"`
}

// A StoppedDownload is a partial download that the next run can resume.
type StoppedDownload struct {
	Source  string `json:"source"`
	Version string `json:"version,omitempty"`
	Bytes   int64  `json:"bytes"` // on disk
	Path    string `json:"path"`  // the directory that holds the download

	// Resume is the shell command that finishes the download. It is empty if the directory has an
	// install, whose stopped update goes on with the command that started it.
	Resume string `json:"resume,omitempty"`
}

// Status describes the install in dir. It goes by the receipt; package bundle's Check compares the files. A
// directory without a receipt or a stopped download is [ErrNotInstalled].
func Status(dir string) (Installation, error) {
	state, err := stage.Inspect(dir)
	if err != nil {
		return Installation{}, err
	}
	latest, err := state.Latest()
	download, interrupted := state.Download, state.Journal != nil
	if errors.Is(err, stage.ErrNoReceipt) && download != nil {
		latest, interrupted = &receipt.Receipt{Recipe: download.Recipe}, true
	} else if err != nil {
		return Installation{}, err
	}

	status := describeReceipt(latest)
	status.Interrupted = interrupted
	if err := status.describeFiles(dir, latest); err != nil {
		return Installation{}, err
	}
	if download != nil {
		status.Stopped = &StoppedDownload{
			Source: download.Recipe.Source, Version: download.Recipe.Version,
			Bytes: download.Size(), Path: download.Path,
		}
		if state.Receipt == nil {
			status.Stopped.Resume = state.ResumeCommand()
		}
	}
	return status, nil
}

func describeReceipt(r *receipt.Receipt) Installation {
	o := r.Options
	status := Installation{
		FormatVersion: reportVersion, Version: r.Version, Source: r.Source, InputSHA256: r.SHA256, Wheels: r.Wheels,
		Targets: slices.Concat([]string{}, o.Targets), Kpack: Kpack(o.Kpack), Profile: o.Profile,
		Only: o.Only, Keep: o.Keep, Drop: o.Drop, StripComponents: o.StripComponents, Prefix: o.Prefix,
		Size: r.Size(), PreviousVersion: r.Previous, Unverified: r.Unverified,
	}
	if r.Request == nil { // it is a bundle
		return status
	}
	own, _ := source.Parse(string(r.Request.Source)) // a malformed source counts as not being a channel
	if own.Kind == source.Release {
		status.Release = own.Text
	}
	status.Pinned = r.Version != "" && !own.IsChannel()
	status.Seek, status.Index = r.Request.Seek, string(r.Request.Index)
	return status
}

// A Removal is what [Remove] did: how much it Removed, and which paths it left because they are Changed,
// Unreadable or Foreign.
type Removal = stage.Removal

// Remove deletes the unmodified files that the receipt in dir lists, any
// stopped download, and dir itself if it is then empty. It follows no symlink
// inside dir, and can be called again after it was killed. If dir has neither a
// receipt nor a stopped download, the error is [ErrNotInstalled]. onWarning may
// be nil.
func Remove(ctx context.Context, dir string, onWarning func(string)) (Removal, error) {
	removal, err := stage.Remove(ctx, dir, text.OrSilence(onWarning))
	if err != nil {
		return Removal{}, pipeline.Explain(ctx, err)
	}
	return *removal, nil
}
