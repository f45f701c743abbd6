package seek

import (
	"errors"
	"io"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

type failingStream struct {
	Stream
	err error
}

func (s failingStream) Read([]byte) (int, error) { return 0, s.err }

func TestAnEarlyEndIsDamageAndOtherErrorsStayAsTheyAre(t *testing.T) {
	t.Parallel()
	reset := errors.New("reset")
	for given, want := range map[error]error{io.EOF: fault.ErrDamaged, reset: reset} {
		in := &input{stream: failingStream{err: given}, size: 10}
		if _, err := in.readAt(make([]byte, 1), 0); !errors.Is(err, want) {
			t.Errorf("%v has become %v", given, err)
		}
	}
}
