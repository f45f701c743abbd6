package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// awaitBytesInPipe waits until a pipe holds at least so many bytes.
func awaitBytesInPipe(t *testing.T, r *os.File, least int) {
	t.Helper()
	for range 60_000 {
		held, err := unix.IoctlGetUint32(int(r.Fd()), unix.TIOCINQ)
		must(t, err)
		if int(held) >= least {
			return
		}
		time.Sleep(time.Millisecond)
	}
	t.Fatalf("the pipe never holds %d bytes", least)
}

func TestAKillBehindASlowReaderFailsTar(t *testing.T) {
	t.Parallel()
	entries := make([]sample.Entry, 3000) // of two blocks each, so that every page of a pipe ends between entries
	for i := range entries {
		entries[i] = sample.File(fmt.Sprint(i), "content")
	}
	for _, to := range []string{"-", "fifo"} {
		dir := t.TempDir()
		fifo := filepath.Join(dir, "fifo")
		must(t, syscall.Mkfifo(fifo, 0o600))
		r, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		must(t, err)
		w, err := os.OpenFile(fifo, os.O_WRONLY, 0)
		must(t, err)
		command := exec.Command("rocm-prune", "-t", "all", "-o", to)
		command.Dir, command.Stdin = dir, bytes.NewReader(sample.Tar(entries...))
		if to == "-" {
			command.Stdout = w
		}
		must(t, command.Start())
		awaitBytesInPipe(t, r, 700<<10)
		time.Sleep(50 * time.Millisecond) // a writer that does not wait for room would now fill the pipe
		must(t, command.Process.Kill())
		_ = command.Wait()
		must(t, w.Close())
		stream, err := io.ReadAll(r)
		must(t, err)
		must(t, r.Close())
		oracle.AllRefuse(t, to, stream)
	}
}

func TestAKillWhileEntriesAreDroppedFailsTar(t *testing.T) {
	t.Parallel()
	directories := slices.Repeat([]sample.Entry{{Name: "lib/"}}, 300)
	dropped := sample.Entry{Name: ".kpack/fft_lib_gfx942.kpack", Data: make([]byte, 8<<20)}
	for name, kept := range map[string][]sample.Entry{
		"after one directory": directories[:1],
		"after directories":   directories,
		"after a large file":  {{Name: "lib/large", Data: make([]byte, 128<<10)}},
		"after both":          append([]sample.Entry{{Name: "lib/large", Data: make([]byte, 128<<10)}}, directories...),
	} {
		var stdout bytes.Buffer
		command := exec.Command("rocm-prune", "-t", "gfx1151")
		command.Stdout = &stdout
		stdin, err := command.StdinPipe()
		must(t, err)
		must(t, command.Start())
		input := sample.Tar(append(slices.Clone(kept), dropped)...)
		_, err = stdin.Write(input[:7<<20]) // more than the pipe and the buffers hold, so the kept entries are through
		must(t, err)
		must(t, command.Process.Kill())
		_ = command.Wait()
		oracle.AllRefuse(t, name, stdout.Bytes())
	}
}
