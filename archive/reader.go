package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/archive/internal/seek"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// ReadOptions says how to read. The zero value reads every entry, on all CPUs.
type ReadOptions struct {
	Threads int // zero means the CPUs that the process may use

	// Want chooses the entries that All yields; nil means all entries. It is
	// called once for each entry, and an error from it ends the loop.
	Want func(Info) (bool, error)

	// Has reports whether the caller already has the content of a wanted entry,
	// judging by its ContentHash. Such an entry is not fetched, and is yielded
	// without content: see [Entry.IsOmitted]. It may be nil.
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
	ToRead    int64 // bytes that All will fetch; set by NewReader if there is an Index, otherwise zero

	// SHA256 is the digest of the whole input, in hex, if an option asked for it
	// or the Index has it. It is set once All has ended without an error or, with
	// a complete Index, from the start.
	SHA256 string

	// Index is what MakeIndex or IndexLog asked for, once All has ended without an error.
	// It is nil unless the input is gzip.
	Index *Index

	// Resumable is how many bytes of the source a later Reader need not fetch
	// again. That Reader must use the index written to IndexLog or, with a
	// complete Index, reuse the entries that were fully fetched. It is set when
	// All ends, and is zero if the source has no ranges.
	Resumable int64

	// CanResume is set when All ends, if the source has ranges and an index was used or logged.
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
	source Source // nil in the Reader of a list, or of an index alone
	listed []DiskEntry
	opts   ReadOptions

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
	if opts.Seek {
		err = r.checkSeekable()
	} else if opts.Index != nil {
		err = r.chooseFromIndex()
	}
	if err != nil {
		return nil, err
	}
	return r, nil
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
	open := func() (*pass, error) {
		if r.started {
			return nil, fault.Usage("the entries have been read already").WithHint("use Reread, or a new Reader")
		}
		r.started = true
		switch {
		case r.opts.Index != nil:
			toRead := r.summary.ToRead // includes the unindexed rest, if the index is partial
			r.watch.expect(func() int64 { return toRead })
			return r.openIndexed(r.wanted)
		case r.source == nil:
			return r.openListed(r.opts.Want), nil
		case r.opts.Seek:
			return r.openSeeking(), nil
		}
		return r.openFirst()
	}
	if r.opts.Index != nil && r.opts.Index.IsPartial() {
		return r.read(open, r.openRest)
	}
	return r.read(open)
}

// Reread reads the source again, and yields the entries at the given offsets in
// the archive's order. Use it to get the content of a hard link whose file was
// not wanted.
//
// Call Reread after All. It needs a [RangeSource]. With an index, whether given
// or just made, it fetches only those entries. It fails if the source has
// changed since All.
func (r *Reader) Reread(offsets []int64) iter.Seq2[*Entry, error] {
	offsets = slices.Compact(slices.Sorted(slices.Values(offsets)))
	return r.read(func() (*pass, error) {
		_, canReread := r.source.(RangeSource)
		switch {
		case r.opts.Index != nil:
			return r.openIndexed(r.selectEntries(cmp.Or(r.summary.Index, r.opts.Index).index, offsets))
		case r.source == nil:
			return r.openListed(wantOffsets(offsets)), nil
		case !canReread:
			return nil, fault.Usage("%s cannot be read again", r.source.Name())
		case r.opts.Seek:
			return r.rereadAfterSeeking(offsets)
		case r.summary.Index != nil:
			return r.openIndexed(selection{index: r.summary.Index.index, fetched: offsets})
		}
		return r.openAgain(offsets)
	})
}

// Summary returns what the Reader has learnt so far.
func (r *Reader) Summary() Summary {
	summary := r.summary
	summary.BytesRead = r.bytesRead.Load()
	summary.Arrived, _ = r.arrived()
	return summary
}

// read yields the entries of some passes, one after the other.
func (r *Reader) read(passes ...func() (*pass, error)) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		r.watch = r.newWatch()
		var err error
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
func (r *Reader) readPass(open func() (*pass, error), yield func(*Entry, error) bool) (wantsMore bool, err error) {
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
