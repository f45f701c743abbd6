package sink

import (
	"context"
	"io"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
)

// A dryRun is the Sink that writes nothing. Its Has answers as a real run's
// would, and its Commit checks the size that the result would have.
type dryRun struct {
	survey  *install.Survey // nil unless there is both a directory and an index
	maxSize int64
	isTar   bool
}

func (d *Destination) openDryRun(ctx context.Context, dir *install.State, input Input) Sink {
	s := &dryRun{maxSize: d.MaxSize, isTar: d.Directory == ""}
	if format, _ := d.Check(); d.MaxSize > 0 && format != archive.FormatTar { // Check has already succeeded once
		d.OnWarning("--max-size is not checked: a dry run cannot tell a compressed size")
		s.maxSize = 0
	}
	if dir != nil && input.Index != nil {
		s.survey = dir.Survey
		s.survey.ReadForReuse(ctx, dir.Download)
	}
	return s
}

func (s *dryRun) Has(info archive.Info) bool { return s.survey != nil && s.survey.Has(info) }
func (s *dryRun) IndexLog() io.Writer        { return nil }
func (s *dryRun) Put(*archive.Entry) error   { return nil }

func (s *dryRun) Stop(error, archive.Summary) Parting {
	if s.survey != nil {
		s.survey.Wait()
	}
	return Parting{}
}

func (s *dryRun) Commit(_ context.Context, outcome Outcome) (Result, error) {
	size := outcome.KeptBytes
	if s.isTar {
		// A tar has an end marker, and is rounded up to whole records.
		const endMarker, record = 1024, 10240
		size = (outcome.KeptTarBytes + endMarker + record - 1) / record * record
	}
	if s.maxSize > 0 && size > s.maxSize {
		return Result{}, &archive.SizeError{Limit: s.maxSize}
	}
	return Result{}, nil
}
