package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"iter"
	"strings"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/seek"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// ReadOptions says how to read. The zero value reads every entry, on all CPUs.
type ReadOptions struct {
	Threads int // zero means the CPUs that the process may use

	// Want chooses the entries that All yields; nil means all entries. It is
	// called once for each entry, and an error from it ends the loop.
	Want func(Info) (bool, error)

	// Has reports whether the caller already has the content of a wanted entry,
	// judging by its ContentHash or Checksums. Such an entry is not fetched, and
	// is yielded without content: see [Entry.IsOmitted]. Has is asked only about
	// the entries of an Index, and about files with Checksums. It may be nil.
	Has func(Info) bool

	SHA256 string // the digest that the input must have, in hex; empty skips the check
	Digest bool   // compute Summary.SHA256, which takes time

	// Index lets the Reader fetch and verify only the ranges of the wanted
	// entries. With a partial index, the Reader then reads the rest of the
	// source, and checks gzip's CRC of the whole. SHA256, Digest and MakeIndex
	// need an index for which [Index.HasSHA256] is true.
	Index *Index

	// MakeIndex asks for Summary.Index, with a SHA-256. It cannot be combined
	// with a complete Index.
	MakeIndex bool

	// IndexLog also asks for Summary.Index, but without a SHA-256 unless another
	// option needs one. The growing index is written to IndexLog about every 2
	// MiB, and more often on a slow network. [ParseIndex] accepts the bytes
	// written up to any point, so that a later Reader can resume from there.
	// After a failed Write, nothing more is written. Nothing is written with a
	// complete Index, or if the input is not gzip.
	IndexLog io.Writer

	// Seek skips large unwanted files of a gzip [RangeSource], where that saves
	// time. The length in gzip's trailer shows that no entry was missed, but
	// gzip's CRC is not checked. Seek cannot be combined with SHA256, Digest,
	// Index, MakeIndex or IndexLog.
	Seek bool

	// Group tells a new index which entries belong together. The index places
	// restart points where the group changes, so that later reads can start there
	// cheaply. If Group is nil, it places them every 512 KiB. Group is called for
	// each entry, right after Want.
	Group func(Info) string

	// OnProgress may be nil. It is called from another goroutine, ten times a second
	// and at both ends of each reading.
	OnProgress func(Progress)
}

func (opts *ReadOptions) needsSHA256() bool {
	return opts.SHA256 != "" || opts.Digest || opts.MakeIndex
}

// check refuses malformed and conflicting options.
func (opts *ReadOptions) check() error {
	digest, err := hex.DecodeString(opts.SHA256)
	switch {
	case err != nil || len(digest) != 0 && len(digest) != sha256.Size:
		return fault.Usage("the digest to check is not a SHA-256").WithHint("it takes 64 hex digits")
	case opts.Seek && (opts.Index != nil || opts.IndexLog != nil || opts.needsSHA256()):
		return fault.Usage("Seek cannot be combined with a digest or an index")
	case opts.Index == nil:
		return nil
	case opts.MakeIndex && !opts.Index.IsPartial():
		return fault.Usage("MakeIndex cannot be combined with a complete Index")
	case opts.needsSHA256() && !opts.Index.HasSHA256():
		return fault.Usage("the index has no SHA-256").WithHint("use an index that has one, or leave out SHA256, Digest and MakeIndex")
	}
	return nil
}

