package archive

import (
	"crypto/sha256"
	"io"

	"github.com/rocm-prune/rocm-prune/archive/internal/codec"
	"github.com/rocm-prune/rocm-prune/archive/internal/index"
	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
)

// A digester is a hash, or the builder of an index, which is one too.
type digester interface {
	io.Writer
	Sum(prefix []byte) []byte
}

// A wholeReading says what a pass over all of the source is for.
type wholeReading struct {
	want     func(Info) (bool, error)
	digest   digester       // may be nil
	builder  *index.Builder // may be nil
	isSecond bool
	complete func() error // runs last
}

// openFirst starts the pass that offers every entry to Want.
func (r *Reader) openFirst() (*pass, error) {
	w := wholeReading{want: r.opts.Want, complete: func() error { return nil }}
	if r.opts.MakeIndex {
		w.builder = index.NewBuilder()
		w.digest = w.builder
	} else if r.opts.SHA256 != "" || r.opts.Digest {
		w.digest = sha256.New()
	}
	return r.openWhole(w)
}

// openAgain starts a later pass, for the entries at the sorted offsets.
func (r *Reader) openAgain(offsets []int64) (*pass, error) {
	w := wholeReading{isSecond: true}
	if r.summary.SHA256 != "" {
		w.digest = sha256.New()
	}
	given := map[int64]int64{} // the offset that All gave an entry, by where it lies
	for _, offset := range offsets {
		given[r.offsets.InTar(offset)] = offset
	}
	found := 0
	w.want = func(info Info) (bool, error) {
		_, isWanted := given[info.Offset]
		return isWanted, nil
	}
	w.complete = func() error {
		if found < len(offsets) {
			return changed(r.source.Name())
		}
		return nil
	}
	p, err := r.openWhole(w)
	if err != nil {
		return nil, err
	}
	next := p.next
	p.next = func() (*tarstream.Entry, *tarstream.Body, error) {
		raw, body, err := next()
		if err != nil {
			return nil, nil, err
		}
		found++
		raw.Offset, raw.End = given[raw.Offset], given[raw.Offset]+raw.End-raw.Offset
		return raw, body, nil
	}
	return p, nil
}

func (r *Reader) openWhole(w wholeReading) (*pass, error) {
	p := r.newPass()
	in := p.use(r, r.source.Open(p.ctx), r.source.Size)
	if w.digest != nil {
		in = io.TeeReader(in, w.digest)
	}
	decoder, err := codec.Decode(p.ctx, in, r.opts.Threads)
	if err != nil {
		p.close()
		return nil, err
	}
	p.scan(decoder)
	if decoder.Format != codec.Gzip {
		w.builder = nil
	}
	if decoder.Format == codec.Gzip && !w.isSecond {
		s := &skippable{bytes: &r.summary.Skippable}
		p.scanner.Tap(s.observe)
		w.want = s.counting(w.want)
	}
	if w.builder != nil {
		p.scanner.Tap(w.builder.Observe)
		w.want = r.indexing(w.builder, w.want)
	}
	p.next = func() (*tarstream.Entry, *tarstream.Body, error) { return p.nextWanted(w.want) }
	p.verify = func() error {
		if err := r.verifyWhole(w, decoder); err != nil {
			return err
		}
		p.trailer = p.scanner.Trailer()
		if w.builder != nil {
			r.summary.Index = &Index{w.builder.Finish(p.trailer)}
		}
		return w.complete()
	}
	return p, nil
}

func (p *pass) nextWanted(want func(Info) (bool, error)) (*tarstream.Entry, *tarstream.Body, error) {
	for {
		raw, body, err := p.scanner.Next()
		if err != nil {
			return nil, nil, err
		}
		p.entriesEnd = raw.End
		if wanted, err := want(infoOf(&raw.Info)); wanted || err != nil {
			return raw, body, err
		}
	}
}

// verifyWhole makes sure that the pass has read the right file, and one version of it.
func (r *Reader) verifyWhole(w wholeReading, decoder *codec.Decoder) error {
	if w.digest != nil {
		if err := r.acceptDigest(w.digest.Sum(nil)); err != nil {
			return err
		}
	}
	// No mix of two files passes a required digest, or one checksum over it all. But
	// two readings may each be sound, and yet be of two files.
	if r.opts.SHA256 != "" || decoder.HasOneChecksum() && !w.isSecond {
		return nil
	}
	return r.source.Confirm(r.ctx)
}

// indexing returns a want that also enters each entry into an index.
func (r *Reader) indexing(builder *index.Builder, want func(Info) (bool, error)) func(Info) (bool, error) {
	group := ""
	return func(info Info) (bool, error) {
		wanted, err := want(info)
		before := group
		if r.opts.Group != nil {
			group = r.opts.Group(info)
		}
		builder.Add(info.raw(), group != before)
		return wanted, err
	}
}
