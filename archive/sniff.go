package archive

import (
	"bytes"
	"context"
	"io"
	"path"
	"strings"
)

const zipMagicSize = 4

func hasZipMagic(start []byte) bool {
	const firstMember, emptyZip = "PK\x03\x04", "PK\x05\x06"
	return string(start) == firstMember || string(start) == emptyZip
}

// isZip reports whether a source starts as a zip does. It costs the download of a tarball no request.
func (r *Reader) isZip(source RangeSource) (bool, error) {
	server, isRemote := source.(*remote)
	if isRemote && !r.opts.Seek && !isNamedLikeZip(source.Name()) {
		return server.peekForZip(r.ctx), nil
	}
	probe, err := source.Probe(r.ctx)
	switch {
	case err != nil && !r.opts.Seek && isRemote, err == nil && !probe.HasRanges && !r.opts.Seek:
		return server.peekForZip(r.ctx), nil // whatever its name, it may be a tarball, which needs no ranges
	case err != nil, !probe.HasRanges, probe.Start != "PK":
		return false, err
	case isRemote && isNamedLikeZip(source.Name()):
		return true, nil
	}
	// A plain tar may start with "PK" too, as in PKG-INFO.
	in := source.checkedRanges(r.ctx, []Range{{End: min(zipMagicSize, probe.Size)}})
	defer in.Close()
	start, err := io.ReadAll(in)
	return hasZipMagic(start), err
}

// isNamedLikeZip reports whether it is better not to start a download of the whole file.
func isNamedLikeZip(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension == ".zip" || extension == ".whl"
}

// A download is a reading of a whole remote file that began before anybody asked for it.
type download struct {
	io.Reader
	body   io.Closer
	cancel context.CancelFunc
}

func (d *download) Close() error {
	d.cancel()
	return d.body.Close()
}

// peekForZip starts to download the file, and looks at its first bytes. Unless it is a zip,
// the next Open continues that download, and reports its error if it has failed.
func (r *remote) peekForZip(ctx context.Context) bool {
	r.dropPeeked()
	ctx, cancel := context.WithCancel(ctx)
	body := r.File.Open(ctx)
	start, _ := io.ReadAll(io.LimitReader(body, zipMagicSize)) // body repeats any error
	r.peeked = &download{io.MultiReader(bytes.NewReader(start), body), body, cancel}
	if hasZipMagic(start) {
		r.dropPeeked()
		return true
	}
	return false
}

func (r *remote) dropPeeked() {
	if r.peeked != nil {
		_ = r.peeked.Close() // it was only read
		r.peeked = nil
	}
}

func (r *remote) Open(ctx context.Context) io.ReadCloser {
	peeked := r.peeked
	if peeked == nil {
		return r.File.Open(ctx)
	}
	r.peeked = nil
	context.AfterFunc(ctx, peeked.cancel)
	return peeked
}
