package source

import (
	"context"
	"io"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Options says how to find and read a source.
type Options struct {
	// Query says how to look a release up. A nil Spec means the source's own.
	Query    listing.Query
	Platform string
	Wheels   bool // take a release from its wheels, and a directory as a folder of wheels

	Filter       *rules.Filter
	AllowMissing bool

	SHA256      string // the digest that the input must have; may be empty
	WantsSHA256 bool   // the report is to have the input's digest
	Index       Place
	Seek        bool
	IsDryRun    bool

	Stdin      io.Reader // may be nil
	Output     string    // the result's path, which is skipped if it lies inside a directory source
	Network    archive.URLOptions
	Note, Warn func(string)

	// NoRootLookup reads a directory itself, even if its links lead to a tree elsewhere, as those of /opt/rocm do.
	NoRootLookup bool

	// VetDirectory may refuse the tree of a directory source. It returns the tree's version, or "".
	VetDirectory func(ctx context.Context, root string) (version string, err error)
}

// An Offer is the inputs that could serve a run, the smallest first. There is at least one.
type Offer []*Input

// Find returns the input with a Name, or nil.
func (o Offer) Find(name string) *Input {
	if i := slices.IndexFunc(o, func(in *Input) bool { return in.Name == name }); i >= 0 {
		return o[i]
	}
	return nil
}

// Close closes all inputs that are open.
func (o Offer) Close() {
	for _, in := range o {
		in.content.close()
	}
}

// Resolve finds the inputs of a source. It opens none of them.
func (s Source) Resolve(ctx context.Context, opts Options) (Offer, error) {
	switch {
	case opts.Wheels && s.Kind != Missing:
		return s.findWheels(ctx, opts)
	case s.Kind == Release:
		return s.findTarballs(ctx, opts)
	case s.Kind == URL:
		return Offer{urlInput(s.url, s.url, opts.Network)}, opts.checkBuilt(opts.unbuilt())
	case s.Kind == Missing:
		return nil, s.missing()
	case s.Kind == Directory:
		in, err := directoryInput(ctx, s.Text, opts)
		return Offer{in}, err
	case !s.IsStdin():
		return Offer{fileInput(s)}, nil
	case opts.Stdin == nil:
		return nil, fault.Usage("there is no source").WithHint("give a path, a URL, a release or a reader")
	}
	return Offer{stdinInput(opts)}, nil
}
