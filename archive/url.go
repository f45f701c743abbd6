package archive

import (
	"context"
	"io"
	"sync"

	"github.com/rocm-prune/rocm-prune/archive/internal/index"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// URLOptions says how to download. The zero value gives the defaults. Its fields are:
//
//	Header       http.Header   // sent to the URL's host, and to none that it redirects to
//	StallTimeout time.Duration // silence that forces a reconnect; zero means 30s
//	Connections  int           // at most 64; zero adds connections while they raise the speed, up to 16
//	LimitRate    int64         // bytes a second over all connections; zero means no limit
//	Retries      int           // failures in a row that are retried; zero means the default, and negative none
//	HTTPClient   *http.Client  // nil means a client that honours the proxy variables
//	OnNote       func(string)  // is told of retries, from any goroutine; may be nil
type URLOptions = fetch.Options

// OpenURL returns the source at an http or https URL, which must be closed. Nothing is
// requested yet.
//
// A broken transfer resumes at its next byte, and more connections are added if
// they help. The first reply fixes the version of the file. Bytes of two
// versions are never mixed.
func OpenURL(address string, opts URLOptions) (RangeSource, error) {
	sources, err := OpenURLs([]string{address}, opts)
	if err != nil {
		return nil, err
	}
	return sources[0], nil
}

// OpenURLs is [OpenURL] for files that are downloaded together. They share their connections, and
// opts.Connections and opts.LimitRate apply to all of them at once. opts.Header is sent to the
// host of each. Close the sources only when all have been read.
func OpenURLs(addresses []string, opts URLOptions) ([]RangeSource, error) {
	if err := fetch.CheckHeader(opts.Header); err != nil {
		return nil, err
	}
	if opts.StallTimeout < 0 || opts.LimitRate < 0 || opts.Connections < 0 || opts.Connections > fetch.MaxConnections {
		return nil, fault.Usage("no option of a download can be negative, and there can be at most %d connections",
			fetch.MaxConnections)
	}
	client := fetch.NewClient(opts)
	closeClient := sync.OnceFunc(client.Close)
	sources := make([]RangeSource, len(addresses))
	for i, address := range addresses {
		u, err := fetch.ParseURL(address)
		if err != nil {
			return nil, err
		}
		client.Trust(u)
		sources[i] = &remote{File: client.File(u), fetcher: client, closeClient: closeClient}
	}
	return sources, nil
}

// A remote is a file on a server, with the client that fetches it.
type remote struct {
	*fetch.File
	fetcher     *fetch.Client
	closeClient func()

	// proved is the index that has last passed [Index.Prove]. A caller may prove an index before
	// it makes a Reader, which then need not fetch the landmarks again.
	proved *Index

	peeked *download // what peekForZip has begun, and Open will continue; may be nil
}

func (r *remote) Close() {
	r.dropPeeked()
	r.closeClient()
}

func (r *remote) client() *fetch.Client { return r.fetcher }
func (r *remote) version() string       { return index.Version(r.Address(), r.Validator()) }
func (r *remote) offersRanges() bool    { return r.OffersRanges() }

func (r *remote) checkedRanges(ctx context.Context, ranges []Range) io.ReadCloser {
	return r.AnyVersion().Ranges(ctx, ranges)
}

func (r *remote) openRest(ctx context.Context, from int64, isCheckedByCRC bool) io.ReadCloser {
	if isCheckedByCRC {
		r.ForgetVersion()
	}
	return r.OpenAt(ctx, from)
}
