// Package catalog finds the indexes that a run could use, and chooses the best.
//
// An index lets a run fetch only part of a tarball. It comes from a stopped
// download, from the install, or from the place that --index names. Start with
// [Catalog.Choose], which tries the candidates in order and takes the first
// that it can verify against one of the offered tarballs. No other code accepts
// an index. An index only saves time, so a missing or bad index never fails a
// run.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// An Origin is where an index comes from.
type Origin string

// The origins, as messages name them.
const (
	FromDownload Origin = "the stopped download"
	FromInstall  Origin = "the install's index"
	FromPlace    Origin = "the index"
)

// A Catalog holds the indexes that are available to one run.
type Catalog struct {
	Dir   *install.State // nil unless the run has a destination directory
	Place Place

	SHA256      string // the digest that the tarball must have; may be empty
	WantsSHA256 bool   // prefer an index that has the tarball's SHA-256, for the report
	IsDryRun    bool

	Network    archive.URLOptions
	Note, Warn func(string)

	loaded map[candidateKey]loadResult
}

// A Choice is the tarball to read, with its verified index if there is one.
type Choice struct {
	*source.Tarball
	Index  *archive.Index // may be nil
	Origin Origin
	Path   string // the index's file, if it belongs to the download or the install
}

// A candidate is an index that has not yet been verified against its tarball.
type candidate struct {
	tarball *source.Tarball
	origin  Origin
	place   Place
}

type candidateKey struct {
	tarball *source.Tarball
	place   string
}

func (c candidate) key() candidateKey { return candidateKey{c.tarball, c.place.String()} }

// Choose returns the best index that passes verification, with its tarball. If
// none passes, it returns the smallest tarball. That tarball is closed first,
// so that the download does not depend on replies seen during verification.
func (c *Catalog) Choose(ctx context.Context, tarballs []*source.Tarball) (Choice, error) {
	choice, unanswered, err := c.firstProved(ctx, tarballs)
	if err == nil && choice.Index == nil && unanswered != nil {
		// The server gave no usable reply during verification. One bad reply should
		// not force a full download, so test the server with a plain request. If
		// that fails for the smallest tarball, the run ends here with nothing lost.
		// Otherwise verify again.
		if err := readFirstEntry(ctx, unanswered); err != nil && unanswered == tarballs[0] {
			return Choice{}, unanswered.Explain(err)
		}
		c.loaded = nil
		choice, _, err = c.firstProved(ctx, tarballs)
	}
	if err != nil || choice.Index != nil {
		return choice, err
	}
	c.explainNoIndex(tarballs[0])
	return c.Without(tarballs), nil
}

// ChooseAgain is Choose after a failed attempt. It forgets the server's replies, and reads the
// download's index anew, since the attempt may have extended it.
func (c *Catalog) ChooseAgain(ctx context.Context, tarballs []*source.Tarball) (Choice, error) {
	source.Offer{Tarballs: tarballs}.Close()
	c.loaded = nil
	return c.Choose(ctx, tarballs)
}

// Without returns the choice of a run that uses no index.
func (c *Catalog) Without(tarballs []*source.Tarball) Choice {
	tarballs[0].Close()
	return Choice{Tarball: tarballs[0]}
}

// firstProved returns the first candidate that passes verification. If none
// does, unanswered is a tarball whose server gave no usable reply, or nil.
func (c *Catalog) firstProved(ctx context.Context, tarballs []*source.Tarball) (choice Choice, unanswered *source.Tarball, err error) {
	for candidate, result := range c.candidates(ctx, tarballs) {
		if result.err == nil {
			opened, _ := candidate.tarball.Open(ctx) // cannot fail: load has already opened the tarball
			result.err = result.index.Prove(ctx, opened)
			result.isUnanswered = result.err != nil && !isVerdict(result.err)
			c.loaded[candidate.key()] = result
		}
		_, isStatus := errors.AsType[*archive.StatusError](result.err)
		switch {
		case ctx.Err() != nil:
			return Choice{}, nil, context.Cause(ctx)
		case result.err == nil:
			choice = Choice{Tarball: candidate.tarball, Index: result.index, Origin: candidate.origin}
			if candidate.origin != FromPlace {
				choice.Path = candidate.place.path
			}
			return choice, nil, nil
		case result.isUnanswered && errors.Is(result.err, fetch.ErrGaveUp) && !isStatus: // the host is out of reach
			return Choice{}, nil, result.err
		case result.isUnanswered:
			unanswered = candidate.tarball
			unanswered.Close()
		}
	}
	return Choice{}, unanswered, context.Cause(ctx)
}

// isVerdict reports whether verification failed because of the tarball's
// content, rather than because of a network or server error.
func isVerdict(err error) bool {
	return errors.Is(err, archive.ErrIndexMismatch) || errors.Is(err, archive.ErrIndexUnproved)
}

