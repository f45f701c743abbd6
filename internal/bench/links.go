//go:build linux

package main

import (
	"net/http"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
)

// The jobs in which the network is the limit.

const fullSizeJob = "Full size, 100 MB/s, 30 ms a reply"

// fullSizeJobs run once each, and write to disk.
func fullSizeJobs() []job {
	const install = `$RP -C "$OUT" "$URL"`
	return []job{{name: fullSizeJob, result: directory, server: origin.Config{TotalRate: 100e6, Delay: 30 * time.Millisecond}, pipelines: []pipeline{
		{name: "rocm-prune", script: install, once: true},
		{name: "upgrade --add-target gfx1201", script: `rocm-prune upgrade -q "$OUT" "$URL" --add-target gfx1201`, once: true, unchecked: true, goesOn: true},
		{name: "rocm-prune --index", script: install + ` --index "$INDEX"`, once: true},
		{name: "rocm-prune --seek", script: install + " --seek", once: true},
		{name: "curl | tar -xz", script: `mkdir -p "$OUT"; ` + curl + "tar -z " + untar, once: true, unchecked: true},
		{name: "a run that is killed at 80%", script: `timeout -s KILL "$(($(stat -c %s "$FILE") * 8 / 1000000000))" ` + install + " || true", once: true, unchecked: true},
		{name: "the same command again", script: install, once: true, goesOn: true},
	}}}
}

// seekJobs compare --seek with a plain run, on links that make a hop cheap or dear.
func seekJobs(plain pipeline) (jobs []job) {
	const ms = time.Millisecond
	plain.once = true
	seeking := pipeline{name: "rocm-prune --seek", script: plain.script + " --seek", once: true}
	for _, link := range []struct {
		name   string
		server origin.Config
	}{
		{"50 MB/s, 5 ms a reply", origin.Config{TotalRate: 50e6, Delay: 5 * ms}},
		{"100 MB/s, 150 ms a reply", origin.Config{TotalRate: 100e6, Delay: 150 * ms}},
		{"100 MB/s, 5 ms, and 150 ms for every fourth reply", origin.Config{TotalRate: 100e6, Delay: 5 * ms, Fault: everyFourthUncached}},
		{"25 MB/s a connection, 100 ms a reply", origin.Config{ConnRate: 25e6, Delay: 100 * ms}},
	} {
		jobs = append(jobs, job{name: "Seek at " + link.name, result: directory, server: link.server, firstOnly: true, pipelines: []pipeline{plain, seeking}})
	}
	return jobs
}

func everyFourthUncached(request int, _ *http.Request) origin.Fault {
	if request%4 == 0 {
		return origin.Fault{Delay: 145 * time.Millisecond}
	}
	return origin.Fault{}
}
