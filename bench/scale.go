//go:build linux

package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"os"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

const (
	scaleJob = "Scale, from stdin to stdout"

	// A larger input has the real size already.
	maxScaledInput = 2 << 30
)

// measureScale shows that time grows linearly and memory hardly at all. Long
// streams are gzip members joined on the fly, so that no disk takes part.
func (b *bench) measureScale(input string) (measured []measurement, err error) {
	if diskSize(input) > maxScaledInput {
		return nil, nil
	}
	err = cmp.Or(os.RemoveAll(b.path("out")),
		writeMember(b.path("entries"), func(e codec.Encoder, tap piece.Tap) error { return putEntries(e, tap, input) }),
		writeMember(b.path("zeros"), func(e codec.Encoder, _ piece.Tap) error { return putZeros(e, 5e9) }),
		os.WriteFile(b.path("end"), sample.Gzip(make([]byte, 1024)), 0o600))
	if err != nil {
		return nil, err
	}
	const once = "cat entries end | $RP "
	pipelines := []pipeline{
		{name: "the input", script: once},
		{name: "ten times the input, and 5 GB of zeros", script: "cat entries{,,,,,,,,,} zeros end | $RP"},
		{name: "20 GB of zeros", script: "cat zeros{,,,} end | $RP --allow-missing 2>/dev/null"},
		{name: "the input, to a reader that stalls for 5 s", script: once + "| { sleep 5; cat; }"},
		{name: "the input, on 16 threads", script: once + "--threads 16"},
		{name: "the same as gzip", script: once + "--threads 16 --format gz"},
		{name: "the same as zstd", script: once + "--threads 16 --format zst"},
	}
	runs := make([][]measurement, len(pipelines))
	for range b.runs {
		for i, p := range pipelines {
			m, err := b.time(`cd "$DIR"; `+p.script+" >/dev/null", "DIR="+b.scratch)
			if err != nil {
				return nil, err
			}
			m.Name = p.name
			log.Printf("%6.2f s  %s: %s", m.Seconds, scaleJob, p.name)
			runs[i] = append(runs[i], m)
		}
	}
	return medians(runs), os.Remove(b.path("entries"))
}

func writeMember(path string, fill func(codec.Encoder, piece.Tap) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	encoder, tap, err := codec.NewEncoder(f, codec.Gzip, 0, 4)
	if err == nil {
		defer encoder.Stop()
		err = cmp.Or(fill(encoder, tap), encoder.Close())
	}
	return errors.Join(err, f.Close())
}

// putEntries writes the input without its end marker. It is spliced, and so keeps
// its packing.
func putEntries(encoder codec.Encoder, tap piece.Tap, input string) error {
	f, err := os.Open(input)
	if err != nil {
		return err
	}
	defer f.Close()
	decoder, err := codec.Decode(context.Background(), f, 2)
	if err != nil {
		return err
	}
	defer decoder.Close()
	for scanner, w := tarstream.NewScanner(decoder, tap), tarstream.NewWriter(encoder.Write); ; {
		e, body, err := scanner.Next()
		if err == nil {
			err = w.Put(e, body)
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// putZeros writes one file, whose size must be a multiple of a megabyte and of a block.
func putZeros(encoder codec.Encoder, size int64) error {
	var header bytes.Buffer
	h := sample.File("./lib/libzeros.a", "").Header()
	h.Size = size
	err := cmp.Or(tar.NewWriter(&header).WriteHeader(h), encoder.Write(header.Bytes(), piece.Made))
	for zeros := make([]byte, 1e6); size > 0 && err == nil; size -= 1e6 {
		err = encoder.Write(zeros, piece.Made)
	}
	return err
}
