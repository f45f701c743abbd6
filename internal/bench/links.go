//go:build linux

package main

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
)

// The jobs in which the network is the limit.

const (
	cappedJob    = "25 MB/s a connection, 100 ms a reply"
	fetchLessJob = "Fetch less at 100 MB/s, 30 ms a reply"
	fullSizeJob  = "Full size, 100 MB/s, 30 ms a reply"

	ms = time.Millisecond

	// linkSeconds is how long a shared link takes to deliver its tarball.
	linkSeconds = 9
)

// sharedRates are the speeds, in MB/s, of the links that all connections share.
var sharedRates = []int{1, 10, 100}

func sharedLink(rate int) origin.Config {
	return origin.Config{TotalRate: float64(rate) * 1e6, Delay: 30 * ms}
}

func sharedJob(rate int) string { return fmt.Sprintf("A shared link of %d MB/s", rate) }

func linkJobs() []job {
	ours := pipeline{name: "rocm-prune", script: download, once: true}
	oneCurl := pipeline{name: "curl alone", script: `curl -fsS "$URL" -o /dev/null`, once: true, unchecked: true}
	var jobs []job
	for _, rate := range sharedRates {
		jobs = append(jobs, job{
			name: sharedJob(rate), result: directory, server: sharedLink(rate), input: noiseFiles(rate * linkSeconds),
			pipelines: []pipeline{oneCurl, ours},
		})
	}
	return slices.Concat(jobs, []job{
		{name: cappedJob, result: directory, server: origin.Config{ConnRate: 25e6, Delay: 100 * ms}, pipelines: []pipeline{ours, oneCurl}},
		fetchLess(),
		{name: "A reset every 20 MB, and three stalls", result: directory, server: origin.Config{ResetEvery: 20e6, Fault: threeStalls}, isExtra: true, pipelines: []pipeline{
			{name: "rocm-prune --stall-timeout 1s", script: download + " --stall-timeout 1s", once: true},
		}},
	}, seekJobs(ours))
}

// fetchLess compares a first install with the ways to fetch only a part of the tarball.
func fetchLess() job {
	return job{name: fetchLessJob, result: directory, server: sharedLink(100), pipelines: []pipeline{
		{name: "rocm-prune", script: download, once: true},
		{
			name: "install --add-target gfx1201", script: `rocm-prune install -q "$OUT" "$URL" --add-target gfx1201`,
			keeps: keepSeven + ",gfx1201", once: true, reusesOutput: true,
		},
		{name: "rocm-prune --index", setup: `$RP -n --index "$INDEX" "$FILE"`, script: download + ` --index "$INDEX"`, once: true},
		{name: "rocm-prune --seek", script: download + " --seek", once: true},
	}}
}

// fullSizeDownload is fetchLess for a tarball of the real size, with a peer.
func fullSizeDownload() job {
	j := fetchLess()
	j.name = fullSizeJob
	j.pipelines[1].unchecked = true // no other result has the added GPU
	j.pipelines = append(j.pipelines,
		pipeline{name: "curl | tar -xz", script: `mkdir -p "$OUT"; ` + curl + "tar -z " + untar, once: true,
			unchecked: true})
	return j
}

// seekJobs compare --seek with a plain run, on links that make a skip cheap or costly.
func seekJobs(plain pipeline) (jobs []job) {
	seeking := pipeline{name: "rocm-prune --seek", script: plain.script + " --seek", once: true}
	for _, link := range []struct {
		name   string
		server origin.Config
	}{
		{"100 MB/s, 150 ms a reply", origin.Config{TotalRate: 100e6, Delay: 150 * ms}},
		{"100 MB/s, 5 ms, and 150 ms for every fourth reply", origin.Config{TotalRate: 100e6, Delay: 5 * ms, Fault: everyFourthUncached}},
		{"25 MB/s a connection, 100 ms a reply", origin.Config{ConnRate: 25e6, Delay: 100 * ms}},
	} {
		jobs = append(jobs, job{name: "Seek at " + link.name, result: directory, server: link.server, isExtra: true, pipelines: []pipeline{plain, seeking}})
	}
	return jobs
}

func everyFourthUncached(request int, _ *http.Request) origin.Fault {
	if request%4 == 0 {
		return origin.Fault{Delay: 145 * ms}
	}
	return origin.Fault{}
}

func threeStalls(request int, _ *http.Request) origin.Fault {
	if slices.Contains([]int{5, 20, 40}, request) {
		return origin.Fault{Mishap: origin.Stall, After: 1 << 20}
	}
	return origin.Fault{}
}
