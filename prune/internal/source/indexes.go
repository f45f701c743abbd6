package source

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
)

// This file chooses among the indexes that a run could use. No other code accepts an index. An index only
// saves time, so a missing or bad one never fails a run.

// A StoredIndex is an index file that the caller has kept from an earlier run.
type StoredIndex struct {
	Path         string
	Description  string // for messages, as in "the stopped download"
	Of           string // the Name or FileName of the input that it was made from
	MayBePartial bool   // it is of a download that was stopped
}

// A candidate is an index that has not yet been verified against its input.
type candidate struct {
	input  *Input
	place  Place
	stored *StoredIndex // nil for an index from --index
}

type candidateKey struct {
	input *Input
	place string
}

func (c candidate) key() candidateKey { return candidateKey{c.input, c.place.String()} }

// byIndex returns the way by the best index that passes verification, or nil.
func (w *Ways) byIndex(ctx context.Context) (*Way, error) {
	way, unanswered, err := w.firstVerified(ctx)
	if err == nil && way == nil && unanswered != nil {
		// The server gave no usable reply during verification. One bad reply should not force a full
		// download, so test the server with a plain request. If that fails for the smallest input, the run
		// ends here with nothing lost. Otherwise verify again.
		if err := readFirstEntry(ctx, unanswered); err != nil && unanswered == w.offer[0] {
			return nil, unanswered.Explain(err)
		}
		clear(w.loaded)
		way, _, err = w.firstVerified(ctx)
	}
	if err == nil && way == nil {
		w.explainNoIndex(w.offer[0])
		w.explainNoStoredIndex()
	}
	return way, err
}

// explainNoStoredIndex tells the user if a stored index is of no use only because of the server.
func (w *Ways) explainNoStoredIndex() {
	for _, c := range w.storedCandidates() {
		if errors.Is(w.loaded[c.key()].err, archive.ErrNoRanges) {
			w.opts.Note("the server gives no byte ranges, or only slowly, so " + c.stored.Description + " is of no use")
			return
		}
	}
}

// firstVerified returns the way by the first candidate that passes verification. If none does, unanswered is
// an input whose server gave no usable reply, or nil.
func (w *Ways) firstVerified(ctx context.Context) (way *Way, unanswered *Input, err error) {
	for c, result := range w.candidates(ctx) {
		if result.err == nil {
			opened, _ := c.input.content.open(ctx) // cannot fail: load has already opened it
			result.err = result.index.Prove(ctx, opened)
			result.isUnanswered = result.err != nil && !isContentMismatch(result.err)
			w.loaded[c.key()] = result
		}
		switch {
		case ctx.Err() != nil:
			return nil, nil, context.Cause(ctx)
		case result.err == nil:
			return &Way{Input: c.input, Index: result.index, Stored: c.stored, opts: w.opts, ways: w}, nil, nil
		case result.isUnanswered && isOutOfReach(result.err):
			return nil, nil, result.err
		case result.isUnanswered:
			unanswered = c.input
			unanswered.content.close()
		}
	}
	return nil, unanswered, context.Cause(ctx)
}

// isOutOfReach reports whether a host has given no reply at all, so that no other request would fare better.
func isOutOfReach(err error) bool {
	_, isStatus := errors.AsType[*archive.StatusError](err)
	return errors.Is(err, fetch.ErrGaveUp) && !isStatus
}

// isContentMismatch reports whether verification failed because of the input's content, rather than
// because of a network or server error.
func isContentMismatch(err error) bool {
	return errors.Is(err, archive.ErrIndexMismatch) || errors.Is(err, archive.ErrIndexUnproved)
}

// candidates yields the indexes that satisfy the options, best first, as well as those that failed to
// load. Stored indexes come first, unless they are partial or lack a wanted SHA-256.
func (w *Ways) candidates(ctx context.Context) iter.Seq2[candidate, loadResult] {
	return func(yield func(candidate, loadResult) bool) {
		var secondBest []candidate
		for _, c := range append(w.storedCandidates(), w.placedCandidates()...) {
			result := w.load(ctx, c)
			switch x := result.index; {
			case x != nil && !w.suits(c, x):
			case x != nil && c.stored != nil && (x.IsPartial() || w.opts.WantsSHA256 && !x.HasSHA256()):
				secondBest = append(secondBest, c)
			case !yield(c, result):
				return
			}
		}
		for _, c := range slices.Backward(secondBest) { // backward, so that a stopped download's index is tried last
			if !yield(c, w.load(ctx, c)) {
				return
			}
		}
	}
}

func (w *Ways) suits(c candidate, x *archive.Index) bool {
	switch pinned := w.opts.SHA256; {
	case pinned != "" && !x.HasSHA256():
		return false
	case pinned != "" && len(w.offer) > 1 && !x.IsPartial() && x.SHA256() != pinned:
		return false // --sha256 may name another of the offered tarballs
	case x.IsPartial():
		return c.input == w.offer[0] // the rest of a larger tarball may cost more than all of the smallest
	}
	// An index of format 1 has no content hashes. If it is a stored one, it is better to read the whole
	// tarball once, so that the caller gets a new index to store.
	return x.HasContentHashes() || c.stored == nil
}

func (w *Ways) storedIndexes() []StoredIndex {
	if w.stored == nil || w.offer[0].FileName == "" {
		return nil
	}
	return w.stored()
}

// storedCandidates pairs each stored index with its input. A tarball may have been renamed or moved, so an
// index whose name matches no input is tried on the smallest.
func (w *Ways) storedCandidates() (candidates []candidate) {
	for _, stored := range w.storedIndexes() {
		i := slices.IndexFunc(w.offer, func(in *Input) bool { return in.Name == stored.Of || in.FileName == stored.Of })
		candidates = append(candidates, candidate{w.offer[max(0, i)], Place{path: stored.Path}, &stored})
	}
	return candidates
}

// placedCandidates lists the indexes at the place that --index names.
func (w *Ways) placedCandidates() (candidates []candidate) {
	for i, in := range w.offer.OnAShelf() {
		if place := w.opts.Index.of(in.FileName); place.IsSet() && (i == 0 || w.opts.Index.IsShelf) {
			candidates = append(candidates, candidate{input: in, place: place})
		}
	}
	return candidates
}

// OnAShelf returns the inputs whose indexes are looked up on a shelf: the smallest, and the multiarch
// tarball, whose index serves any targets.
func (o Offer) OnAShelf() Offer {
	return slices.DeleteFunc(slices.Clone(o), func(in *Input) bool {
		return in != o[0] && in.listed.Family != listing.Multiarch
	})
}

// readFirstEntry tests that a plain request for an input works, by reading up to the first entry.
func readFirstEntry(ctx context.Context, in *Input) error {
	defer in.content.close()
	reader, err := in.content.read(ctx, archive.ReadOptions{Threads: 1})
	if err != nil {
		return err
	}
	for _, err := range reader.All() {
		return err
	}
	return nil
}

// OfflineWays returns the only way to read an [OfflineInput]: by a stored index, which no server has verified.
// It returns nil unless that index has the content hashes by which files on disk are reused.
func OfflineWays(ctx context.Context, in *Input, stored StoredIndex, opts Options) *Ways {
	w := Offer{in}.Ways(opts, nil)
	x, err := w.read(ctx, candidate{in, Place{path: stored.Path}, &stored}, func(int64) error { return nil })
	if err != nil || !x.HasContentHashes() || opts.SHA256 != "" && x.SHA256() != opts.SHA256 {
		return nil
	}
	w.best = &Way{Input: in, Index: x, Stored: &stored, opts: w.opts, ways: w}
	return w
}
