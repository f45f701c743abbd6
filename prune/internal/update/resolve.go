package update

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/rules"
)

// A Mode is the command that asks for an update. Only [Resolve] tells them apart.
type Mode int

// The modes.
const (
	Unpack  Mode = iota // -C, which uses only the options that are given
	Install             // stays on the installed version, and takes what is not given from the receipt
	Upgrade             // like Install, but looks for a newer release
)

// Options is what the user has given. prune.UpgradeOptions describes each field.
type Options struct {
	pipeline.Settings
	Merge                             bool
	AddTargets, Clear, DefaultTargets []string
}

// A Request is the user's options, completed from the receipt.
type Request struct {
	pipeline.Settings
	Merging stage.Merging

	Inherits        bool // what is not given stays as it is, so any change is one that the user has asked for
	InheritsTargets bool
	InheritsSHA256  bool

	KeepsVersion bool   // stay on Version, even if the source has a newer release
	Version      string // of the install or the stopped download; may be empty
}

// keeps reports whether the run must stay on the given version.
func (r Request) keeps(version string) bool { return r.KeepsVersion && r.Version == version }

// Resolve completes the given options from what the directory remembers. It writes nothing, and asks no server.
func Resolve(dir *stage.State, given Options, mode Mode) (Request, error) {
	r := Request{Settings: given.Settings, Merging: merging(given.Merge, mode), Inherits: mode != Unpack}
	if mode == Unpack {
		return r, nil
	}
	recipe, err := recipeToRepeat(dir)
	switch {
	// With --merge, a directory whose receipt is damaged is installed anew.
	case mode == Install && (errors.Is(err, stage.ErrNoReceipt) || err != nil && given.Merge):
		r.Settings = firstInstall(given)
		return r, nil
	case err != nil:
		return Request{}, err
	case recipe.Source == receipt.BundleSource:
		return Request{}, fault.Usage("%s is a bundle, not an install", dir.Dir).WithHint("make it again with bundle")
	}

	recipe.Request = requestToRepeat(recipe, given)
	own := parseSource(string(recipe.Request.Source))
	r.Version = recipe.Version
	r.KeepsVersion = mode == Install && (given.Source == "" || parseSource(given.Source).IsSame(own))
	if mode == Upgrade && given.Source == "" && !own.CanBeReadAgain() {
		if dir.Journal == nil {
			return Request{}, errCannotBeReadAgain("upgrade", dir.Dir, recipe.Source)
		}
		r.KeepsVersion = true // completing the interrupted update needs no source
	}
	r.Source = cmp.Or(given.Source, string(recipe.Request.Source))

	if err := inherit(&r.Settings, recipe, notInherited(given, r, recipe)); err != nil {
		return Request{}, err
	}
	r.InheritsSHA256 = given.SHA256 == "" && r.SHA256 != ""
	r.InheritsTargets = isBlank(given.Targets) && !slices.Contains(given.Clear, "targets")
	r.Targets = slices.Concat(r.Targets, given.AddTargets)
	if given.Mirror == "" && r.Mirror != "" && r.Mirror == storableMirror(given.DefaultMirror) {
		r.Mirror = given.DefaultMirror // the same mirror, with the credentials that no receipt holds
	}
	return r, nil
}

// merging decides between the two meanings of --merge.
func merging(merge bool, mode Mode) stage.Merging {
	switch {
	case !merge:
		return stage.NoMerge
	case mode == Unpack:
		return stage.MergeAndReplace
	}
	return stage.MergeAndSave
}

// firstInstall fills in the defaults of a new install.
func firstInstall(given Options) pipeline.Settings {
	s := given.Settings
	s.Source, s.Kpack = cmp.Or(s.Source, "stable"), cmp.Or(s.Kpack, rules.KpackKeep)
	if isBlank(s.Targets) {
		s.Targets = given.DefaultTargets
	}
	if isBlank(s.Targets) && len(given.AddTargets) > 0 {
		s.Targets = []string{"native"}
	}
	s.Targets = slices.Concat(s.Targets, given.AddTargets)
	return s
}

// recipeToRepeat returns the install's recipe or, if there is no install yet, that of the stopped download.
func recipeToRepeat(dir *stage.State) (receipt.Recipe, error) {
	latest, err := dir.Latest()
	switch {
	case errors.Is(err, stage.ErrNoReceipt) && dir.Download != nil:
		return dir.Download.Recipe, nil
	case err != nil:
		return receipt.Recipe{}, err
	}
	return latest.Recipe, nil
}

// requestToRepeat returns a copy of the recipe's Request that suits the call.
func requestToRepeat(recipe receipt.Recipe, given Options) *receipt.Request {
	request := *recipe.Request

	// An install keeps its kpack policy, even if that was the default of an earlier release. Only an --only
	// that is new to the install brings its own default.
	if recipe.Options.Only != nil || isBlank(given.Only) {
		request.Kpack = recipe.Options.Kpack
	}

	// The first release stored a tarball's URL even if the user had named a release. A family's tarball would
	// lack the added targets, so look its version up again.
	address, err := fetch.ParseURL(recipe.Source)
	isOfAFamily := err == nil && recipe.Version != "" && !strings.Contains(address.Path, "-multiarch-")
	if request.IsReconstructed && isOfAFamily && len(given.AddTargets) > 0 {
		request.Source = receipt.Name(recipe.Version)
		request.Mirror = address.ResolveReference(&url.URL{Path: "./"}).String()
	}
	return &request
}

// notInherited returns the flags that must not be taken from the recipe: those that the user has cleared, and
// those that do not suit this call.
func notInherited(given Options, r Request, recipe receipt.Recipe) []string {
	flags, next := text.SplitList(given.Clear), parseSource(r.Source)
	if next.Kind != source.Release {
		flags = append(flags, "mirror", "platform", "tarball")
	}
	if len(given.AddTargets) > 0 && text.Fold(recipe.Request.Tarball) != listing.Multiarch {
		flags = append(flags, "tarball") // a family's tarball may lack the new targets
	}
	mayBeAnotherTarball := given.Source != "" || next.Kind == source.Release && !next.Pins(recipe.Version)
	if mayBeAnotherTarball && !r.KeepsVersion {
		flags = append(flags, "sha256")
	}
	if given.SHA256 != "" {
		flags = append(flags, "seek")
	}
	if next.Kind == source.Directory || indexDirIsGone(string(recipe.Request.Index)) {
		flags = append(flags, "index")
	}
	return flags
}

// indexDirIsGone reports whether --index names a file whose parent directory no longer exists.
func indexDirIsGone(index string) bool {
	place, _ := source.ParsePlace(index) // a malformed value is reported later, by pipeline.NewJob
	_, err := os.Stat(filepath.Dir(place.File()))
	return err != nil
}

// parseSource classifies a source. A malformed one is reported later, by pipeline.NewJob.
func parseSource(given string) source.Source {
	s, _ := source.Parse(given)
	return s
}

func isBlank(lists []string) bool { return len(text.SplitList(lists)) == 0 }

func errCannotBeReadAgain(command, dir, installedFrom string) error {
	return fault.Usage("%s was installed from %s, which cannot be read again: "+
		"it was a pipe or a URL with secrets, or the file is gone", dir, installedFrom).
		WithHint("give SOURCE after DIR: that tarball, or a release, as in %s", text.Command(command, dir, "stable"))
}
