//go:build linux

package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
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
	if err := b.writeMembers(input); err != nil {
		return nil, err
	}
	const once = "cat entries end | $RP "
	pipelines := []pipeline{
		{name: "the input", script: once},
		{name: "ten times the input, and 5 GB of zeros", script: "cat entries{,,,,,,,,,} zeros end | $RP"},
		{name: "20 GB of zeros", script: "cat zeros{,,,} end | $RP 2>/dev/null"},
		{name: "the input, to a reader that stalls for 5 s", script: once + "| { sleep 5; cat; }"},
		{name: "the input, on 16 threads", script: once + "--threads 16"},
		{name: "the same as gzip", script: once + "--threads 16 --format gz"},
		{name: "the same as zstd", script: once + "--threads 16 --format zst"},
	}
	runs := make([][]measurement, len(pipelines))
	for i, p := range pipelines {
		m, err := b.time(`cd "$DIR"; `+p.script+" >/dev/null", "DIR="+b.scratch)
		if err != nil {
			return nil, err
		}
		m.Name = p.name
		log.Printf("%6.2f s  %s: %s", m.Seconds, scaleJob, p.name)
		runs[i] = append(runs[i], m)
	}
	return medians(runs), os.Remove(b.path("entries"))
}

// writeMembers packs the three parts of a long stream: the input's entries without
// their end marker, one file of zeros, and an end marker.
func (b *bench) writeMembers(input string) error {
	end, err := entriesEnd(input)
	if err != nil {
		return err
	}
	var header bytes.Buffer
	zeros := sample.File("./lib/libzeros.a", "").Header()
	zeros.Size = 5e9
	if err := errors.Join(tar.NewWriter(&header).WriteHeader(zeros), os.WriteFile(b.path("header"), header.Bytes(), 0o600)); err != nil {
		return err
	}
	_, err = b.time(`pack() { igzip -2 -T "$(nproc)" -c >"$DIR/$1"; }
		rm -rf "$OUT"
		head -c "$END" <(igzip -dc "$FILE") | pack entries
		{ cat "$DIR/header"; head -c "$ZEROS" /dev/zero; } | pack zeros
		head -c 1024 /dev/zero | pack end`, "FILE="+input, "DIR="+b.scratch, fmt.Sprint("END=", end), fmt.Sprint("ZEROS=", zeros.Size))
	return err
}

// entriesEnd returns where the end marker of a tarball starts.
func entriesEnd(input string) (end int64, err error) {
	err = forEachEntry(input, func(e *archive.Entry) error {
		end = e.End
		return nil
	})
	return end, err
}
