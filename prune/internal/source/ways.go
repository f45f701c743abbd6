package source

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Way is an input, together with a method of reading it: by an index, by seeking, or whole.
type Way struct {
	*Input
	Index  *archive.Index // verified against the input; may be nil
	Stored *StoredIndex   // where Index came from; nil if that is --index
	Seeks  bool

	opts *Options
	slot slot // where --index wants the input's index saved
	ways *Ways
}

// Shortcut names the index or the flag by which the way skips part of the input. It is "" for the last
// way, which has nothing to fall back to.
func (w *Way) Shortcut() string {
	switch {
	case w.Kind == Offline:
		return ""
	case w.Stored != nil:
		return w.Stored.Description
	case w.Index != nil:
		return "the index"
	case w.Seeks:
		return "--seek"
	}
	return ""
}

// HasDigests reports whether the way tells the content of each file before it is fetched.
func (w *Way) HasDigests() bool { return w.Index != nil || w.ChecksEachFile }

// MayList reports whether a new reader may know entries before it has read them. Any file or URL may turn out to
// be a zip.
func (w *Way) MayList() bool { return w.HasDigests() || w.Kind == File || w.Kind == URL }

// Ways goes through the ways to read an offer, best first. The last is to read all of its smallest input.
type Ways struct {
	offer  Offer
	opts   *Options
	stored func() []StoredIndex

	best      *Way
	failed    *Way                                  // the way that Discard gave up last
	remaining []func(context.Context) (*Way, error) // each returns nil if its way is not possible
	loaded    map[candidateKey]loadResult
}

// Ways returns the ways to read the offer. stored lists the indexes that the caller has, and may be nil.
func (o Offer) Ways(opts Options, stored func() []StoredIndex) *Ways {
	w := &Ways{offer: o, opts: &opts, stored: stored, loaded: map[candidateKey]loadResult{}}
	w.remaining = append(w.remaining, w.byIndex, w.byIndexAgain, w.bySeeking, w.whole)
	return w
}

// Best returns the best way that has not been discarded.
func (w *Ways) Best(ctx context.Context) (*Way, error) {
	for w.best == nil {
		find := w.remaining[0]
		w.remaining = w.remaining[1:]
		way, err := find(ctx)
		if err != nil {
			return nil, err
		}
		w.best = way
	}
	return w.best, nil
}

// Discard gives up the best way, which must have a Shortcut.
func (w *Ways) Discard() {
	w.failed, w.best = w.best, nil
	w.offer.Close()
	clear(w.loaded)
}

// byIndexAgain verifies the indexes once more if a stopped download is at stake, since the server and not the
// index may have failed.
func (w *Ways) byIndexAgain(ctx context.Context) (*Way, error) {
	if w.failed == nil || !slices.ContainsFunc(w.storedIndexes(), func(x StoredIndex) bool { return x.MayBePartial }) {
		return nil, nil
	}
	return w.byIndex(ctx)
}

// bySeeking checks that the input allows --seek. If it does not, it says so.
func (w *Ways) bySeeking(ctx context.Context) (*Way, error) {
	in := w.offer[0]
	switch {
	case !w.opts.Seek, in.Kind == Directory, w.opts.SHA256 != "" && w.failed != nil:
		return nil, nil
	case w.opts.SHA256 != "":
		return nil, ErrSeekAndDigest()
	}
	forgetReplies(in)
	_, err := in.content.read(ctx, archive.ReadOptions{Seek: true})
	switch {
	case ctx.Err() != nil, isOutOfReach(err), errors.Is(err, fault.ErrUsage):
		return nil, cmp.Or(context.Cause(ctx), in.Explain(err))
	case err != nil: // as when a server refuses only range requests
		w.opts.Note(err.Error() + "; reading all of it")
		return nil, nil
	case w.opts.Index.IsSet():
		w.opts.Note("no index is written, since --seek does not read all of the tarball")
	}
	return &Way{Input: in, Seeks: true, opts: w.opts, ways: w}, nil
}

func (w *Ways) whole(context.Context) (*Way, error) {
	forgetReplies(w.offer[0])
	return &Way{Input: w.offer[0], opts: w.opts, ways: w}, nil
}

// forgetReplies makes a download independent of what a server has answered while a shortcut was verified.
func forgetReplies(in *Input) {
	if in.IsRemote() {
		in.content.close()
	}
}

// ErrSeekAndDigest returns the error for --seek with --sha256, where no index reconciles them.
func ErrSeekAndDigest() error {
	return fault.Usage("--seek does not go with --sha256, since a digest needs every byte").
		WithHint("leave one out, or give an --index of this tarball, which skips more and still verifies the digest")
}

// Read starts to read the input. Once all of it has been read, call SaveIndex.
func (w *Way) Read(ctx context.Context, opts archive.ReadOptions) (reader *archive.Reader, err error) {
	if w.Seeks {
		opts.Seek, opts.IndexLog = true, nil
		return w.content.read(ctx, opts)
	}
	if w.slot, err = w.findSlot(ctx); err != nil {
		return nil, err
	}
	opts.MakeIndex = w.Index == nil && w.slot.isWanted()
	return w.NewReader(ctx, opts)
}

// NewReader returns a reader of the input with the way's index and the digest to check. Unlike Read, it neither seeks
// nor prepares to save an index, so a caller can use it to find out what a run would fetch.
func (w *Way) NewReader(ctx context.Context, opts archive.ReadOptions) (reader *archive.Reader, err error) {
	opts.Index = w.Index
	if w.Index != nil && !w.Index.IsPartial() {
		opts.IndexLog = nil
	}
	switch {
	case w.Index == nil || w.Index.HasSHA256():
		opts.SHA256, opts.Digest = w.opts.SHA256, w.opts.WantsSHA256
		if opts.SHA256 == "" {
			if opts.SHA256, err = w.publishedSHA256(ctx, w.opts.Network); err != nil {
				return nil, err
			}
		}
	case w.opts.WantsSHA256:
		w.opts.Note("the report will lack the input's SHA-256, since the index does not have it, " +
			"and computing it takes a whole download")
	}
	return w.content.read(ctx, opts)
}
