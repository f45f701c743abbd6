package sink

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive"
)

// An archiveSink writes an archive to a file or a stream.
type archiveSink struct {
	*archive.Writer
	ctx   context.Context
	input Input
}

func (d *Destination) openArchive(ctx context.Context, input Input) (_ Sink, err error) {
	s := &archiveSink{ctx: ctx, input: input}
	if d.File != "" {
		s.Writer, err = archive.Create(ctx, d.File, d.WriteOptions)
	} else {
		s.Writer, err = archive.NewWriter(ctx, d.Writer, d.WriteOptions)
	}
	return s, err
}

func (s *archiveSink) Has(archive.Info) bool { return false }
func (s *archiveSink) IndexLog() io.Writer   { return nil }

func (s *archiveSink) Commit(context.Context, Outcome) (Result, error) {
	result, err := s.Writer.Commit()
	return Result{Size: result.Size, SHA256: result.SHA256}, err
}

func (s *archiveSink) Stop(cause error, read archive.Summary) Parting {
	s.Close()
	if cause != nil && s.ctx.Err() != nil && s.input.IsRemote && read.Arrived >= bytesWorthKeeping {
		return Parting{Text: "nothing is kept: only a download into a directory can be resumed"}
	}
	return Parting{}
}
