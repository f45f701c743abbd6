package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
)

// A failed run keeps its download if it has fetched enough bytes. On a slow link far fewer are
// worth keeping, so a run that the user stops also keeps what took a while to fetch.
const (
	bytesWorthKeeping = 8 << 20
	timeWorthKeeping  = 2 * time.Second
)

// A directory unpacks into the stage of an install, and reuses the files that are on disk.
//
// A failure should not lose downloaded data. An earlier run's download is left
// untouched until this run has received an entry of its own, and Stop keeps
// what this run has fetched.
type directory struct {
	*install.Install
	ctx          context.Context
	input        Input
	note         func(string)
	keepsStopped bool
	start        time.Time

	earlier  *install.Download // an earlier run's download; nil if there is none, or once it is discarded
	hasBegun bool              // this run has taken over the download in the workspace
}

func (d *Destination) openDirectory(ctx context.Context, dir *install.State, input Input) (_ Sink, err error) {
	if dir == nil {
		if dir, err = install.Inspect(d.Directory); err != nil {
			return nil, err
		}
	}
	in, err := dir.Open(ctx, d.InstallOptions())
	if err != nil {
		return nil, err
	}
	if input.Index != nil {
		in.Survey.ReadForReuse(ctx, in.Download)
	}
	return &directory{Install: in, ctx: ctx, input: input, note: setup.OrSilence(d.OnNote), keepsStopped: d.KeepsStopped, earlier: in.Download, start: time.Now()}, nil
}

func (s *directory) Has(info archive.Info) bool { return s.Survey.Has(info) }

func (s *directory) Put(e *archive.Entry) error {
	if e.IsOmitted() && e.Size > 0 {
		return s.Reuse(e.Header)
	}
	if !e.IsOmitted() {
		if err := s.begin(); err != nil {
			return err
		}
	}
	return s.Stage.Put(e)
}

func (s *directory) IndexLog() io.Writer {
	if s.input.Tarball == "" {
		return nil
	}
	return indexLog{s}
}

// An indexLog calls begin on its first Write. Put alone would be too late,
// since the first entries of a tarball may all be dropped.
type indexLog struct{ *directory }

func (l indexLog) Write(p []byte) (int, error) {
	if err := l.begin(); err != nil {
		return 0, err
	}
	return l.Install.IndexLog().Write(p)
}

// begin records this run as the owner of the download in the workspace, and
// discards an earlier download that this run cannot resume. It is called only
// after the source has delivered a real entry, so a bad server reply discards
// nothing.
func (s *directory) begin() error {
	if s.hasBegun {
		return nil
	}
	s.hasBegun = true
	s.Survey.Wait()
	if s.earlier != nil && !s.input.Resumes(s.earlier) {
		s.note("discarding the stopped download of " + s.earlier.Describe() + ", which this run cannot resume")
		s.earlier = nil
		if s.input.Index == nil { // with an index, the old files may still be reused until the commit
			s.DiscardDownload()
		}
	}
	if s.input.Index != nil && s.input.IndexPath == "" { // it is from --index, which the next run may not reach
		s.StoreWithDownload(s.input.Index)
	}
	return s.BeginDownload(s.input.Recipe)
}

// Resumes reports whether a run with this input continues a stopped download. Any other run discards it.
func (in Input) Resumes(earlier *install.Download) bool {
	isByItsIndex := filepath.Base(in.IndexPath) == filepath.Base(earlier.IndexPath())
	return isByItsIndex || in.Index != nil && !in.IsOffline && earlier.Recipe.Source == in.Recipe.Source
}

func (s *directory) Commit(ctx context.Context, outcome Outcome) (Result, error) {
	for _, name := range outcome.Retract {
		if err := s.Stage.Remove(name); err != nil {
			return Result{}, err
		}
	}
	if err := s.begin(); err != nil {
		return Result{}, err
	}
	index := install.TarballIndex{Tarball: s.input.Tarball, Index: outcome.Index}
	if outcome.Index == s.input.Index {
		index.Path = s.input.IndexPath
	}
	size, err := s.Install.Commit(ctx, outcome.Recipe, index, outcome.Prove)
	return Result{Size: size, Receipt: s.Receipt}, err
}

func (s *directory) Stop(cause error, read archive.Summary) Parting {
	s.Survey.Wait()
	keep, parting := s.whatToKeep(cause, read)
	s.Close(keep)
	return parting
}

// whatToKeep decides which parts of the download to keep when a run ends, and
// what to tell the user.
func (s *directory) whatToKeep(cause error, read archive.Summary) (install.Keep, Parting) {
	wasCancelled := s.ctx.Err() != nil
	isWorthIt := s.keepsStopped && (s.input.IsRemote || wasCancelled) && s.hasFetchedEnough(read) && read.Resumable > 0
	switch {
	case cause == nil:
		return install.KeepNothing, Parting{}
	case !s.hasBegun:
		return install.KeepAll, Parting{} // leave an earlier download as this run found it
	case failsChecksum(cause):
		return install.KeepNothing, Parting{}
	case !isWorthIt && s.earlier == nil:
		return install.KeepNothing, s.whyNothingIsKept(read)
	case errors.Is(cause, fault.ErrNoRoom):
		return install.KeepIndex, Parting{}
	}
	return install.KeepAll, s.whatIsKept(read)
}

func (s *directory) hasFetchedEnough(read archive.Summary) bool {
	wasSlow := s.ctx.Err() != nil && s.input.IsRemote && time.Since(s.start) >= timeWorthKeeping && read.Arrived >= bytesWorthKeeping/8
	return wasSlow || read.Arrived >= bytesWorthKeeping || install.HooksOf(s.ctx).KeepsAnySize
}

func failsChecksum(cause error) bool {
	_, hasOtherDigest := errors.AsType[*archive.DigestError](cause)
	return hasOtherDigest || errors.Is(cause, archive.ErrDamaged) || errors.Is(cause, archive.ErrIndexMismatch)
}

func (s *directory) whatIsKept(read archive.Summary) Parting {
	amount := text.Size(read.Resumable) + " of the download is kept"
	if x := s.input.Index; x != nil && !x.IsPartial() && s.earlier != nil {
		amount = "the download is kept, with " + text.Size(read.Resumable) + " more than before"
	}
	free := text.Command("remove", s.Dir)
	if s.Receipt != nil { // remove would delete the install too
		free = "deleting " + s.WorkspacePath()
	}
	return Parting{IsKept: true, Text: fmt.Sprintf("%s: the next run resumes at the start of the first file that is not complete, and %s frees it", amount, free)}
}

// whyNothingIsKept explains why the download was discarded. It is silent unless
// the user cancelled a remote download, and so may expect to resume it.
func (s *directory) whyNothingIsKept(read archive.Summary) Parting {
	switch {
	case !s.keepsStopped || !s.input.IsRemote || s.ctx.Err() == nil:
		return Parting{}
	case s.input.Seeks:
		return Parting{Text: "nothing is kept: a run with --seek cannot be resumed"}
	case !s.hasFetchedEnough(read):
		return Parting{Text: fmt.Sprintf("nothing is kept: only %s had been fetched, which is quick to fetch again", text.Size(read.Arrived))}
	case !read.CanResume:
		return Parting{Text: "nothing is kept: only a .tar.gz from a server with byte ranges can be resumed, and one of several gzip members needs an ETag too"}
	}
	return Parting{Text: "nothing is kept: the download was still in its first large file, and a resume starts at the beginning of a file"}
}
