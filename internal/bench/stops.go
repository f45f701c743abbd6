//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os/exec"
	"syscall"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
)

// A stop is a download that a signal has ended: what its progress showed last, and what
// the next run had to fetch again.
type stop struct {
	Name        string  `json:"name"`
	Signal      string  `json:"signal"`
	Rate        float64 `json:"link_bytes_per_second"`
	ShownRate   float64 `json:"shown_bytes_per_second"`
	TrueLeft    float64 `json:"true_seconds_left"`
	ShownLeft   float64 `json:"shown_seconds_left"`
	Lost        int64   `json:"lost_bytes"`
	LostSeconds float64 `json:"lost_seconds"` // of the link
}

const stopAfter = 5 * time.Second

func (b *bench) measureStops() (stops []stop, err error) {
	for _, rate := range sharedRates {
		for _, by := range []struct {
			name   string
			signal syscall.Signal
		}{{"Ctrl-C", syscall.SIGINT}, {"a kill", syscall.SIGKILL}} {
			name := fmt.Sprintf("Stop by %s at %d MB/s", by.name, rate)
			if !b.only.MatchString(name) {
				continue
			}
			// The time left is shown in whole seconds, so the slower links get a tarball that lasts ten times as long.
			input, err := b.tarballOf(noiseFiles(min(10*rate, 100) * linkSeconds))
			if err != nil {
				return nil, err
			}
			s, err := b.measureStop(input, sharedLink(rate), by.signal, stopAfter)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			s.Name = name
			log.Printf("%6.2f s  lost: %s", s.LostSeconds, name)
			stops = append(stops, s)
		}
	}
	return stops, nil
}

// measureStop stops a download and resumes it. All that the server sends beyond the
// tarball's size is lost.
func (b *bench) measureStop(input string, link origin.Config, signal syscall.Signal, after time.Duration) (stop, error) {
	if err := b.prepareOutput(job{result: directory}); err != nil {
		return stop{}, err
	}
	link.Path = input
	server := origin.Start(link)
	defer server.Close()
	url, size := server.URL+"/rocm.tar.gz", diskSize(input)

	command := exec.Command("rocm-prune", "-t", sevenTargets, "--kpack", "drop", "--allow-missing", "--progress",
		"json", "-C", b.path("out"), url)
	events, err := command.StderrPipe()
	if err != nil {
		return stop{}, err
	}
	if err := command.Start(); err != nil {
		return stop{}, err
	}
	shown, err := progressAfter(events, after)
	s := stop{Signal: signal.String(), Rate: link.TotalRate, ShownRate: shown.Rate, ShownLeft: shown.Left}
	s.TrueLeft = float64(size-server.Sent.Load()) / link.TotalRate
	_ = command.Process.Signal(signal) // if the process has ended, Wait tells
	_, _ = io.Copy(io.Discard, events)
	if command.Wait() == nil {
		return s, errors.New("the download was complete before the signal")
	}
	if err != nil {
		return s, err
	}

	// One connection fetches no byte twice, and so the resume adds no loss of its own.
	server.SetRates(origin.Rates{})
	if _, err := b.time(download+" --connections 1", "URL="+url); err != nil {
		return s, err
	}
	s.Lost = server.Sent.Load() - size
	s.LostSeconds = float64(s.Lost) / link.TotalRate
	return s, b.checkResult(directory, expectation{input, keepSeven})
}

// An event is a line of --progress json.
type event struct {
	Kind string  `json:"event"`
	Text string  `json:"text"`
	Rate float64 `json:"bytes_per_second"`
	Left float64 `json:"seconds_left"`
}

// progressAfter returns the first progress event that comes after a wait.
func progressAfter(events io.Reader, wait time.Duration) (e event, err error) {
	start := time.Now()
	for decoder := json.NewDecoder(events); e.Kind != "progress" || time.Since(start) < wait; {
		if err := decoder.Decode(&e); err != nil {
			return e, fmt.Errorf("no progress came after %s: %w; the last message was %q", wait, err, e.Text)
		}
	}
	return e, nil
}
