package inflate

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestNoJobGuessesWhileTheReaderHasPlenty(t *testing.T) {
	t.Parallel()
	const chunkSize = 200_000 // gives many more segments than the backlog
	want := sample.Words(1, 2<<20)
	input := sample.FastGzip(want)
	f := newSized(2, 4, chunkSize, 3*WindowSize)
	f.backlog = 2
	src, feed := io.Pipe()
	r := f.Open(t.Context(), src, Point{})
	defer r.Close()

	_, _ = feed.Write(input[:chunkSize+overhang]) // the first chunk
	for i := 0; !r.hasPlenty() && i < 60_000; i++ {
		time.Sleep(time.Millisecond)
	}
	go func() {
		_, _ = feed.Write(input[chunkSize+overhang:])
		_ = feed.Close()
	}()
	<-r.oldest.linked
	first := r.oldest.next
	<-first.linked
	select {
	case <-first.next.job.started:
		t.Error("the second job has started before anything was read")
	case <-time.After(20 * time.Millisecond):
	}

	var got []byte
	p, err := r.Next()
	for ; err == nil; p, err = r.Next() {
		got = append(got, p.Data...)
	}
	if err != io.EOF || !bytes.Equal(got, want) || r.unread.Load() != 0 {
		t.Errorf("got %d of %d bytes, with %d segments unread: %v", len(got), len(want), r.unread.Load(), err)
	}
}
