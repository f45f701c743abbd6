package archive

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// URLOptions says how to download. The zero value gives the defaults.
type URLOptions struct {
	Header       http.Header   // sent to the URL's host, and to none that it redirects to
	StallTimeout time.Duration // silence that forces a reconnect; zero means 30s
	Connections  int           // at most 64; zero adds connections while they raise the speed, up to 16
	LimitRate    int64         // bytes a second over all connections; zero means no limit

	// Retries is how many consecutive failures are retried. Negative means none.
	// Zero means 6 or, once data has arrived, any number within five minutes.
	Retries int

	// HTTPClient makes the requests. If it is nil, a client that honours the
	// proxy variables is used. With HTTP/2, parallel ranges share one connection
	// and so gain no speed.
	HTTPClient *http.Client

	// OnNote is told of retries, from any goroutine. It may be nil.
	OnNote func(string)
}

// OpenURL returns the source at an http or https URL, which must be closed. Nothing is
// requested yet.
//
// A broken transfer resumes at its next byte, and more connections are added if
// they help. The first reply fixes the version of the file. Bytes of two
// versions are never mixed.
func OpenURL(address string, opts URLOptions) (RangeSource, error) {
	u, err := fetch.ParseURL(address)
	if err != nil {
		return nil, err
	}
	if err := fetch.CheckHeader(opts.Header); err != nil {
		return nil, err
	}
	if opts.StallTimeout < 0 || opts.LimitRate < 0 || opts.Connections < 0 || opts.Connections > fetch.MaxConnections {
		return nil, fault.Usage("no option of a download can be negative, and there can be at most %d connections", fetch.MaxConnections)
	}
	client := fetch.NewClient(fetch.Options{
		Header: opts.Header, Retries: opts.Retries, Stall: opts.StallTimeout, Connections: opts.Connections,
		LimitRate: opts.LimitRate, HTTPClient: opts.HTTPClient, Note: opts.OnNote,
	})
	client.Trust(u)
	return &remote{File: client.File(u), client: client}, nil
}

// A remote is a file on a server, with the client that fetches it.
type remote struct {
	*fetch.File
	client *fetch.Client

	// The cached result of checkLandmarks. A caller may verify an index before it
	// makes a Reader, which then need not fetch the landmarks again.
	recognised     *index.Index
	hasOneChecksum bool
}

func (r *remote) Close() { r.client.Close() }

func (r *remote) Probe(ctx context.Context) (Probe, error) {
	probe, err := r.File.Probe(ctx)
	return Probe{Size: probe.Size, HasRanges: probe.HasRanges, HasVersion: probe.HasVersion}, err
}

func (r *remote) Ranges(ctx context.Context, ranges []Range) io.ReadCloser {
	return r.File.Ranges(ctx, convertRanges[fetch.Range](ranges))
}

func (r *remote) version() string    { return index.Version(r.Address(), r.Validator()) }
func (r *remote) offersRanges() bool { return r.OffersRanges() }

func (r *remote) arrived(int64) (int64, bool) { return r.client.Arrived() }

func (r *remote) firstBytes(ctx context.Context) (string, error) {
	probe, err := r.File.Probe(ctx)
	return probe.Start, err
}

func (r *remote) checkLandmarks(ctx context.Context, x *index.Index) (bool, error) {
	if r.recognised != x {
		hasOneChecksum, err := readLandmarks(ctx, x, r.AnyVersion().Ranges)
		if err != nil {
			return false, err
		}
		r.recognised, r.hasOneChecksum = x, hasOneChecksum
	}
	return r.hasOneChecksum, nil
}

func (r *remote) indexedRanges(ctx context.Context, ranges []fetch.Range) io.ReadCloser {
	return r.AnyVersion().RangesOrWhole(ctx, ranges)
}

func (r *remote) openRest(ctx context.Context, from int64, isCheckedByCRC bool) io.ReadCloser {
	if isCheckedByCRC {
		r.ForgetVersion()
	}
	return r.OpenAt(ctx, from)
}

func (r *remote) queue(ctx context.Context, _ int64) (io.ReadCloser, func(fetch.Range)) {
	queue := r.Queue(ctx)
	return queue, queue.Add
}
