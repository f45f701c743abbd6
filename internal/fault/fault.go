// Package fault adds two things to an error: a kind, which callers test with
// errors.Is, and a hint that tells the user what to do next. Start with [New]
// and [Error.WithHint].
package fault

import (
	"cmp"
	"errors"
	"fmt"
	"io"
)

// The kinds, which the public packages export. The first two have exit codes of
// their own.
var (
	ErrUsage   = errors.New("wrong call")
	ErrUnfit   = errors.New("unfit result")
	ErrDamaged = errors.New("damaged input")
	ErrLimit   = errors.New("input past a limit")
	ErrEntry   = errors.New("the destination cannot hold an entry")
	ErrWriting = errors.New("the destination cannot be written")
	ErrNoRoom  = errors.New("no room")
	ErrInUse   = errors.New("it is in use by a program")
)

// An Error is a cause with a kind and, where one is known, a remedy.
type Error struct {
	cause error
	kind  error
	also  error // see Matching
	hint  string
}

// New returns an error that matches kind in errors.Is. The text of kind is not
// part of the message.
func New(kind error, format string, args ...any) *Error {
	return &Error{cause: fmt.Errorf(format, args...), kind: kind}
}

// Failed reports a run that went wrong in a way that has no kind of its own.
func Failed(format string, args ...any) *Error { return New(nil, format, args...) }

// Usage reports invalid options or arguments, found before any data is read.
func Usage(format string, args ...any) *Error { return New(ErrUsage, format, args...) }

// Unfit reports a result that would be unusable, such as a ROCm without the
// wanted target.
func Unfit(format string, args ...any) *Error { return New(ErrUnfit, format, args...) }

// Damaged reports an input that is not what its format promises.
func Damaged(format string, args ...any) *Error {
	return New(ErrDamaged, format, args...).WithHint("download it again")
}

// Cut reports an input that ends too early. It also matches io.ErrUnexpectedEOF.
func Cut() error {
	return Damaged("%w", New(io.ErrUnexpectedEOF, "the input is cut short: it ends before the archive does"))
}

// PastLimit reports an input that exceeds the named limit.
func PastLimit(limit string) *Error {
	return New(ErrLimit, "the input is past the limit of %s", limit).WithHint("check that it is the right file")
}

// WithHint sets the remedy and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.hint = fmt.Sprintf(format, args...)
	return e
}

// Matching lets errors.Is and errors.As find another error in e, whose text is not shown.
// It returns e.
func (e *Error) Matching(other error) *Error {
	e.also = other
	return e
}

func (e *Error) Error() string { return e.cause.Error() }
func (e *Error) Unwrap() error { return e.cause }

// Is makes an Error match its kind.
func (e *Error) Is(kind error) bool { return kind == e.kind || errors.Is(e.also, kind) }

// As finds what was given to Matching.
func (e *Error) As(target any) bool { return errors.As(e.also, target) }

// Hint returns e's remedy or, if it has none, the remedy of its cause.
func (e *Error) Hint() string {
	if e.hint != "" {
		return e.hint
	}
	return Hint(e.cause)
}

// OrHint adds remedy to err, unless err already has a hint.
func OrHint(err error, remedy string) error {
	return Failed("%w", err).WithHint("%s", cmp.Or(Hint(err), remedy))
}

// Hint returns the outermost remedy in err's chain, or "".
func Hint(err error) string {
	var hinted interface{ Hint() string }
	if errors.As(err, &hinted) {
		return hinted.Hint()
	}
	return ""
}
