package prune

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

// UpgradeOptions says which install to make again, and what to change about it.
type UpgradeOptions struct {
	// Options must have Directory. The receipt fills in what is left at zero of the
	// source, of what to keep, and of how to look a release up. With DryRun no tarball
	// is read, and the Report has only the source and Changes.
	Options

	AddTargets []string // to those that the install has, or that Targets names
}

// An upgrade is what a run needs to know of the install that it repeats.
type upgrade struct {
	receipt         *install.Receipt
	inheritsTargets bool
}

// Upgrade installs again with the source and options of the directory's receipt. A
// release such as "stable" is looked up anew. It is [Run] in all else.
func Upgrade(ctx context.Context, opts UpgradeOptions) (Report, error) {
	if opts.Directory == "" {
		return Report{}, fault.Usage("there is no directory to upgrade")
	}
	receipt, _, err := install.Latest(opts.Directory)
	if err != nil {
		return Report{}, err
	}
	if receipt.Source == install.BundleSource {
		return Report{}, fault.Usage("%s is a bundle, not an install", opts.Directory).WithHint("make it again with bundle")
	}
	up := &upgrade{receipt: receipt, inheritsTargets: len(text.SplitList(opts.Targets)) == 0}
	o, request := opts.Options, up.request(len(opts.AddTargets) > 0)
	if err := up.inheritSource(&o, request); err != nil {
		return Report{}, err
	}
	up.inheritChoices(&o, request)
	o.Targets = slices.Concat(o.Targets, opts.AddTargets)
	return run(ctx, &o, up)
}

// request returns the call that made the install. The first receipts lack that, and
// have only its outcome.
func (u *upgrade) request(needsOtherTargets bool) install.Request {
	r := u.receipt
	if r.Request != nil {
		return *r.Request
	}
	request := install.Request{Source: install.Name(r.Source), Kpack: r.Options.Kpack, AllowUnknown: true}
	// They list each member of a family, though the input needed only one.
	request.Targets = slices.DeleteFunc(slices.Clone(r.Options.Targets), func(target string) bool {
		return !slices.ContainsFunc(r.Files, func(f install.File) bool {
			return strings.Contains(string(f.Path), "/rocblas/") && strings.Contains(string(f.Path), target)
		})
	})
	if len(request.Targets) == 0 {
		request.Targets = r.Options.Targets
	}
	switch address, err := fetch.ParseURL(r.Source); {
	case r.Source == "stdin":
		request.Source = ""
	case err == nil && r.Version != "" && needsOtherTargets && !strings.Contains(address.Path, "-multiarch-"):
		request.Source, request.Mirror = install.Name(r.Version), address.ResolveReference(&url.URL{Path: "./"}).String()
	}
	return request
}

func (u *upgrade) inheritSource(o *Options, request install.Request) error {
	if o.Source == "" {
		o.Source = string(request.Source)
		_, missing := os.Stat(o.Source)
		if o.Source == "" || missing != nil && !release.IsSpec(o.Source) && !fetch.IsURL(o.Source) {
			return fault.Usage("%s was installed from %s, which cannot be read again as it is", o.Directory, u.receipt.Source).
				WithHint("give SOURCE, as in: rocm-prune upgrade %s stable", text.ShellWord(o.Directory))
		}
		if !release.IsSpec(o.Source) || o.Source == u.receipt.Version { // a channel is meant to move on
			o.SHA256 = cmp.Or(o.SHA256, request.SHA256)
		}
	}
	if release.IsSpec(o.Source) {
		o.Mirror, o.Platform, o.Tarball = cmp.Or(o.Mirror, request.Mirror), cmp.Or(o.Platform, request.Platform), cmp.Or(o.Tarball, request.Tarball)
	}
	return nil
}

