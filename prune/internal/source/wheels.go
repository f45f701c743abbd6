package source

import (
	"cmp"
	"context"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/wheels"
)

// findWheels looks a release up on a package index, or in a folder, and offers its wheels as one input.
func (s Source) findWheels(ctx context.Context, opts Options) (Offer, error) {
	release, err := s.lookUpWheels(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := opts.acceptUnserved(release.Unserved, "wheel"); err != nil {
		return nil, err
	}
	// Like a file, a folder of wheels may have another content at any time.
	in := &Input{
		Kind: File, Name: s.Text, Version: release.Version.String(), Unserved: release.Unserved,
		content: &wheelSet{release: release, network: opts.Network}, trusted: release.Index, ChecksEachFile: true,
	}
	for _, wheel := range release.Wheels {
		in.Wheels = append(in.Wheels, wheel.FileName)
		if wheel.Package == opts.Query.Rules.Wheels.Devel {
			in.FileName = wheel.FileName
		}
	}
	if s.Kind == Release {
		// The core wheel is the one that every selection has, so its address names the release on its index.
		in.Kind, in.Name = Release, release.Wheels[0].String()
		in.found = s.describeFound(in, opts) + ", with " + text.Count(len(in.Wheels)-1, "more wheel")
	}
	return Offer{in}, nil
}

func (s Source) lookUpWheels(ctx context.Context, opts Options) (listing.WheelRelease, error) {
	platform, err := listing.ParsePlatform(opts.Platform)
	if err != nil {
		return listing.WheelRelease{}, err
	}
	query := opts.Query
	query.Filter, query.AllowMissing, query.Note = opts.Filter, opts.AllowMissing, opts.Note
	var releases []listing.WheelRelease
	if s.Kind == Release {
		client := newClient(opts.Network)
		defer client.Close()
		query.Spec = cmp.Or(query.Spec, s.Spec)
		releases, err = query.FindWheels(ctx, client, platform)
	} else {
		releases, err = query.FindWheelsIn(s.Text, platform)
	}
	if err != nil {
		return listing.WheelRelease{}, err
	}
	if s.Kind == Release || query.Spec == nil {
		return releases[0], nil
	}

	// The caller wants to stay on a version, and the folder may have got others since.
	for _, release := range releases {
		if query.Spec.Pins(release.Version.String()) {
			return release, nil
		}
	}
	err = fault.Unfit("%s does not have all the wheels of %s that are needed", s.Text, query.Spec).
		WithHint(`add them, or move to %s with "rocm-prune upgrade"`, releases[0].Version)
	return listing.WheelRelease{}, err
}

// A wheelSet is the content of an Input that is the wheels of one release.
type wheelSet struct {
	release listing.WheelRelease
	network archive.URLOptions

	sources []archive.RangeSource
	set     *wheels.Set // nil until open has read the wheels' directories
}

// open returns the devel wheel's tar, the only part that needs an index. The others have their directories.
func (w *wheelSet) open(ctx context.Context) (archive.Source, error) {
	if w.set == nil {
		err := w.openSources(ctx)
		if err == nil {
			w.set, err = wheels.Open(ctx, w.sources)
		}
		if err != nil {
			w.close()
			return nil, err
		}
	}
	return w.set.Devel(), nil
}

func (w *wheelSet) openSources(ctx context.Context) (err error) {
	if w.release.Index != nil {
		w.sources, err = w.openURLs()
		return err
	}
	for _, wheel := range w.release.Wheels {
		opened, err := archive.OpenFile(ctx, wheel.Path)
		if err != nil {
			return err
		}
		file, isRegular := opened.(archive.RangeSource)
		if !isRegular {
			opened.Close()
			return fault.Usage("%s is not a regular file", wheel.Path).WithHint("move it out of the folder")
		}
		w.sources = append(w.sources, file)
	}
	return nil
}

// openURLs opens the wheels on an index, so that they share their connections. The user's headers go only to those
// with the index's origin.
func (w *wheelSet) openURLs() ([]archive.RangeSource, error) {
	sources := make([]archive.RangeSource, len(w.release.Wheels))
	for _, isTrusted := range []bool{true, false} {
		var addresses []string
		var places []int
		for i, wheel := range w.release.Wheels {
			if fetch.IsSameOrigin(wheel.URL, w.release.Index) == isTrusted {
				addresses, places = append(addresses, wheel.URL.String()), append(places, i)
			}
		}
		network := w.network
		if !isTrusted {
			network.Header = nil
		}
		opened, err := archive.OpenURLs(addresses, network)
		if err != nil {
			return nil, err // nothing has been requested yet
		}
		for i, source := range opened {
			sources[places[i]] = source
		}
	}
	return sources, nil
}

func (w *wheelSet) read(ctx context.Context, opts archive.ReadOptions) (*archive.Reader, error) {
	if _, err := w.open(ctx); err != nil {
		return nil, err
	}
	return w.set.Read(ctx, opts)
}

func (w *wheelSet) close() {
	for _, opened := range w.sources {
		opened.Close()
	}
	w.sources, w.set = nil, nil
}
