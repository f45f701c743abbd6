//go:build linux

package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

const (
	scaleJob = "Scale, to stdout"

	// A larger input has the real size already.
	maxScaledInput = 2 << 30
)

// measureScale shows that time grows linearly and memory not at all.
func (b *bench) measureScale(input string) (measured []measurement, err error) {
	large, zeros := filepath.Join(b.cache, "tenfold.tar.gz"), filepath.Join(b.cache, "zeros.tar.gz")
	defer os.Remove(large)
	defer os.Remove(zeros)
	if diskSize(input) > maxScaledInput {
		return nil, nil
	}
	err = cmp.Or(os.MkdirAll(b.cache, 0o777),
		writeGzip(zeros, func(w *tarstream.Writer, _ piece.Tap) error { return putZeros(w, 20e9) }),
		writeGzip(large, func(w *tarstream.Writer, tap piece.Tap) error { return putTenfold(w, tap, input) }))
	if err != nil {
		return nil, err
	}
	for _, p := range []struct{ name, file, script string }{
		{"the input", input, `$RP "$FILE" >/dev/null`},
		{"ten times the input, and 5 GB of zeros", large, `$RP "$FILE" >/dev/null`},
		{"20 GB of zeros", zeros, `$RP --allow-missing "$FILE" 2>/dev/null >/dev/null`},
		{"the input, on 16 threads", input, `$RP --threads 16 "$FILE" >/dev/null`},
		{"the same as gzip", input, `$RP --threads 16 --format gz "$FILE" >/dev/null`},
		{"the same as zstd", input, `$RP --threads 16 --format zst "$FILE" >/dev/null`},
		{"the input, to a reader that stalls for 5 s", input, `$RP "$FILE" | { sleep 5; cat >/dev/null; }`},
	} {
		var runs []measurement
		for range b.runs {
			m, err := b.time(p.script, "FILE="+p.file)
			if err != nil {
				return nil, err
			}
			m.Name = p.name
			log.Printf("%6.2f s  %s: %s", m.Seconds, scaleJob, p.name)
			runs = append(runs, m)
		}
		measured = append(measured, median(runs))
	}
	return measured, nil
}

// writeGzip splices, and so keeps the input's own packing.
func writeGzip(path string, fill func(*tarstream.Writer, piece.Tap) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	encoder, tap, err := codec.NewEncoder(f, codec.Gzip, 0, 4)
	if err == nil {
		defer encoder.Stop()
		w := tarstream.NewWriter(encoder.Write)
		err = cmp.Or(fill(w, tap), w.End(w.Trailer()), encoder.Close())
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// putTenfold repeats the input. Its shared files get a new name each time.
func putTenfold(w *tarstream.Writer, tap piece.Tap, input string) error {
	for round := range 10 {
		f, err := os.Open(input)
		if err != nil {
			return err
		}
		err = copyEntries(w, tap, f, func(e *tarstream.Entry) *tarstream.Entry {
			if round == 0 || e.Kind != tarstream.File || strings.Contains(e.Name, "gfx") {
				return e
			}
			return e.Renamed(fmt.Sprintf("%s.%d", e.Name, round), "")
		})
		if err = errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	return putZeros(w, 5e9)
}

func putZeros(w *tarstream.Writer, size int64) error {
	var header bytes.Buffer
	h := sample.File("./lib/zeros", "").Header()
	h.Size = size
	if err := tar.NewWriter(&header).WriteHeader(h); err != nil {
		return err
	}
	zeros, err := os.Open("/dev/zero")
	if err != nil {
		return err
	}
	defer zeros.Close()
	archive := io.MultiReader(&header, io.LimitReader(zeros, size+4096))
	return copyEntries(w, func(*piece.Piece, int64) {}, archive, func(e *tarstream.Entry) *tarstream.Entry {
		return e.Renamed("./lib/libzeros.a", "")
	})
}

func copyEntries(w *tarstream.Writer, tap piece.Tap, in io.Reader, rename func(*tarstream.Entry) *tarstream.Entry) error {
	decoder, err := codec.Decode(context.Background(), in, 2)
	if err != nil {
		return err
	}
	defer decoder.Close()
	for scanner := tarstream.NewScanner(decoder, tap); ; {
		e, body, err := scanner.Next()
		if err == nil {
			err = w.Put(rename(e), body)
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}
