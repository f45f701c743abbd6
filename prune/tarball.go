package prune

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/release"
	"github.com/rocm-prune/rocm-prune/rules"
)

const multiarch = "multiarch"

// openRelease finds the release that the source names, and its smallest tarball for
// the targets. A GPU that was only detected has no say in that unless AMD builds for it.
func (e *ends) openRelease(ctx context.Context) (*input, error) {
	j := e.job
	isKnown := func(target string) bool { _, ok := j.rules.Targets[target]; return ok }
	choosers, _ := usableTargets(j, isKnown)
	found, err := findRelease(ctx, j, j.opts.Tarball, choosers, j.warn)
	if err != nil {
		return nil, err
	}
	// The listing may know of a GPU that is newer than the rules.
	// An integrated GPU without a tarball of its own is not worth the multiarch one.
	var dispensable []string
	if j.opts.Tarball == "" {
		dispensable = setup.Dispensable(j.rules, j.filter.Policy().Selection, found.Tarballs)
	}
	usable, err := usableTargets(j, func(target string) bool {
		return (isKnown(target) || setup.TarballFor(j.rules, found.Tarballs, target) != "") && !slices.Contains(dispensable, target)
	})
	if err != nil {
		return nil, err
	}
	if !slices.Equal(usable, choosers) {
		if found, err = findRelease(ctx, j, j.opts.Tarball, usable, nil); err != nil {
			return nil, err
		}
	}

	indexed, err := e.indexedTarball(ctx, found, usable)
	if err != nil {
		return nil, err
	}
	isByIndex := false
	if indexed != "" {
		larger, err := findRelease(ctx, j, indexed, usable, nil)
		if err != nil {
			return nil, err
		}
		if e.hasRanges(ctx, larger) {
			found, isByIndex = larger, true
		}
	}

	in, err := e.openURL(found.Download, found.Listing)
	if err != nil {
		return nil, err
	}
	in.release, in.unserved = &found, text.Without(j.filter.Policy().Selection.Targets, usable)
	if len(in.unserved) > 0 {
		j.warn(fmt.Sprintf("this release has no tarball for this machine's %s, so ROCm will use only %s", strings.Join(in.unserved, ", "), strings.Join(usable, ", ")))
	}
	if spec := strings.TrimSpace(j.opts.Source); strings.HasSuffix(spec, found.Version) {
		j.note(fmt.Sprintf("ROCm %s is at %s", found.Version, found.URL))
	} else {
		j.note(fmt.Sprintf("%s is %s: %s", spec, found.Version, found.URL))
	}
	if isByIndex {
		j.note(fmt.Sprintf("the %s tarball costs the least, since there is an index of it", indexed))
	} else if j.opts.Tarball == "" {
		explainTarball(j, found, usable)
	}
	return in, nil
}

// hasRanges reports whether parts of a tarball can be fetched, without which its index is of no use.
func (e *ends) hasRanges(ctx context.Context, tarball release.Release) bool {
	in, err := e.openURL(tarball.Download, tarball.Listing)
	if err != nil {
		return false
	}
	defer in.source.Close()
	probe, err := in.source.(archive.RangeSource).Probe(ctx)
	return err == nil && probe.HasRanges
}

// indexedTarball returns a larger tarball that is cheaper to fetch because it has an index, or "".
func (e *ends) indexedTarball(ctx context.Context, found release.Release, targets []string) (string, error) {
	j := e.job
	address, err := fetch.ParseURL(found.Download)
	if err != nil {
		return "", err
	}
	fileName := func(tarball string) string {
		return strings.Replace(path.Base(address.Path), "-"+found.Tarball+"-", "-"+tarball+"-", 1)
	}
	isKept := func(tarball string) bool { return e.old.HasIndexOf(j.opts.Directory, fileName(tarball)) }
	if j.opts.Tarball != "" || j.isPlain || found.Tarball == multiarch || isKept(found.Tarball) {
		return "", nil
	}
	for _, tarball := range found.Tarballs {
		hasAll := setup.TarballFor(j.rules, []string{tarball}, targets...) != ""
		if (tarball == multiarch || hasAll) && isKept(tarball) {
			return tarball, nil
		}
	}
	if _, err := e.index.trust(found.Listing); err != nil {
		return "", err
	}
	if slices.Contains(found.Tarballs, multiarch) && !e.index.shelfHas(ctx, fileName(found.Tarball)) && e.index.shelfHas(ctx, fileName(multiarch)) {
		return multiarch, nil
	}
	return "", nil
}

func findRelease(ctx context.Context, j *job, tarball string, targets []string, warn func(string)) (release.Release, error) {
	o := j.opts
	if selection := j.filter.Policy().Selection; selection.All || len(selection.Targets) == 0 {
		targets = listTargets(selection)
	}
	return release.Find(ctx, o.Source, release.Options{
		Targets: targets, Rules: j.rules, AllowUnknown: true, // they have been checked
		Mirror: o.Mirror, Platform: o.Platform, Tarball: tarball, MaxAge: o.MaxAge,
		Retries: o.Retries, StallTimeout: o.StallTimeout, Header: o.Header, HTTPClient: o.HTTPClient, OnNote: j.note, OnWarning: warn,
	})
}

// usableTargets returns the named targets, and those detected ones that are built.
// With none of the detected ones left, a download would be in vain.
func usableTargets(j *job, isBuilt func(target string) bool) (usable []string, err error) {
	var unbuilt []string
	servesMachine := j.opts.AllowMissing
	for _, request := range j.filter.Policy().Selection.Requests {
		if request.Detected && !j.opts.AllowUnknown && !isBuilt(request.Name) {
			unbuilt = append(unbuilt, request.Name)
			continue
		}
		usable, servesMachine = append(usable, request.Members...), servesMachine || request.Detected
	}
	if len(unbuilt) > 0 && !servesMachine {
		err = fault.Unfit("AMD does not build ROCm for this machine's %s, as far as is known", strings.Join(unbuilt, ", ")).
			WithHint("name the target that it runs as with -t or HSA_OVERRIDE_GFX_VERSION; for a new GPU, add --allow-unknown")
	}
	return rules.SortTargets(usable), err
}

// explainTarball says what the choice of tarball saves, or what -t would.
func explainTarball(j *job, found release.Release, usable []string) {
	if found.Tarball != multiarch && len(usable) == 0 {
		j.note(fmt.Sprintf("no target's files are wanted, so the small %s tarball serves", found.Tarball))
		return
	}
	if found.Tarball != multiarch {
		j.note(fmt.Sprintf("the %s tarball has all the targets, and is a smaller download than multiarch", found.Tarball))
		return
	}
	var integrated []string
	for _, request := range j.filter.Policy().Selection.Requests {
		if request.Detected && slices.Contains(usable, request.Name) && slices.Contains(j.rules.Families["igpu-all"], request.Name) {
			integrated = append(integrated, request.Name)
		}
	}
	others := text.Without(usable, integrated)
	if smaller := setup.TarballFor(j.rules, found.Tarballs, others...); len(integrated) > 0 && len(others) > 0 && smaller != "" {
		j.warn(fmt.Sprintf("only the integrated %s makes this take the multiarch tarball; -t %s would take %s, which saves about three quarters of the download",
			strings.Join(integrated, ", "), strings.Join(others, ","), smaller))
	}
}
