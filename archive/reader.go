package archive

import (
	"context"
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

	// Want chooses the entries that All yields; nil means every one. It is called
	// once for each entry, and an error from it ends the reading.
	Want func(Info) (bool, error)

	SHA256 string // in hex, that the input must have; empty skips the check
	Digest bool   // compute Summary.SHA256, which takes time

	// Index lets the Reader fetch only the ranges of the wanted entries. It then
	// vouches for each of those bytes and for SHA256, and the rest is not read.
	Index *Index

	// MakeIndex asks for Summary.Index. It does not go with Index.
	MakeIndex bool

	// Seek hops over most of the large unwanted files of a gzip [RangeSource]. The length
	// in gzip's trailer proves that no entry was missed, but its CRC goes unchecked.
	// Entries that a hop has missed come last. It goes with none of the four options above.
	Seek bool

	// Group tells a new index which entries belong together. A later reading can
	// start most cheaply where the group changes. With nil, it can every 2 MiB.
	Group func(Info) string

	// OnProgress may be nil. It is called from another goroutine, ten times a second
	// and at both ends of each reading.
	OnProgress func(Progress)
}

// A Summary is what a Reader has learnt. All but BytesRead and HasSkipped is set only once All has
// ended without an error, or with an index, once NewReader has.
type Summary struct {
	BytesRead int64  // from the source, over all readings
	SHA256    string // of the whole input, in hex; empty unless an option called for it
	Index     *Index // if MakeIndex asked for it, and the input is gzip

	// HasSkipped is set as soon as Seek has left out some of the input.
	HasSkipped bool

	// Skippable is about how many bytes Seek would have spared a reading of all.
	Skippable int64
}

// A Reader reads the entries of one source. Its goroutines run only inside the
// loops over its iterators, so it need not be closed. It is not safe for concurrent use.
type Reader struct {
	ctx    context.Context
	source Source
	opts   ReadOptions

	bytesRead atomic.Int64
	summary   Summary
	wanted    []int64      // offsets that Want chose from the index
	offsets   seek.Offsets // of the entries that a seeking All has yielded
	started   bool
}

// NewReader returns a Reader of source. Cancelling ctx ends any reading with the
// context's cause.
//
// With Seek it fails with [ErrCannotSeek] if the source does not allow that. With an
// index, it makes sure that the two fit,
// and fails with [ErrIndexMismatch] or [ErrNoRanges] if they do not. It then calls
// Want for every entry, so that a caller can give up before any of them is fetched.
func NewReader(ctx context.Context, source Source, opts ReadOptions) (*Reader, error) {
	opts.Threads, opts.SHA256 = piece.Threads(opts.Threads), strings.ToLower(opts.SHA256)
	if digest, err := hex.DecodeString(opts.SHA256); err != nil || len(digest) != 0 && len(digest) != 32 {
		return nil, fault.Usage("the digest to check is not a SHA-256").WithHint("it takes 64 hex digits")
	}
	if opts.Index != nil && opts.MakeIndex {
		return nil, fault.Usage("a reading cannot both use an index and make one")
	}
	if opts.Seek && (opts.Index != nil || opts.MakeIndex || opts.SHA256 != "" || opts.Digest) {
		return nil, fault.Usage("a reading that seeks can have no digest and no index")
	}
	if opts.Want == nil {
		opts.Want = func(Info) (bool, error) { return true, nil }
	}
	r := &Reader{ctx: ctx, source: source, opts: opts}
	var err error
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

// All yields the wanted entries in order, each valid until the next. It can be used once.
//
// An error comes last, with a nil entry. The loop ends without one only when the
// input has been read to its end, and all its checksums have passed.
func (r *Reader) All() iter.Seq2[*Entry, error] {
	return r.read(func() (*pass, error) {
		if r.started {
			return nil, fault.Usage("the entries have been read already").WithHint("use Reread, or a new Reader")
		}
		r.started = true
		if r.opts.Index != nil {
			return r.openIndexed(r.wanted)
		}
		if r.opts.Seek {
			return r.openSeeking(), nil
		}
		return r.openFirst()
	})
}

// Reread yields the entries with the given offsets from another reading, in the
// order of the archive. It serves hard links whose file has gone by unwanted.
//
// It is for after All, and needs a [RangeSource]. It ends as All does, and fails
// if the source is no longer what All has read.
func (r *Reader) Reread(offsets []int64) iter.Seq2[*Entry, error] {
	offsets = slices.Compact(slices.Sorted(slices.Values(offsets)))
	return r.read(func() (*pass, error) {
		if _, ok := r.source.(RangeSource); !ok {
			return nil, fault.Usage("%s cannot be read again", r.source.Name())
		}
		if r.opts.Index != nil {
			return r.openIndexed(offsets)
		}
		return r.openAgain(offsets)
	})
}

// Summary returns what the Reader has learnt so far.
func (r *Reader) Summary() Summary {
	summary := r.summary
	summary.BytesRead = r.bytesRead.Load()
	return summary
}

// read is the one loop of all readings.
func (r *Reader) read(open func() (*pass, error)) iter.Seq2[*Entry, error] {
	run := func(yield func(*Entry, error) bool) error {
		p, err := open()
		if err != nil {
			return err
		}
		defer p.close()
		for r.ctx.Err() == nil {
			raw, body, err := p.next()
			switch {
			case err == io.EOF:
				return p.verify()
			case err != nil:
				return err
			case !yield(wrapEntry(raw, body, p), nil):
				return nil
			}
		}
		return context.Cause(r.ctx)
	}
	return func(yield func(*Entry, error) bool) {
		if err := run(yield); err != nil && r.ctx.Err() != nil {
			yield(nil, context.Cause(r.ctx))
		} else if err != nil {
			yield(nil, err)
		}
	}
}

// acceptDigest takes the SHA-256 of the whole input, from the index or a reading.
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
	return fault.Failed("%s changed while it was read", name).WithHint("run again when it is complete")
}
