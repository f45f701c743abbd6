package source

import (
	"context"
	"net/url"
	"path"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
)

// A oneArchive is the content of an Input that is a single tarball or zip: a stream, a file or a URL.
type oneArchive struct {
	dial   func(context.Context) (archive.Source, error)
	opened archive.Source
}

func (a *oneArchive) open(ctx context.Context) (archive.Source, error) {
	if a.opened == nil {
		opened, err := a.dial(ctx)
		if err != nil {
			return nil, err
		}
		a.opened = opened
	}
	return a.opened, nil
}

func (a *oneArchive) read(ctx context.Context, opts archive.ReadOptions) (*archive.Reader, error) {
	opened, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	return archive.NewReader(ctx, opened, opts)
}

func (a *oneArchive) close() {
	if a.opened != nil {
		a.opened.Close()
		a.opened = nil
	}
}

func stdinInput(opts Options) *Input {
	dial := func(context.Context) (archive.Source, error) { return archive.Stream(opts.Stdin), nil }
	return &Input{Kind: Stream, Name: "stdin", content: &oneArchive{dial: dial}}
}

// fileInput returns the archive in a file or a FIFO.
func fileInput(s Source) *Input {
	dial := func(ctx context.Context) (archive.Source, error) { return archive.OpenFile(ctx, s.Text) }
	fileName := filepath.Base(s.Text)
	in := &Input{Kind: s.Kind, Name: s.Text, Version: listing.VersionOf(fileName), content: &oneArchive{dial: dial}}
	if s.Kind == File {
		in.FileName = fileName
	}
	return in
}

// urlInput returns the archive at address. The user's headers are sent only if address has the same
// origin as trusted.
func urlInput(address, trusted *url.URL, network archive.URLOptions) *Input {
	if !fetch.IsSameOrigin(address, trusted) {
		network.Header = nil
	}
	dial := func(context.Context) (archive.Source, error) { return archive.OpenURL(address.String(), network) }
	fileName := path.Base(address.Path)
	return &Input{
		Kind: URL, Name: fetch.Redact(address), FileName: fileName, Version: listing.VersionOf(fileName),
		content: &oneArchive{dial: dial}, trusted: trusted,
	}
}

// newClient returns a client with the options of a download, for a listing or an index.
func newClient(network archive.URLOptions) *fetch.Client {
	network.Connections = 1
	return fetch.NewClient(network)
}
