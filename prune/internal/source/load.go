package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A remote index is optional, so a slow server must not hold up the run. The
// download may wait for remotePatience. Each byte received earns waiting time
// back, at leastRemoteRate.
const (
	remotePatience  = 5 * time.Second
	leastRemoteRate = 100_000 // bytes a second
	remoteRetries   = 2
)

var (
	errTooSlow  = errors.New("it does not arrive within a few seconds")
	errTooLarge = errors.New("it is past the limit of 256 MiB for an index")
	errStream   = errors.New("the source is a stream")
)

// A loadResult is an index, or why a candidate is of no use.
type loadResult struct {
	index        *archive.Index
	err          error
	isAnIndex    bool // the file is an index, though perhaps of another tarball
	isUnanswered bool // err came from the tarball's server, and may be temporary
}

// load reads a candidate and caches the result. If the index's header gives
// another size than the tarball has, the rest of the index is not read.
func (w *Ways) load(ctx context.Context, c candidate) loadResult {
	if result, ok := w.loaded[c.key()]; ok {
		return result
	}
	var result loadResult
	result.index, result.err = w.read(ctx, c, func(indexedSize int64) error {
		result.isAnIndex = indexedSize > 0
		if c.input.FileName == "" {
			return errStream
		}
		probe, err := c.input.probe(ctx)
		switch {
		case err != nil:
			result.isUnanswered = true
			return err
		case !probe.HasRanges:
			result.isUnanswered = probe.Size != indexedSize // another size suggests a login page, not the tarball
			return archive.ErrNoRanges
		case indexedSize > 0 && probe.Size != indexedSize:
			return archive.ErrIndexMismatch
		}
		return nil
	})
	w.loaded[c.key()] = result
	return result
}

// read loads an index. It first passes the tarball size in the index's header
// to accept, and stops if accept fails.
func (w *Ways) read(ctx context.Context, c candidate, accept func(indexedSize int64) error) (*archive.Index, error) {
	file, err := w.open(ctx, c)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := bufio.NewReaderSize(file, archive.IndexPeekSize)
	start, err := in.Peek(archive.IndexPeekSize)
	if err != nil && err != io.EOF {
		return nil, err
	}
	indexedSize, err := archive.PeekIndex(start)
	if err == nil {
		err = accept(indexedSize)
	}
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(in, archive.MaxIndexSize+1))
	if err != nil {
		return nil, err
	}
	x, err := archive.ParseIndex(data)
	if err == nil && x.IsPartial() && (c.stored == nil || !c.stored.MayBePartial) { // the file is truncated
		return nil, archive.ErrIndexDamaged
	}
	return x, err
}

func (w *Ways) open(ctx context.Context, c candidate) (io.ReadCloser, error) {
	if c.place.url != nil {
		// An index says what the tarball's bytes mean, so it needs the same protection.
		if tarball := c.input.trusted; tarball != nil {
			if err := fetch.CheckStaysSecure(tarball, c.place.url); err != nil {
				return nil, err
			}
		}
		return w.openRemote(ctx, c), nil
	}
	info, err := os.Stat(c.place.path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() == 0: // an empty file, as from mktemp, counts as missing
		return nil, fs.ErrNotExist
	case info.Size() > archive.MaxIndexSize:
		return nil, errTooLarge
	}
	return os.Open(c.place.path)
}

// A remoteIndex is the body of an index on a server, with a limit on the time spent waiting for it.
type remoteIndex struct {
	io.ReadCloser
	client    *fetch.Client
	cancel    context.CancelCauseFunc
	allowance time.Duration
}

func (w *Ways) openRemote(ctx context.Context, c candidate) *remoteIndex {
	network := w.opts.Network
	network.Retries, network.OnNote = cmp.Or(network.Retries, remoteRetries), nil
	r := &remoteIndex{client: newClient(network), allowance: remotePatience}
	if trusted := c.input.trusted; trusted != nil {
		r.client.Trust(trusted)
	}
	ctx, r.cancel = context.WithCancelCause(ctx)
	r.ReadCloser = r.client.File(c.place.url).Open(ctx)
	return r
}

func (r *remoteIndex) Read(p []byte) (int, error) {
	start, deadline := time.Now(), time.AfterFunc(r.allowance, func() { r.cancel(errTooSlow) })
	defer deadline.Stop()
	n, err := r.ReadCloser.Read(p)
	r.allowance = min(remotePatience, r.allowance-time.Since(start)+time.Duration(n)*time.Second/leastRemoteRate)
	return n, err
}

func (r *remoteIndex) Close() error {
	defer r.client.Close()
	defer r.cancel(nil)
	return r.ReadCloser.Close()
}

// explainNoIndex says why the index that --index names for a tarball is not used.
func (w *Ways) explainNoIndex(in *Input) {
	note, warn := w.opts.Note, w.opts.Warn
	place := w.opts.Index.of(in.FileName)
	result := w.loaded[candidateKey{in, place.String()}]
	isLocal := place.url == nil
	switch err := result.err; {
	case !w.opts.Index.IsSet(), isLocal && errors.Is(err, fs.ErrNotExist):
	case !place.IsSet():
		note("the shelf is not used, since the source has no file name")
	case err == nil && result.index.HasSHA256():
		note(fmt.Sprintf("the index %s has another digest than --sha256, and is not used", place))
	case err == nil:
		warn(fmt.Sprintf("the index %s has no SHA-256 to check, and is not used", place))
	case errors.Is(err, errStream):
		warn("an index cannot be used with a stream; give SOURCE as a file or URL")
	case errors.Is(err, archive.ErrIndexMismatch) && isLocal:
		note(fmt.Sprintf("the index %s is of another tarball, and will be replaced", place))
	case errors.Is(err, archive.ErrIndexMismatch):
		warn(fmt.Sprintf("the index %s is of another tarball; reading the whole tarball", place))
	case errors.Is(err, archive.ErrIndexUnproved):
		note(fmt.Sprintf("the index %s is not used: %v", place, err))
	case errors.Is(err, archive.ErrNoRanges), result.isUnanswered:
		warn("the server does not serve byte ranges, so the index is of no use; reading the whole tarball")
	case errors.Is(err, archive.ErrIndexDamaged) && isLocal:
		warn(fmt.Sprintf("the index %s is damaged, and will be written anew", place))
	case w.opts.Index.IsShelf && fetch.IsMissing(err):
		note(fmt.Sprintf("the shelf has no %s; reading the whole tarball", place))
	case !isLocal && !w.opts.Index.IsShelf:
		warn(fmt.Sprintf("cannot use %s as an index: %v; reading the whole tarball. If it is a shelf, end it with /",
			place, err))
	default:
		warn(fmt.Sprintf("cannot use %s as an index: %v; leaving it alone, and reading the whole tarball",
			place, fault.Bare(err)))
	}
}
