package archive

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestCancellingEndsTheWaitForAFIFO(t *testing.T) {
	t.Parallel()
	cause := errors.New("enough")
	for role, open := range map[string]func(ctx context.Context, fifo string) error{
		"source": func(ctx context.Context, fifo string) error { _, err := OpenFile(ctx, fifo); return err },
		"output": func(ctx context.Context, fifo string) error { _, err := Create(ctx, fifo, WriteOptions{}); return err },
	} {
		fifo := filepath.Join(t.TempDir(), "fifo")
		must(0, syscall.Mkfifo(fifo, 0o600))
		ctx, cancel := context.WithTimeoutCause(context.Background(), 20*time.Millisecond, cause)
		if err := open(ctx, fifo); !errors.Is(err, cause) {
			t.Errorf("as the %s: %v", role, err)
		}
		cancel()
	}
}

// This test is not parallel, since it turns off the garbage collector of the whole process.
func TestACutSparseEntryLeavesNoFileOpen(t *testing.T) {
	dir := t.TempDir()
	f := must(os.Create(filepath.Join(dir, "sparse")))
	must(f.WriteAt(sample.Noise(1, 500_000), 1<<20))
	must(0, f.Close())
	whole := oracle.Run(t, nil, "tar", "-cS", "-C", dir, "sparse")

	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // or a finalizer would close it
	d := NewDirectoryWriter(context.Background(), must(os.MkdirTemp(dir, "")), DirectoryOptions{})
	err := putAll(d, must(NewReader(context.Background(), Stream(bytes.NewReader(whole[:300_000])), ReadOptions{})).All())
	d.Close()
	if open := openFilesBelow(dir); !errors.Is(err, ErrDamaged) || len(open) > 0 {
		t.Errorf("got %v, and these files are open: %q", err, open)
	}
}

// openFilesBelow lists the files below dir that this process has open, deleted ones too.
func openFilesBelow(dir string) (open []string) {
	prefix := must(filepath.EvalSymlinks(dir)) + "/"
	for _, descriptor := range must(filepath.Glob("/proc/self/fd/*")) {
		if path, err := os.Readlink(descriptor); err == nil && strings.HasPrefix(path, prefix) {
			open = append(open, path)
		}
	}
	return open
}
