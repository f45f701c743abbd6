package prune

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

// A digester is a hash, or the builder of an index, which is one too.
type digester interface {
	io.Writer
	Sum(prefix []byte) []byte
}

// readWhole judges and copies the entries as the whole source goes by.
func (r *run) readWhole(ctx context.Context) (end plan.Ending, trailer int64, err error) {
	var digest digester
	if r.index.builder != nil {
		digest = r.index.builder
	} else if r.sha256 != "" || r.opts.Digests {
		digest = sha256.New()
	}
	err = r.decodeWhole(ctx, digest, func(decoder *codec.Decoder) error {
		r.checkIndexable(decoder.Format)
		scanner := tarstream.NewScanner(decoder, r.observe)
		if err := r.scan(ctx, scanner); err != nil {
			return err
		}
		trailer = scanner.Trailer()
		return nil
	})
	if err == nil && digest != nil {
		err = r.checkDigest(digest.Sum(nil))
	}
	if err == nil {
		// Before the verdict: the index serves a run with other targets too.
		err = r.saveIndex(trailer)
	}
	if err == nil {
		end, err = r.planner.Finish()
	}
	return end, trailer, err
}

// decodeWhole has use read the source to its end, and makes sure that it was one
// version. digest may be nil.
func (r *run) decodeWhole(ctx context.Context, digest digester, use func(*codec.Decoder) error) error {
	reading, interrupt := context.WithCancel(ctx)
	defer interrupt()
	in := r.source.Open(reading)
	defer in.Close()
	counted, stop := r.watch(in, r.source.Size)
	defer stop()
	if digest != nil {
		counted = io.TeeReader(counted, digest)
	}
	decoder, err := codec.Decode(reading, counted, r.threads())
	if err != nil {
		return err
	}
	defer decoder.Close()
	defer interrupt() // first, since Close waits for a Read

	if err := use(decoder); err != nil || decoder.HasOneChecksum() || digest != nil && r.sha256 != "" {
		return err
	}
	return r.source.Confirm(ctx)
}

func (r *run) observe(p *piece.Piece, horizon int64) {
	r.output.Observe(p, horizon)
	if r.index.builder != nil {
		r.index.builder.Observe(p, horizon)
	}
}

func (r *run) scan(ctx context.Context, scanner *tarstream.Scanner) error {
	for ctx.Err() == nil {
		e, body, err := scanner.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		before := r.planner.Class()
		action, err := r.planner.Judge(e.Info)
		if err != nil {
			return err
		}
		if r.index.builder != nil {
			r.index.builder.Add(e.Info, r.planner.Class() != before)
		}
		if err := r.take(action, e, body); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (r *run) take(action plan.Action, e *tarstream.Entry, body *tarstream.Body) error {
	switch action {
	case plan.Keep:
		return r.output.Put(r.move.Apply(e), body)
	case plan.Hold:
		return r.held.add(r.move.Apply(e))
	default:
		return nil
	}
}

func (r *run) checkDigest(sum []byte) error {
	r.report.InputSHA256 = hex.EncodeToString(sum)
	if r.sha256 != "" && r.sha256 != r.report.InputSHA256 {
		return fault.Failed("the input's SHA-256 is %s, not %s", r.report.InputSHA256, r.sha256).
			WithHint("it is another file than the one that --sha256 pins; if that is meant, change the pin")
	}
	return nil
}