// A Summary is what a Reader has learnt.
type Summary struct {
	BytesRead int64 // read from the source, over all passes so far
	Arrived   int64 // BytesRead, plus bytes that were received but never read
	ToRead    int64 // bytes that All will fetch; set by NewReader for a zip, a Union or an Index

	// IsListed says that NewReader has already offered every entry to Want, as it
	// does for a zip or with a complete Index.
	IsListed bool

	// SHA256 is the digest of the whole input, in hex, if an option asked for it
	// or the Index has it. It is set once All has ended without an error or, with
	// a complete Index, from the start.
	SHA256 string

	// Index is what MakeIndex or IndexLog asked for, once All has ended without an error.
	// It is nil unless the input is gzip.
	Index *Index

	// Resumable is how many bytes of the source a later Reader need not fetch
	// again. That Reader must use the index written to IndexLog or, with a
	// complete Index, reuse the entries that were fully fetched. In a [Union] it
	// needs no index to reuse the zips' members. Resumable is set when All ends,
	// and is zero if the source has no ranges.
	Resumable int64

	// CanResume is set when All ends, if the source has ranges and an index was
	// used or logged. It is always set for a [Union].
	CanResume bool

	// HasSkipped is set as soon as Seek has left out some of the input.
	HasSkipped bool

	// Skippable is an upper bound on the bytes that Seek would have saved. It is
	// set when the whole source is read.
	Skippable int64
}

// A Reader reads the entries of one source. Its goroutines run only inside the
// loops over its iterators, so it need not be closed. It is not safe for concurrent use.
type Reader struct {
	ctx    context.Context
	source Source // nil in the Reader of a list, of a Union, or of an index alone
	listed []DiskEntry
	zips   *zipListing // nil unless the source is a zip, or the Reader is of a Union
	tar    *unionTar   // nil unless the Reader is of a Union with a tar
	opts   ReadOptions

	clients []*fetch.Client // what downloads the inputs; empty if they are local

	bytesRead atomic.Int64
	summary   Summary
	wanted    selection    // from opts.Index
	offsets   seek.Offsets // maps the provisional offsets that a seeking All has yielded to true offsets
	started   bool
	watch     *watch // reports the progress of the running All or Reread
}

// NewReader returns a Reader of source. Cancelling ctx ends any reading with the
// context's cause.
//
// A zip must be a [RangeSource]. NewReader reads its directory and calls Want for
// every member, and only the wanted members are fetched unless SHA256, or Digest of a
// local file, needs every byte. Seek, MakeIndex and IndexLog have no effect on a zip.
//
// With Seek, NewReader fails with [ErrCannotSeek] if the source does not allow
// seeking. With an index, it fails if [Index.Prove] does. Otherwise it calls Want
// for every entry of the index, so that a caller can stop before any entry is fetched.
//
// With a complete Index, source may be nil. The index is then trusted, and
// reading fails unless Has returns true for every wanted entry.
func NewReader(ctx context.Context, source Source, opts ReadOptions) (*Reader, error) {
	r, err := newReader(ctx, opts)
	if err != nil {
		return nil, err
	}
	if source == nil && (opts.Index == nil || opts.Index.IsPartial()) {
		return nil, fault.Usage("a Reader needs a source, or a complete index")
	}
	r.source = source
	if source != nil {
		r.countArrivalsOf(source)
	}
	if err := r.prepare(); err != nil {
		return nil, err
	}
	return r, nil
}

// prepare finds out how the source will be read, and lists what can be listed beforehand.
func (r *Reader) prepare() error {
	if r.opts.Index != nil {
		return r.chooseFromIndex()
	}
	if source, ok := r.source.(RangeSource); ok {
		isZip, err := r.isZip(source)
		if err != nil {
			return err
		}
		if isZip {
			return r.chooseFromZip(source)
		}
	}
	if r.opts.Seek {
		return r.checkSeekable()
	}
	return nil
}

func newReader(ctx context.Context, opts ReadOptions) (*Reader, error) {
	opts.Threads, opts.SHA256 = piece.Threads(opts.Threads), strings.ToLower(opts.SHA256)
	if opts.Want == nil {
		opts.Want = func(Info) (bool, error) { return true, nil }
	}
	return &Reader{ctx: ctx, opts: opts}, opts.check()
}

// All yields the wanted entries, each valid until the next. It can be used once.
//
// An error comes last, with a nil entry. The loop ends without an error only
// when everything read has been verified: by the input's checksums, by an index
// or, with Seek, by gzip's length alone. Entries come in the archive's order,
// except that entries which a seek jumped over by mistake come last.
func (r *Reader) All() iter.Seq2[*Entry, error] {
	return r.read(func() ([]passOpener, error) {
		if r.started {
			return nil, fault.Usage("the entries have been read already").WithHint("use Reread, or a new Reader")
		}
		r.started = true
		if toRead := r.summary.ToRead; r.zips != nil || r.opts.Index != nil {
			r.watch.expect(func() int64 { return toRead })
		}
		return r.firstPasses(), nil
	})
}

