package archive

import (
	"crypto/sha256"
	"hash"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/codec"
	"github.com/rocm-prune/rocm-prune/archive/internal/index"
	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
)

// A wholePass reads the source to its end: from its start, or from where a partial index ends.
type wholePass struct {
	*pass
	reader  *Reader
	decoder *codec.Decoder
	want    func(Info) (bool, error)

	digest  hash.Hash      // nil if no digest is needed, or if builder computes it
	builder *index.Builder // may be nil
	group   string         // the group of the previous entry
}

// openFirst starts the pass that offers every entry to Want.
func (r *Reader) openFirst() (*pass, error) {
	p := &wholePass{pass: r.newPass(), reader: r, want: r.opts.Want}
	if r.opts.MakeIndex || r.opts.IndexLog != nil {
		p.builder = r.newBuilder(nil)
	} else if r.opts.needsSHA256() {
		p.digest = sha256.New()
	}
	if err := p.startAtTheBeginning(); err != nil {
		return nil, err
	}
	if p.decoder.Format == codec.Gzip {
		p.want = r.countSkippable(p.scanner, p.want)
	}
	// If one checksum covers the whole input, a mix of two versions cannot have
	// passed.
	p.verify = func() error { return p.finish(p.decoder.HasOneChecksum()) }
	return p.pass, nil
}

// openRest starts the pass over the part of the source that a partial index
// does not cover.
func (r *Reader) openRest() (*pass, error) {
	x := r.opts.Index.index
	p := &wholePass{pass: r.newPass(), reader: r, want: r.opts.Want, builder: r.newBuilder(x)}
	rest, from := x.Rest()
	opened := r.source.(RangeSource).openRest(p.ctx, rest.Start, x.HasOneChecksum)
	in := p.hashed(p.use(r, opened, func() int64 { return rest.End - rest.Start }))
	if _, err := io.CopyN(io.Discard, in, from.Bit/8-rest.Start); err != nil {
		p.close()
		return nil, err
	}
	p.start(&codec.Decoder{Source: inflate.New(r.opts.Threads).Open(p.ctx, in, from), Format: codec.Gzip})
	p.scanner.StartAt(x.EntriesEnd())
	p.verify = func() error { return p.finish(x.HasOneChecksum && p.decoder.HasOneChecksum()) }
	return p.pass, nil
}

// openAgain starts a later pass, for the entries at the given offsets.
func (r *Reader) openAgain(offsets []int64) (*pass, error) {
	missing := map[int64]bool{}
	for _, offset := range offsets {
		missing[offset] = true
	}
	p := &wholePass{pass: r.newPass(), reader: r, want: func(info Info) (bool, error) {
		isWanted := missing[info.Offset]
		delete(missing, info.Offset)
		return isWanted, nil
	}}
	if r.summary.SHA256 != "" {
		p.digest = sha256.New()
	}
	if err := p.startAtTheBeginning(); err != nil {
		return nil, err
	}
	p.verify = func() error {
		// The file may have been replaced since the first pass and still have valid
		// checksums, so always confirm the version.
		if err := p.finish(false); err != nil || len(missing) == 0 {
			return err
		}
		return changed(r.source.Name())
	}
	return p.pass, nil
}

func (r *Reader) newBuilder(from *index.Index) *index.Builder {
	return index.NewBuilder(index.BuildOptions{
		WithSHA256: r.opts.needsSHA256(), From: from, Log: r.opts.IndexLog,
		Source: func() (int64, string) {
			if ranged, ok := r.source.(RangeSource); ok {
				return ranged.Size(), ranged.version()
			}
			return r.source.Size(), ""
		},
	})
}

func (p *wholePass) hashed(in io.Reader) io.Reader {
	switch {
	case p.builder != nil:
		return io.TeeReader(in, p.builder)
	case p.digest != nil:
		return io.TeeReader(in, p.digest)
	}
	return in
}

func (p *wholePass) startAtTheBeginning() error {
	r := p.reader
	decoder, err := codec.Decode(p.ctx, p.hashed(p.use(r, r.source.Open(p.ctx), r.source.Size)), r.opts.Threads)
	if err != nil {
		p.close()
		return err
	}
	p.start(decoder)
	return nil
}

func (p *wholePass) start(decoder *codec.Decoder) {
	p.decoder, p.next = decoder, p.nextWanted
	p.scan(decoder)
	if p.makesIndex() {
		p.scanner.Tap(p.builder.Observe)
		p.cleanups = append(p.cleanups, p.noteResumable)
	}
}

func (p *wholePass) makesIndex() bool { return p.builder != nil && p.decoder.Format == codec.Gzip }

func (p *wholePass) noteResumable() {
	r := p.reader
	if ranged, ok := r.source.(RangeSource); ok && ranged.offersRanges() && p.builder.CanResume() {
		r.summary.CanResume, r.summary.Resumable = true, max(r.summary.Resumable, p.builder.Logged())
	}
}

func (p *wholePass) nextWanted() (*Entry, error) {
	for {
		raw, body, err := p.scanner.Next()
		if err != nil {
			return nil, err
		}
		p.entriesEnd = raw.End
		wanted, err := p.want(infoOf(&raw.Info))
		if p.makesIndex() {
			p.builder.Add(raw, body, p.startsGroup(infoOf(&raw.Info)))
		}
		if wanted || err != nil {
			return p.wrap(raw, body, err)
		}
	}
}

func (p *wholePass) startsGroup(info Info) bool {
	before := p.group
	if groupOf := p.reader.opts.Group; groupOf != nil {
		p.group = groupOf(info)
	}
	return p.group != before
}

// finish checks the input's digest, confirms that all bytes came from one
// version of the source unless isOneVersion already says so, and completes the
// index.
func (p *wholePass) finish(isOneVersion bool) error {
	r := p.reader
	if sum := p.sha256(); sum != nil {
		if err := r.acceptDigest(sum); err != nil {
			return err
		}
	}
	if !isOneVersion && r.opts.SHA256 == "" {
		if err := r.source.Confirm(r.ctx); err != nil {
			return err
		}
	}
	p.trailer = p.scanner.Trailer()
	if p.makesIndex() {
		r.summary.Index = &Index{p.builder.Finish(p.trailer)}
	}
	return nil
}

// sha256 returns the input's digest, or nil if this pass computes none.
func (p *wholePass) sha256() []byte {
	switch {
	case p.builder != nil:
		return p.builder.SHA256()
	case p.digest != nil:
		return p.digest.Sum(nil)
	}
	return nil
}
