// Package wheels reads the Python wheels of one ROCm release as the tree that its tarball has.
//
// Start with [Open], which reads the wheels' directories, and then call [Set.Read]. Each wheel has
// part of the tree below a top folder (layout.go). The devel wheel has its part as a tar, which
// can only be streamed or read by an index. Each wheel's RECORD has the digests by which a caller
// can reuse files (record.go).
package wheels

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
)

// maxParallel limits how many wheels are asked at once.
const maxParallel = 16

// A Set is some wheels of one release. It is not safe for concurrent use.
type Set struct {
	wheels []*wheel
	union  *archive.Union
	devel  archive.RangeSource // nil without the devel wheel

	hasDigests bool // the RECORDs have been read
}

// A wheel is one wheel whose directory has been read.
type wheel struct {
	zip *archive.Zip
	contents
	devel archive.RangeSource // nil unless it is the devel wheel
}

// Open reads the directories of all wheels. It refuses a layout that it does not know, and two
// wheels that disagree about a file.
//
// The order of the sources is that of the tree's entries, except that the devel wheel's come last.
// A source's Name must end in the wheel's file name. The caller closes the sources.
func Open(ctx context.Context, sources []archive.RangeSource) (*Set, error) {
	s := &Set{wheels: make([]*wheel, len(sources))}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallel)
	for i, source := range sources {
		group.Go(func() (err error) {
			s.wheels[i], err = openWheel(groupCtx, source)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	var zips []*archive.Zip
	for _, w := range s.wheels {
		zips = append(zips, w.zip)
	}
	const conflictHint = "the wheels may be of different builds: run again later, or " + listing.UseTheTarball
	s.union = archive.NewUnion(zips, conflictHint)
	for i, w := range s.wheels {
		for _, file := range w.tree {
			if err := s.union.Add(file.Member, file.path); err != nil {
				return nil, err
			}
		}
		if w.devel == nil {
			continue
		}
		if s.devel != nil {
			return nil, unknownLayout(sources[i].Name(), "it is a second devel wheel")
		}
		s.devel = w.devel
		s.union.SetTar(w.devel, develPlacer(sources[i].Name()))
	}
	return s, nil
}

func openWheel(ctx context.Context, source archive.RangeSource) (*wheel, error) {
	probe, err := source.Probe(ctx)
	if err != nil {
		return nil, err
	}
	if !probe.HasRanges {
		return nil, fault.Failed("the server of %s does not serve byte ranges, which wheels need", source.Name()).
			WithHint("download the wheels and give their folder, or " + listing.UseTheTarball)
	}
	w := new(wheel)
	if w.zip, err = archive.OpenZip(ctx, source); err != nil {
		return nil, err
	}
	if w.contents, err = sortMembers(source.Name(), w.zip.Members()); err != nil {
		return nil, err
	}
	if w.develTar != nil {
		w.devel, err = w.develTar.AsGzip(ctx)
	}
	return w, err
}

// Devel returns the devel wheel's tar as a gzip file, or nil without that wheel. It is the source
// that an index for [Set.Read] must be proved against.
func (s *Set) Devel() archive.RangeSource { return s.devel }

// Read returns a Reader of the joined tree. It may be called again, for another attempt.
//
// The options apply as in [archive.Union.NewReader]: an index is that of [Set.Devel]. With
// opts.Has, the files that a RECORD lists have their Checksums.
func (s *Set) Read(ctx context.Context, opts archive.ReadOptions) (*archive.Reader, error) {
	if opts.Has != nil && !s.hasDigests {
		s.readRecords(ctx)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		s.hasDigests = true
	}
	return s.union.NewReader(ctx, opts)
}

// readRecords gives each wheel's zip the digests in its RECORD. Without them a file is fetched
// rather than reused, so no failure here needs to be reported.
func (s *Set) readRecords(ctx context.Context) {
	var running sync.WaitGroup
	for _, w := range s.wheels {
		if w.record == nil || len(w.tree) == 0 || w.record.Size > maxRecordSize {
			continue
		}
		running.Go(func() {
			if record, err := w.record.ReadAll(ctx); err == nil {
				w.zip.SHA256 = parseRecord(record)
			}
		})
	}
	running.Wait()
}
