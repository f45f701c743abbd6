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

// unknown stands for a size or an end offset that the server has not reported.
const unknown = -1

// ErrChanged is the cause when two replies are not of one version of the file.
var ErrChanged = errors.New("the file changed on the server during the download")

// A File is one version of the file at a URL: the version that the first reply
// had.
//
// Only a strong ETag proves that two replies have the same version. A different
// size, date or weak ETag proves that they do not. If neither is proved, the
// File is in doubt until two whole reads give the same checksum.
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
	sum     *uint32 // CRC of the first whole read; nil until it has ended
	from    int64   // the offset at which that read began
}

// A version is what a reply tells about the file.
type version struct {
	size           int64
	etag, modified string
	isOpen         bool // only size is fixed; the next reply sets etag and modified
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

// Validator returns the strong ETag, or else the Last-Modified date, or "" if
// no reply had either.
func (f *File) Validator() string {
	known := f.known()
	if known.isStrong() {
		return known.etag
	}
	return known.modified
}

// AnyVersion returns a File for the same URL that only requires its replies to
// have the right size. It is for a caller that verifies every byte itself, and
// works even if the ETag differs between a server's nodes.
func (f *File) AnyVersion() *File {
	other := f.client.File(f.url)
	other.ignoresValidators, other.version = true, &version{size: f.Size()}
	return other
}

// ForgetVersion forgets the ETag and date, so that the next reply sets them
// anew. The caller must not rely on any byte of the earlier replies.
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

// admit checks that a reply has the same version as the first reply.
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

// beginWholeReading notes that a read to the end of the file starts at from. It
// discards the checksum of an earlier read that started elsewhere.
func (f *File) beginWholeReading(from int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if from != f.from {
		f.from, f.sum = from, nil
	}
}

// compare records the checksum of the first whole read, or compares a later
// read's checksum with it.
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

// Confirm verifies that all bytes read so far come from one version of the
// file. If the server's headers leave that in doubt, it reads the file again
// and compares the checksum with that of the earlier whole read. Bytes read as
// ranges have no such checksum, so doubt about them is an error.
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
	f.client.OnNote("reading the file again: it came in several replies, and neither an ETag nor one " +
		"checksum shows that they agree")
	again := f.OpenAt(ctx, from)
	_, err := io.Copy(io.Discard, again)
	return errors.Join(err, again.Close())
}
