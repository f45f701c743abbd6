package stage

import (
	"errors"
	"fmt"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A failed run keeps its download if it has fetched enough bytes. On a slow link far fewer are
// worth keeping, so a run that the user stops also keeps what took a while to fetch.
const (
	bytesWorthKeeping = 8 << 20
	timeWorthKeeping  = 2 * time.Second
)

// A StopMessage tells the user what a failed run keeps of its download. The zero StopMessage means no message.
type StopMessage struct {
	Text   string
	IsKept bool
}

func nothingKept(why string) StopMessage { return StopMessage{Text: "nothing is kept: " + why} }

// Stop must be called last, with the run's error or nil. It discards what has not been committed, unless the
// next run can resume from it.
func (w *Writer) Stop(cause error, read archive.Summary) StopMessage {
	w.Survey.Wait()
	keep, message := w.whatToKeep(cause, read)
	w.Close(keep)
	return message
}

// whatToKeep decides which parts of the download to keep when a run ends, and
// what to tell the user.
func (w *Writer) whatToKeep(cause error, read archive.Summary) (Keep, StopMessage) {
	wasCancelled := w.ctx.Err() != nil
	isResumable := w.KeepsStopped && read.Resumable > 0
	isWorthIt := isResumable && (w.origin.IsRemote || wasCancelled) && w.hasFetchedEnough(read)
	switch {
	case cause == nil:
		return KeepNothing, StopMessage{}
	case !w.hasBegun:
		return KeepAll, StopMessage{} // leave an earlier download as this run found it
	case failsChecksum(cause) && w.origin.ChecksEachFile && (isWorthIt || w.earlier != nil):
		return KeepFiles, StopMessage{IsKept: true, Text: "the download is kept, apart from the damaged file"}
	case failsChecksum(cause):
		return KeepNothing, StopMessage{}
	case !isWorthIt && w.earlier == nil:
		return KeepNothing, w.whyNothingIsKept(read)
	case errors.Is(cause, fault.ErrNoRoom):
		return KeepIndex, StopMessage{}
	}
	return KeepAll, w.whatIsKept(read)
}

func (w *Writer) hasFetchedEnough(read archive.Summary) bool {
	wasStoppedByUser := w.ctx.Err() != nil && w.origin.IsRemote
	wasSlow := wasStoppedByUser && time.Since(w.start) >= timeWorthKeeping && read.Arrived >= bytesWorthKeeping/8
	return wasSlow || read.Arrived >= bytesWorthKeeping || w.Hooks.KeepsAnySize
}

func failsChecksum(cause error) bool {
	_, hasOtherDigest := errors.AsType[*archive.DigestError](cause)
	return hasOtherDigest || errors.Is(cause, archive.ErrDamaged) || errors.Is(cause, archive.ErrIndexMismatch)
}

func (w *Writer) whatIsKept(read archive.Summary) StopMessage {
	amount := text.Size(read.Resumable) + " of the download is kept"
	if x := w.origin.Index; x != nil && !x.IsPartial() && w.earlier != nil {
		amount = "the download is kept, with " + text.Size(read.Resumable) + " more than before"
	}
	free := text.Command("remove", w.Dir)
	if w.Receipt != nil { // remove would delete the install too
		free = "deleting " + w.workspacePath()
	}
	const format = "%s: the next run resumes at the start of the first file that is not complete, and %s frees it"
	return StopMessage{IsKept: true, Text: fmt.Sprintf(format, amount, free)}
}

// whyNothingIsKept explains why the download was discarded. It is silent unless
// the user cancelled a remote download, and so may expect to resume it.
func (w *Writer) whyNothingIsKept(read archive.Summary) StopMessage {
	switch {
	case !w.KeepsStopped || !w.origin.IsRemote || w.ctx.Err() == nil:
		return StopMessage{}
	case w.origin.Seeks:
		return nothingKept("a run with --seek cannot be resumed")
	case !w.hasFetchedEnough(read):
		return nothingKept("only " + text.Size(read.Arrived) + " had been fetched, which is quick to fetch again")
	case !read.CanResume:
		return nothingKept("only wheels or a .tar.gz from a server with byte ranges can be resumed, " +
			"and a .tar.gz of several gzip members needs an ETag too")
	}
	return nothingKept("the download was still in its first large file, " +
		"and a resume starts at the beginning of a file")
}
