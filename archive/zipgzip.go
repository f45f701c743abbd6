package archive

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/zipfile"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// AsGzip returns the content of a File as a gzip file, without decoding it. So a tar inside a zip
// can be read, indexed and resumed as any tarball. Its trailer has the CRC from the zip's
// directory. The source is valid until that of the zip is closed.
func (m Member) AsGzip(ctx context.Context) (RangeSource, error) {
	gzip, err := zipfile.AsGzip(m.stored, m.zip.opener(ctx))
	if err != nil {
		return nil, err
	}
	return &gzipMember{zip: m.zip.source, gzip: gzip}, nil
}

// A gzipMember is the source that [Member.AsGzip] returns. It is one gzip member with a fixed
// trailer, so its CRC detects any change of the zip, and it needs no version.
type gzipMember struct {
	zip  RangeSource
	gzip *zipfile.Gzip
}

func (g *gzipMember) Name() string                  { return g.zip.Name() }
func (g *gzipMember) Size() int64                   { return g.gzip.Size() }
func (g *gzipMember) Confirm(context.Context) error { return nil }
func (g *gzipMember) Close()                        {}
func (g *gzipMember) client() *fetch.Client         { return g.zip.client() }
func (g *gzipMember) version() string               { return "" }
func (g *gzipMember) offersRanges() bool            { return true }

func (g *gzipMember) Probe(context.Context) (Probe, error) {
	return Probe{Size: g.Size(), HasRanges: true, Start: gzipMagic}, nil
}

func (g *gzipMember) Open(ctx context.Context) io.ReadCloser { return g.openRest(ctx, 0, true) }

func (g *gzipMember) openRest(ctx context.Context, from int64, _ bool) io.ReadCloser {
	return g.Ranges(ctx, []Range{{Start: from, End: g.Size()}})
}

func (g *gzipMember) checkedRanges(ctx context.Context, ranges []Range) io.ReadCloser {
	return g.Ranges(ctx, ranges)
}

func (g *gzipMember) Ranges(ctx context.Context, ranges []Range) io.ReadCloser {
	inZip := make([]Range, len(ranges))
	for i, r := range ranges {
		inZip[i] = g.gzip.InZip(r)
	}
	data := g.zip.checkedRanges(ctx, inZip)
	parts := make([]io.Reader, len(ranges))
	for i, r := range ranges {
		parts[i] = g.gzip.Read(r, data)
	}
	return readCloser{io.MultiReader(parts...), data}
}

type readCloser struct {
	io.Reader
	io.Closer
}
