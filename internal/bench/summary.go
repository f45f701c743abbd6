//go:build linux

package main

import (
	"fmt"
	"math"
	"strings"
	"syscall"
)

// A summaryRow compares two pipelines of one job, for the table in performance.md.
type summaryRow struct{ label, job, ours, peer string }

// fastestPeer stands for the job's fastest pipeline without rocm-prune.
const fastestPeer = ""

var summaryRows = []summaryRow{
	{"Unpack from a URL", unpackJob, "rocm-prune", "curl | tar -xz"},
	{"The same, against the fastest peer", unpackJob, "rocm-prune", fastestPeer},
	{"Filter between `curl` and `tar -x`", unpackJob, "curl | rocm-prune | tar -x", fastestPeer},
	{"Repack as gzip", gzipJob, "rocm-prune", "curl | bsdtar -c | pigz -6"},
	{"Repack as zstd", zstdJob, "rocm-prune", fastestPeer},
	{"Unpack small files", unpackSmallJob, "rocm-prune", "igzip -d | tar -x"},
	{"Install at 1 MB/s", sharedJob(1), "rocm-prune", "curl alone"},
	{"Install at 100 MB/s", sharedJob(100), "rocm-prune", "curl alone"},
	{"Install at 25 MB/s a connection", cappedJob, "rocm-prune", "curl alone"},
	{"Install all runtime wheels", wheelsJob, oursFromWheels, "uv pip install"},
	{"The same", wheelsJob, oursFromWheels, "pip install"},
	{"Full size: install at 100 MB/s", fullSizeJob, "rocm-prune", "curl | tar -xz"},
	{"Full size: `--index`", fullSizeJob, "rocm-prune --index", "rocm-prune"},
	{"Full size: `--seek`", fullSizeJob, "rocm-prune --seek", "rocm-prune"},
	{"Full size: add a GPU", fullSizeJob, "install --add-target gfx1201", "rocm-prune"},
	{"`install`, nothing to do", upkeepJob, "install with nothing to do", "find | xargs cksum"},
	{"The same, small files", upkeepSmallJob, "install with nothing to do", "find | xargs cksum"},
	{"`check`", upkeepJob, "check", "find | xargs cksum"},
	{"The same, small files", upkeepSmallJob, "check", "find | xargs cksum"},
	{"Change the GPU", upkeepJob, "change the GPU", "find | xargs cksum"},
	{"The same, small files", upkeepSmallJob, "change the GPU", "find | xargs cksum"},
}

// summary returns the table of performance.md, and the figures that have no peer. It leaves
// out the jobs that have not run.
func (r *results) summary() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Measured on %s. A ratio below 1 means that rocm-prune is faster.\n\n", r.Machine)
	b.WriteString("| Job | Seconds | Peak MiB | Fetched MB | Peer | Peer's seconds | Ratio |\n|---|--:|--:|--:|---|--:|--:|\n")
	for _, row := range summaryRows {
		ours, peer := r.find(row.job, row.ours), r.find(row.job, row.peer)
		if ours == nil || peer == nil {
			continue
		}
		fetched, peerName := "", "`"+strings.ReplaceAll(peer.Name, "|", `\|`)+"`"
		if ours.Sent > 0 {
			fetched = fmt.Sprintf("%.0f", float64(ours.Sent)/1e6)
		}
		switch peer.Name {
		case "rocm-prune":
			peerName = "A plain install"
		case "curl alone":
			peerName = "One `curl`"
		}
		fmt.Fprintf(&b, "| %s | %.2f | %d | %s | %s | %.2f | %.2f |\n",
			row.label, ours.Seconds, ours.Memory>>20, fetched, peerName, peer.Seconds, ours.Seconds/peer.Seconds)
	}
	b.WriteString("\n")
	r.summarizeWheels(&b)
	r.summarizeLinks(&b)
	r.summarizeSizes(&b)
	for _, s := range r.Inputs[0].Shares {
		if s.Name == urlToDirectory {
			fmt.Fprintf(&b, "- Unpacking from a URL has a serial share of %.0f%%, so it could use about %.0f cores.\n", 100/s.ceiling(), s.ceiling())
		}
	}
	return b.String()
}

func (r *results) summarizeLinks(b *strings.Builder) {
	var extraBytes, rateError, leftError float64
	var connections int64
	for _, rate := range sharedRates {
		if ours, peer := r.find(sharedJob(rate), "rocm-prune"), r.find(sharedJob(rate), "curl alone"); ours != nil && peer != nil {
			extraBytes, connections = max(extraBytes, float64(ours.Sent)/float64(peer.Sent)-1), max(connections, ours.Connections)
		}
	}
	if connections > 0 {
		fmt.Fprintf(b, "- On the shared links it fetches at most %.1f%% more than `curl`, on at most %d connections at once.\n", 100*extraBytes, connections)
	}
	lost := map[string][]string{}
	for _, s := range r.Inputs[0].Stops {
		lost[s.Signal] = append(lost[s.Signal], fmt.Sprintf("%.1f at %.0f MB/s", s.LostSeconds, s.Rate/1e6))
		rateError = max(rateError, math.Abs(s.ShownRate/s.Rate-1))
		leftError = max(leftError, math.Abs(s.ShownLeft/s.TrueLeft-1))
	}
	if len(r.Inputs[0].Stops) > 0 {
		fmt.Fprintf(b, "- In seconds of the link, Ctrl-C loses %s. A kill loses %s.\n",
			strings.Join(lost[syscall.SIGINT.String()], ", "), strings.Join(lost[syscall.SIGKILL.String()], ", "))
		fmt.Fprintf(b, "- After five seconds, the shown rate is within %.0f%% of the truth, and the time left within %.0f%%.\n", 100*rateError, 100*leftError)
	}
}

func (r *results) summarizeSizes(b *strings.Builder) {
	if upgrade, change := r.find(manyEntriesJob, "upgrade to the next release"), r.find(manyEntriesJob, "change the GPU"); upgrade != nil && change != nil {
		fmt.Fprintf(b, "- With 270,000 entries, an upgrade takes %d MiB of memory, and a change of GPU %d MiB.\n", upgrade.Memory>>20, change.Memory>>20)
	}
	if sdk, runtime := r.find(profileJob, "rocm-prune --profile sdk"), r.find(profileJob, "rocm-prune --profile runtime"); sdk != nil && runtime != nil {
		fmt.Fprintf(b, "- The tarball has %d MB, and its index %.1f MB. The `sdk` profile unpacks to %d MB, and `runtime` to %d MB.\n",
			r.Inputs[0].Size/1e6, float64(r.Inputs[0].IndexSize)/1e6, sdk.Output/1e6, runtime.Output/1e6)
	}
}

// find returns a pipeline's measurement on the first tarball that its job ran on, or nil.
func (r *results) find(job, pipeline string) *measurement {
	for _, in := range r.all() {
		for _, j := range in.Jobs {
			if j.Name == job {
				return j.find(pipeline)
			}
		}
	}
	return nil
}

func (j jobResults) find(pipeline string) (found *measurement) {
	for _, m := range j.Measurements {
		isFasterPeer := !strings.Contains(m.Name, "rocm-prune") && (found == nil || m.Seconds < found.Seconds)
		if m.Name == pipeline || pipeline == fastestPeer && isFasterPeer {
			found = &m
		}
	}
	return found
}