// firstPasses returns the passes of All.
func (r *Reader) firstPasses() []passOpener {
	members := func() (*pass, error) { return r.openMembers(r.zips.wanted) }
	indexed := func() (*pass, error) { return r.openIndexed(r.wanted) }
	switch {
	case r.tar != nil:
		return append([]passOpener{members}, r.tar.firstPasses()...)
	case r.zips != nil:
		return []passOpener{members}
	case r.opts.Index != nil && r.opts.Index.IsPartial():
		return []passOpener{indexed, r.openRest}
	case r.opts.Index != nil:
		return []passOpener{indexed}
	case r.source == nil:
		return []passOpener{func() (*pass, error) { return r.openListed(r.opts.Want), nil }}
	case r.opts.Seek:
		return []passOpener{func() (*pass, error) { return r.openSeeking(), nil }}
	}
	return []passOpener{r.openFirst}
}

// Omitted yields the entries that All will not fetch, because Has returned true for them.
func (r *Reader) Omitted() iter.Seq[Info] {
	return func(yield func(Info) bool) {
		if r.zips != nil {
			for _, m := range r.zips.wanted {
				if m.isOmitted && !yield(m.Info) {
					return
				}
			}
		}
		if r.tar != nil {
			for inTar := range r.tar.inner.Omitted() {
				if info, _, _ := r.tar.inTree(inTar); !yield(info) { // Want has seen any error
					return
				}
			}
		}
		for _, offset := range r.wanted.omitted {
			if !yield(listedInfo(r.wanted.index.At(offset))) {
				return
			}
		}
	}
}

// Summary returns what the Reader has learnt so far.
func (r *Reader) Summary() Summary {
	summary := r.summary
	if r.tar != nil {
		summary.Index = r.tar.inner.summary.Index
		summary.Resumable += r.tar.inner.summary.Resumable
	}
	summary.BytesRead = r.totalRead()
	summary.Arrived, _ = r.arrived()
	return summary
}

// read yields the entries of some passes, one after the other.
func (r *Reader) read(listPasses func() ([]passOpener, error)) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		r.watch = r.newWatch()
		passes, err := listPasses()
		wantsMore := true
		for i := 0; i < len(passes) && wantsMore && err == nil; i++ {
			wantsMore, err = r.readPass(passes[i], yield)
		}
		r.watch.stop(wantsMore && err == nil)
		if err != nil {
			yield(nil, cmp.Or(context.Cause(r.ctx), err))
		}
	}
}

// readPass opens a pass, yields its entries and verifies it. wantsMore is false
// if the caller stopped the loop.
func (r *Reader) readPass(open passOpener, yield func(*Entry, error) bool) (wantsMore bool, err error) {
	p, err := open()
	if err != nil {
		return false, err
	}
	defer p.close()
	for r.ctx.Err() == nil {
		e, err := p.next()
		switch {
		case err == io.EOF:
			return true, p.verify()
		case err != nil:
			return false, err
		case !yield(e, nil):
			return false, nil
		}
	}
	return false, context.Cause(r.ctx)
}

// acceptDigest records the SHA-256 of the whole input, from the index or from a
// pass. It fails if that differs from the required digest, or from an earlier
// one.
func (r *Reader) acceptDigest(sum []byte) error {
	got := hex.EncodeToString(sum)
	if r.opts.SHA256 != "" && got != r.opts.SHA256 {
		return &DigestError{Got: got, Want: r.opts.SHA256}
	}
	if r.summary.SHA256 != "" && got != r.summary.SHA256 {
		return changed(r.source.Name())
	}
	r.summary.SHA256 = got
	return nil
}

func changed(name string) error {
	return fault.Failed("%s changed while it was read", name).WithHint("run again once nothing is writing to it")
}
