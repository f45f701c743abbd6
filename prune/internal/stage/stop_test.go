package stage

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
)

func TestWhatAStopKeepsAndSays(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	for _, tt := range []struct {
		why       string
		isFailure bool // and no stop by the user
		took      time.Duration
		seeks     bool
		read      archive.Summary
		words     string
	}{
		{
			why: "much", read: archive.Summary{Arrived: 8 * mib, Resumable: 7e6, CanResume: true},
			words: "7.0 MB of the download is kept",
		},
		{
			why: "little, on a slow link", took: time.Hour,
			read:  archive.Summary{Arrived: mib, Resumable: 1e6, CanResume: true},
			words: "1.0 MB of the download is kept",
		},
		{
			why: "little, on a fast link", read: archive.Summary{Arrived: 7 * mib, Resumable: 7e6, CanResume: true},
			words: "nothing is kept: only 7.3 MB",
		},
		{
			why: "next to nothing", took: time.Hour,
			read:  archive.Summary{Arrived: mib - 1, Resumable: 1e6, CanResume: true},
			words: "nothing is kept: only 1.0 MB",
		},
		{
			why: "little, and then retries", isFailure: true, took: time.Hour,
			read: archive.Summary{Arrived: mib, Resumable: 1e6, CanResume: true},
		},
		{
			why: "one large file", read: archive.Summary{Arrived: 40 * mib, CanResume: true},
			words: "nothing is kept: the download was still in its first large file",
		},
		{
			why: "no ranges", read: archive.Summary{Arrived: 40 * mib},
			words: "nothing is kept: only wheels or a .tar.gz from a server with byte ranges",
		},
		{
			why: "seeking", seeks: true, read: archive.Summary{Arrived: 40 * mib},
			words: "nothing is kept: a run with --seek",
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		if !tt.isFailure {
			cancel()
		}
		s := Writer{
			Transaction: &Transaction{State: &State{Dir: "rocm"}, Options: Options{KeepsStopped: true}},
			ctx:         ctx, origin: Origin{IsRemote: true, Seeks: tt.seeks},
			hasBegun: true, start: time.Now().Add(time.Minute - tt.took),
		}
		keep, message := s.whatToKeep(errors.New("stopped"), tt.read)
		cancel()
		isKept := strings.HasSuffix(tt.words, "is kept")
		if !strings.HasPrefix(message.Text, tt.words) || message.IsKept != isKept || (keep == KeepAll) != isKept {
			t.Errorf("%s: got %v, %+v", tt.why, keep, message)
		}
	}
}
