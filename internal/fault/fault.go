// Package fault gives an error the two things that a user needs beside its
// cause: its kind, which decides the exit code, and a remedy.
package fault

import (
	"errors"
	"fmt"
)

// The kinds. An error of neither kind is a run that failed.
var (
	ErrUsage = errors.New("wrong call")
	ErrUnfit = errors.New("unfit result")
)

// An Error is a cause with a kind and, where one is known, a remedy.
type Error struct {
	cause error
	kind  error
	hint  string
}

// Failed reports a run that went wrong: network, input, disk or a limit.
func Failed(format string, args ...any) *Error {
	return &Error{cause: fmt.Errorf(format, args...)}
}

// Usage reports a wrong call, found before any data is read.
func Usage(format string, args ...any) *Error {
	return &Error{cause: fmt.Errorf(format, args...), kind: ErrUsage}
}

// Unfit reports a result that would not serve the user.
func Unfit(format string, args ...any) *Error {
	return &Error{cause: fmt.Errorf(format, args...), kind: ErrUnfit}
}

// WithHint sets the remedy and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.cause.Error() }
func (e *Error) Unwrap() error { return e.cause }

// Is makes an Error match its kind.
func (e *Error) Is(kind error) bool { return kind == e.kind }

// Hint returns the outermost remedy in err's chain, or "".
func Hint(err error) string {
	for {
		e, ok := errors.AsType[*Error](err)
		if !ok {
			return ""
		}
		if e.hint != "" {
			return e.hint
		}
		err = e.cause
	}
}
