package fault

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Writing wraps a failure to write the destination that the user knows as name,
// and adds a hint. The path in err is left out, since it is often a temporary
// path in the stage.
func Writing(name string, err error) error {
	if _, known := errors.AsType[*Error](err); known && !errors.Is(err, ErrInUse) || Hint(err) != "" || err == nil {
		return err
	}
	e := New(ErrWriting, "cannot write %s: %w", name, Bare(err))
	switch {
	case IsDiskFull(err):
		return New(ErrNoRoom, "%w", e).WithHint("free some space")
	case errors.Is(err, ErrInUse):
		return e.WithHint("close the programs that use it, and run again")
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return e.WithHint("choose a place that you may write to")
	case errors.Is(err, syscall.EPIPE):
		return e.WithHint("the next command in the pipe stopped early; see its message")
	case errors.Is(err, syscall.ENAMETOOLONG):
		return New(ErrEntry, "%w", e).WithHint("leave it out, or write an archive")
	}
	return e.WithHint("check the destination and run again")
}

// Bare returns the cause of a file error, without its operation and path.
func Bare(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}

// IsDiskFull reports whether a write failed for lack of space, or on a quota or
// file size limit.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}