func (u *upgrade) inheritChoices(o *Options, request install.Request) {
	old := u.receipt.Options
	inherit := func(list *[]string, earlier []string) {
		if len(text.SplitList(*list)) == 0 {
			*list = earlier
		}
	}
	inherit(&o.Targets, request.Targets)
	inherit(&o.Keep, old.Keep)
	inherit(&o.Drop, old.Drop)
	if inherit(&o.Only, old.Only); old.Only != nil { // so that --only all does not cost the packs
		request.Kpack = old.Kpack
	}
	o.Kpack, o.Profile, o.RulesFile = cmp.Or(o.Kpack, Kpack(request.Kpack)), cmp.Or(o.Profile, old.Profile), cmp.Or(o.RulesFile, string(request.RulesFile))
	o.StripComponents, o.Prefix = cmp.Or(o.StripComponents, old.StripComponents), cmp.Or(o.Prefix, old.Prefix)
	o.AllowUnknown, o.AllowMissing, o.Merge = o.AllowUnknown || request.AllowUnknown, o.AllowMissing || old.AllowMissing, o.Merge || old.Merge
}

// changes says how the next install differs from the one that is there.
func (u *upgrade) changes(next install.Origin, isRelease bool) (changes []string) {
	old := u.receipt.Origin
	compare := func(what, before, after string) {
		if before != after {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", what, cmp.Or(before, "none"), cmp.Or(after, "none")))
		}
	}
	list := func(items []string) string { return strings.Join(items, ", ") }
	compare("version", old.Version, next.Version)
	compare("source", old.Source, next.Source)
	compare("targets", list(old.Options.Targets), list(next.Options.Targets))
	compare("--only", list(old.Options.Only), list(next.Options.Only))
	compare("--kpack", old.Options.Kpack, next.Options.Kpack)
	compare("--profile", old.Options.Profile, next.Options.Profile)
	compare("--keep", list(old.Options.Keep), list(next.Options.Keep))
	compare("--drop", list(old.Options.Drop), list(next.Options.Drop))
	compare("--prefix", old.Options.Prefix, next.Options.Prefix)
	compare("--strip-components", fmt.Sprint(old.Options.StripComponents), fmt.Sprint(next.Options.StripComponents))
	if old.Options.Rules != next.Options.Rules {
		changes = append(changes, "rules: they are not those that the install was made with")
	}
	if !isRelease && old.Source == next.Source {
		changes = append(changes, "source: it is read again, as it may have other content by now")
	}
	return changes
}

// request returns the call as a later Upgrade can repeat it, which is without secrets.
func (j *job) request(inputTargets []string) *install.Request {
	o := j.opts
	request := &install.Request{
		Kpack: text.Fold(string(o.Kpack)), RulesFile: repeatablePath(o.RulesFile), AllowUnknown: o.AllowUnknown,
		SHA256: j.sha256, Platform: o.Platform, Tarball: o.Tarball,
	}
	if mirror, err := fetch.ParseURL(o.Mirror); err == nil {
		request.Mirror = strings.ReplaceAll(fetch.Redact(mirror), "%7Bchannel%7D", "{channel}")
	}
	switch address, err := fetch.ParseURL(o.Source); {
	case release.IsSpec(o.Source):
		request.Source = install.Name(text.Fold(o.Source))
	case err != nil:
		request.Source = repeatablePath(o.Source)
	case address.User == nil && address.RawQuery == "":
		request.Source = install.Name(fetch.Redact(address))
	}

	selection := j.filter.Policy().Selection
	for _, r := range selection.Requests {
		if !r.Detected || slices.Contains(inputTargets, r.Name) {
			_, isKnown := j.rules.Targets[r.Name]
			request.Targets, request.AllowUnknown = append(request.Targets, r.Name), request.AllowUnknown || r.Detected && !isKnown
		}
	}
	if selection.All || len(request.Targets) == 0 {
		request.Targets = j.targets()
	}
	return request
}

// repeatablePath returns a path as it holds from any directory, or "" for a stream.
func repeatablePath(path string) install.Name {
	absolute, err := osfile.Absolute(path)
	if path == "" || path == "-" || err != nil || osfile.InPlace(path) || path == "/dev/stdin" {
		return ""
	}
	return install.Name(absolute)
}
