package archive

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestCancellingEndsTheWaitForAFIFO(t *testing.T) {
	t.Parallel()
	fifo, cause := filepath.Join(t.TempDir(), "fifo"), errors.New("enough")
	must(0, syscall.Mkfifo(fifo, 0o600))
	for role, open := range map[string]func(context.Context) error{
		"source": func(ctx context.Context) error { _, err := OpenFile(ctx, fifo); return err },
		"output": func(ctx context.Context) error { _, err := Create(ctx, fifo, WriteOptions{}); return err },
	} {
		ctx, cancel := context.WithTimeoutCause(context.Background(), 20*time.Millisecond, cause)
		if err := open(ctx); !errors.Is(err, cause) {
			t.Errorf("as the %s: %v", role, err)
		}
		cancel()
	}
}

func TestACutSparseEntryLeavesNoFileOpen(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	f := must(os.Create(filepath.Join(dir, "sparse")))
	must(f.WriteAt(sample.Noise(1, 500_000), 1<<20))
	must(0, f.Close())
	whole := oracle.Run(t, nil, "tar", "-cS", "-C", dir, "sparse")

	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // or a finalizer would close it
	before := len(must(os.ReadDir("/proc/self/fd")))
	d := must(CreateDirectory(context.Background(), filepath.Join(dir, "out"), DirectoryOptions{}))
	err := putAll(d, must(NewReader(context.Background(), Stream(bytes.NewReader(whole[:300_000])), ReadOptions{})).All())
	d.Close()
	if after := len(must(os.ReadDir("/proc/self/fd"))); !errors.Is(err, ErrDamaged) || after > before {
		t.Errorf("%v, with %d files open, and %d before", err, after, before)
	}
}
