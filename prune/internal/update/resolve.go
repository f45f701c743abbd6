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

// cleared returns the names of the flags in Clear, however they were typed.
func (o Options) cleared() (flags []string) {
	for _, flag := range text.SplitList(o.Clear) {
		flags = append(flags, strings.TrimLeft(text.Fold(flag), "-"))
	}
	return flags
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
	r.Source, r.Wheels = sourceToRead(given, recipe)
	if mode == Upgrade && given.Source == "" && !parseSource(r.Source).CanBeReadAgain() {
		if dir.Journal == nil {
			return Request{}, errCannotBeReadAgain("upgrade", dir.Dir, recipe.Source)
		}
		r.KeepsVersion = true // completing the interrupted update needs no source
	}

	if err := inherit(&r.Settings, recipe, notInherited(given, r, recipe)); err != nil {
		return Request{}, err
	}
	r.InheritsSHA256 = given.SHA256 == "" && r.SHA256 != ""
	r.InheritsTargets = isBlank(given.Targets) && !slices.Contains(given.cleared(), "targets")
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

// sourceToRead returns the source of the call, and whether it is to be read as wheels. An install stays with wheels
// unless it is given a path or URL other than its own.
func sourceToRead(given Options, recipe receipt.Recipe) (from string, wheels bool) {
	own, next := parseSource(string(recipe.Request.Source)), parseSource(given.Source)
	mayStay := given.Source == "" || next.Kind == source.Release || next.IsSame(own)
	wheels = given.Wheels || recipe.Request.Wheels && mayStay && !slices.Contains(given.cleared(), "wheels")
	if given.Source == "" && wheels != recipe.Request.Wheels && own.Kind != source.Release && recipe.Version != "" {
		return recipe.Version, wheels // the install's path or URL has only the other kind
	}
	return cmp.Or(given.Source, own.Text), wheels
}

// notInherited returns the flags that must not be taken from the recipe: those that the user has cleared, and
// those that do not suit this call.
func notInherited(given Options, r Request, recipe receipt.Recipe) []string {
	flags, next := append(given.cleared(), "wheels"), parseSource(r.Source) // sourceToRead has decided on wheels
	if next.Kind != source.Release {
		flags = append(flags, "mirror", "tarball")
	}
	if r.Wheels {
		flags = append(flags, "sha256", "seek", "tarball", "index")
	} else if next.Kind != source.Release {
		flags = append(flags, "platform")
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
	if next.Kind == source.Directory || given.DefaultIndex != "" || indexDirIsGone(string(recipe.Request.Index)) {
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
