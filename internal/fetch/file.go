package fetch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// unknown is a size or an end that the server has not told.
const unknown = -1

// ErrChanged is the cause when two replies are not of one version of the file.
var ErrChanged = errors.New("the file changed on the server during the download")

// A File is one version of what a URL names: the one of the first reply.
//
// Only a strong ETag proves that two replies are of one version. A differing
// size, date or weak ETag proves that they are not. Where neither can be told,
// the File is in doubt until it has been read twice with the same checksum.
type File struct {
	client *Client
	url    *url.URL
	isPage bool

	ignoresValidators bool

	probe        atomic.Pointer[Probe]
	offersRanges atomic.Bool
	readInParts  atomic.Bool

	mu      sync.Mutex
	version *version
	doubt   bool
	sum     *uint32 // of the first whole reading
	from    int64   // where that has begun
}

// A version is what a reply tells about the file.
type version struct {
	size           int64
	etag, modified string
	isOpen         bool // only the size counts yet
}

func (v version) isStrong() bool { return strings.HasPrefix(v.etag, `"`) }

// File returns the file at u. Nothing is requested yet.
func (c *Client) File(u *url.URL) *File { return &File{client: c, url: u} }

// Name returns the URL without its secrets.
func (f *File) Name() string { return Redact(f.url) }

// Size returns the size, or -1 while no reply has told it.
func (f *File) Size() int64 { return f.known().size }

// Address returns the URL with its query, which may be a secret, but without credentials.
func (f *File) Address() string { return Redact(f.url) + "?" + f.url.RawQuery }

// Validator returns the strong ETag, or else the date, or "" if no reply has told either.
func (f *File) Validator() string {
	known := f.known()
	if known.isStrong() {
		return known.etag
	}
	return known.modified
}

// AnyVersion returns the file for a caller that checks each byte itself. Its replies need only
// have the right size, so a server whose ETag changes from node to node serves too.
func (f *File) AnyVersion() *File {
	other := f.client.File(f.url)
	other.ignoresValidators, other.version = true, &version{size: f.Size()}
	return other
}

// ForgetVersion lets the next reply name the version. It is for a caller that uses no byte of the
// earlier ones.
func (f *File) ForgetVersion() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.version, f.doubt = &version{size: f.version.size, isOpen: true}, false
}

func (f *File) hasAnswered() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.version != nil
}

func (f *File) known() version {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.version == nil {
		return version{size: unknown}
	}
	return *f.version
}

// admit checks a reply against the first one.
func (f *File) admit(header http.Header, size int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	got, want := version{size: size, etag: header.Get("ETag"), modified: header.Get("Last-Modified")}, f.version
	differ := func(a, b string) bool {
		return a != "" && b != "" && strings.TrimPrefix(a, "W/") != strings.TrimPrefix(b, "W/")
	}
	switch {
	case want == nil:
		f.version = &got
		return nil
	case got.size != unknown && want.size != unknown && got.size != want.size, differ(got.etag, want.etag):
		return ErrChanged
	case want.isOpen:
		want.etag, want.modified, want.isOpen = got.etag, got.modified, false
	case f.ignoresValidators, got.isStrong() && want.isStrong():
	case differ(got.modified, want.modified):
		return ErrChanged
	default:
		f.doubt = true
	}
	want.size = max(want.size, got.size)
	return nil
}

// beginWholeReading forgets the checksum of a reading from another offset.
func (f *File) beginWholeReading(from int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if from != f.from {
		f.from, f.sum = from, nil
	}
}

// compare takes the checksum of a whole reading.
func (f *File) compare(sum uint32) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.sum == nil:
		f.sum = &sum
	case *f.sum != sum:
		return ErrChanged
	default:
		f.doubt = false
	}
	return nil
}

// Confirm makes sure that all that has been read is of one version. If the server has
// left that in doubt, it reads the file once more, and compares that with the whole
// reading before. Ranges have nothing to be compared with, so doubt about them is an error.
func (f *File) Confirm(ctx context.Context) error {
	f.mu.Lock()
	doubt, wasReadWhole, from := f.doubt, f.sum != nil, f.from
	f.mu.Unlock()
	if !doubt {
		return nil
	}
	if !wasReadWhole || f.readInParts.Load() && f.known().isStrong() {
		return fault.Failed("%s came in parts, and no ETag shows that they agree: perhaps %w", f.Name(), ErrChanged).
			WithHint("run again, and read all of it")
	}
	f.client.Note("reading the file again: it came in several replies, and neither an ETag nor one checksum shows that they agree")
	again := f.OpenAt(ctx, from)
	_, err := io.Copy(io.Discard, again)
	return errors.Join(err, again.Close())
}
