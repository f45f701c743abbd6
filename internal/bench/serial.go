//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime/pprof"
	"strconv"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/prune"
)

const (
	serialJob      = "Serial share"
	urlToDirectory = "URL to a directory"
)

// A share is the CPU time of a job, and of its two stages that only one thread can do.
type share struct {
	Name    string  `json:"name"`
	Total   float64 `json:"total_seconds"`
	Reading float64 `json:"reading_seconds"`
	Judging float64 `json:"judging_seconds"`
}

// ceiling is how many cores the job could use. The stages run beside each other,
// so the busier one sets it.
func (s share) ceiling() float64 { return s.Total / max(s.Reading, s.Judging) }

func (b *bench) measureShares(input string) (shares []share, err error) {
	server := origin.Start(origin.Config{Path: input})
	defer server.Close()
	for _, job := range []struct {
		name   string
		result resultKind
		opts   prune.Options
	}{
		{urlToDirectory, directory, prune.Options{Source: server.URL, Directory: b.path("out")}},
		{"URL to gzip", archiveFile, prune.Options{Source: server.URL, OutputFile: b.path("out"), Format: prune.FormatGzip}},
		{"File to a directory", directory, prune.Options{Source: input, Directory: b.path("out")}},
	} {
		job.opts.Targets, job.opts.Kpack, job.opts.AllowMissing = []string{sevenTargets}, prune.KpackDrop, true
		seconds, err := b.profile(job.opts)
		if err != nil {
			return nil, err
		}
		if err := b.checkResult(job.result, expectation{input, keepSeven}); err != nil {
			return nil, err
		}
		const module = "github.com/rocm-prune/rocm-prune/"
		s := share{job.name, seconds[""] - seconds["net/http.(*conn).serve"], seconds[module+"archive/internal/inflate.(*Reader).feed"], seconds[module+"prune.Run"]}
		if s.Reading == 0 || s.Judging == 0 {
			return nil, errors.New("the profile lacks a stage; has it been renamed?")
		}
		shares = append(shares, s)
	}
	return shares, nil
}

// profile returns the CPU time in and below each function, and under "" all of it.
func (b *bench) profile(opts prune.Options) (map[string]float64, error) {
	f, err := os.Create(b.path("profile"))
	if err := errors.Join(err, os.RemoveAll(b.path("out")), b.warm()); err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(f); err != nil {
		return nil, err
	}
	_, err = prune.Run(context.Background(), opts)
	pprof.StopCPUProfile()
	if err = errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	table, err := exec.Command("go", "tool", "pprof", "-top", "-unit=ms", "-nodefraction=0", f.Name()).Output()
	seconds := map[string]float64{}
	for line := range strings.Lines(string(table)) {
		if columns := strings.Fields(line); len(columns) >= 6 && strings.HasSuffix(columns[1], "%") {
			own, _ := strconv.ParseFloat(strings.TrimSuffix(columns[0], "ms"), 64)
			below, _ := strconv.ParseFloat(strings.TrimSuffix(columns[3], "ms"), 64)
			seconds[""], seconds[columns[5]] = seconds[""]+own/1000, below/1000
		}
	}
	return seconds, err
}