// candidates yields the indexes that satisfy the options, best first, as well
// as those that failed to load. The directory's own indexes come first, unless
// they are partial or lack a wanted SHA-256.
func (c *Catalog) candidates(ctx context.Context, tarballs []*source.Tarball) iter.Seq2[candidate, loadResult] {
	return func(yield func(candidate, loadResult) bool) {
		var secondBest []candidate
		for _, candidate := range append(c.own(tarballs), c.placed(tarballs)...) {
			result := c.load(ctx, candidate)
			if x := result.index; x != nil && !c.suits(candidate, x, tarballs) {
				continue
			} else if x != nil && candidate.origin != FromPlace && (x.IsPartial() || c.WantsSHA256 && !x.HasSHA256()) {
				secondBest = append(secondBest, candidate)
			} else if !yield(candidate, result) {
				return
			}
		}
		for _, candidate := range slices.Backward(secondBest) { // backward, so that the stopped download's index is tried last
			if !yield(candidate, c.load(ctx, candidate)) {
				return
			}
		}
	}
}

func (c *Catalog) suits(candidate candidate, x *archive.Index, tarballs []*source.Tarball) bool {
	switch {
	case c.SHA256 != "" && !x.HasSHA256():
		return false
	case c.SHA256 != "" && len(tarballs) > 1 && !x.IsPartial() && x.SHA256() != c.SHA256:
		return false // --sha256 may name another of the offered tarballs
	case x.IsPartial():
		return candidate.tarball == tarballs[0] // the rest of a larger tarball may cost more than all of the smallest
	}
	// An index of format 1 has no content hashes. If it is the install's own, it
	// is better to read the whole tarball once and write a new index.
	return x.HasContentHashes() || candidate.origin == FromPlace
}

// own lists the indexes stored in the directory. A tarball may have been
// renamed or moved, so an index whose name matches no offered tarball is tried
// on the smallest.
func (c *Catalog) own(tarballs []*source.Tarball) (candidates []candidate) {
	if c.Dir == nil || tarballs[0].FileName == "" {
		return nil
	}
	add := func(origin Origin, path string, isOf func(*source.Tarball) bool) {
		candidates = append(candidates, candidate{tarballs[max(0, slices.IndexFunc(tarballs, isOf))], origin, Place{path: path}})
	}
	if download := c.Dir.Download; download != nil {
		add(FromDownload, download.IndexPath(), func(t *source.Tarball) bool { return t.Name == download.Recipe.Source })
	}
	if c.Dir.Receipt != nil {
		for _, kept := range c.Dir.Receipt.Indexes {
			add(FromInstall, kept.Path(c.Dir.Dir), func(t *source.Tarball) bool { return t.FileName == string(kept.Tarball) })
		}
	}
	return candidates
}

// placed lists the indexes at the place that --index names.
func (c *Catalog) placed(tarballs []*source.Tarball) (candidates []candidate) {
	for i, t := range OnAShelf(tarballs) {
		if place := c.Place.of(t.FileName); place.IsSet() && (i == 0 || c.Place.IsShelf) {
			candidates = append(candidates, candidate{t, FromPlace, place})
		}
	}
	return candidates
}

// OnAShelf returns the tarballs whose indexes are looked up on a shelf: the
// smallest, and the multiarch tarball, whose index serves any targets.
func OnAShelf(tarballs []*source.Tarball) []*source.Tarball {
	return slices.DeleteFunc(slices.Clone(tarballs), func(t *source.Tarball) bool { return t != tarballs[0] && t.Listed.Family != listing.Multiarch })
}

// readFirstEntry tests that a plain request for a tarball works, by reading up
// to the first entry.
func readFirstEntry(ctx context.Context, t *source.Tarball) error {
	defer t.Close()
	opened, err := t.Open(ctx)
	if err != nil {
		return err
	}
	reader, err := archive.NewReader(ctx, opened, archive.ReadOptions{Threads: 1})
	if err != nil {
		return err
	}
	for _, err := range reader.All() {
		return err
	}
	return nil
}

// Installed returns the stored index of the installed tarball, if that index
// has the content hashes needed to reuse files. It contacts no server, so the
// tarball there may have changed since.
func (c *Catalog) Installed(ctx context.Context) (choice Choice, ok bool) {
	receipt := c.Dir.Receipt
	choice = Choice{Tarball: source.Installed(receipt), Origin: FromInstall}
	if choice.Path = c.installedIndexPath(choice.FileName); choice.Path == "" {
		return Choice{}, false
	}
	x, err := c.read(ctx, candidate{choice.Tarball, FromInstall, Place{path: choice.Path}}, func(int64) error { return nil })
	choice.Index = x
	return choice, err == nil && x.HasContentHashes() && x.SHA256() == cmp.Or(c.SHA256, x.SHA256())
}

// ProvesInstalled reports whether a choice is the installed tarball, unchanged: it is where the
// receipt says, and the index that was made when it was installed has passed verification.
func (c *Catalog) ProvesInstalled(choice Choice) bool {
	if choice.Origin != FromInstall || choice.Path != c.installedIndexPath(choice.FileName) {
		return false
	}
	receipt := c.Dir.Receipt // its Request has a file's absolute path, and its Source the path as typed
	return choice.Name == receipt.Source || receipt.Request != nil && choice.Name == string(receipt.Request.Source)
}

// installedIndexPath returns the index of the installed tarball, which has that file name, or "".
func (c *Catalog) installedIndexPath(fileName string) string {
	receipt := c.Dir.Receipt
	if len(receipt.Indexes) == 0 || string(receipt.Indexes[0].Tarball) != fileName || receipt.Unverified {
		return ""
	}
	return receipt.Indexes[0].Path(c.Dir.Dir)
}
