//go:build linux

package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

const sevenTargets = "gfx1100,gfx1101,gfx1102,gfx1103,gfx1150,gfx1151,gfx1153"

// A job is one task, done by several pipelines. The first is ours, and the others
// are measured against it.
type job struct {
	name      string
	server    origin.Config
	result    resultKind
	input     func() []byte // instead of the tarball
	firstOnly bool          // it is slow, and the packing makes no difference
	isCold    bool          // the memory of the result is not touched first
	pipelines []pipeline
}

// A pipeline is a bash script. It gets $URL, $FILE, $INDEX, $OUT and $EXCLUDE,
// and $RP, which is rocm-prune with the seven targets.
type pipeline struct {
	name, script string
	once         bool // its time is set by a cap, so one run tells it
	unchecked    bool // it leaves no pruned result
	goesOn       bool // from what the pipeline before it has left in $OUT
}

// A resultKind says what $OUT is, so that the results can be compared.
type resultKind int

const (
	nothing resultKind = iota
	directory
	archiveFile
)

const (
	unpackJob = "Unpack from a URL"
	curl      = `curl -fsS "$URL" | `
	untar     = `-x -C "$OUT" -X "$EXCLUDE"`
	repack    = curl + `bsdtar -cf - -X "$EXCLUDE" @- | `
)

func jobs() []job {
	ours := pipeline{name: "rocm-prune", script: `$RP -C "$OUT" "$URL"`}
	seeking := pipeline{name: "rocm-prune --seek", script: ours.script + " --seek"}
	return append([]job{
		{name: unpackJob, result: directory, pipelines: []pipeline{
			ours,
			{name: "curl | rocm-prune | tar -x", script: curl + `$RP | tar -x -C "$OUT"`},
			{name: "curl | bsdtar -x", script: curl + "bsdtar -f - " + untar},
			{name: "curl | igzip -d | tar -x", script: curl + "igzip -dc | tar " + untar},
			{name: "curl | pigz -d | tar -x", script: curl + "pigz -dc | tar " + untar},
			{name: "curl | rapidgzip -d | tar -x", script: curl + "rapidgzip -dc | tar " + untar},
			{name: "curl | tar -xz", script: curl + "tar -z " + untar},
		}},
		{name: "Unpack 27,000 small files", result: directory, input: smallFiles, firstOnly: true, pipelines: []pipeline{
			{name: "rocm-prune", script: `rocm-prune -q -t gfx1151 -C "$OUT" "$FILE"`},
			{name: "bsdtar -x", script: `bsdtar -xf "$FILE" -C "$OUT"`},
			{name: "igzip -d | tar -x", script: `igzip -dc "$FILE" | tar -x -C "$OUT"`},
		}},
		{name: "Repack those as xz", result: archiveFile, input: smallFiles, firstOnly: true, pipelines: []pipeline{
			{name: "rocm-prune", script: `rocm-prune -q -t gfx1151 --format xz -o "$OUT" "$FILE"`, once: true},
			{name: "igzip -d | xz -1", script: `igzip -dc "$FILE" | xz -1 -T0 >"$OUT"`, once: true},
		}},
		{name: "Repack as gzip", result: archiveFile, pipelines: []pipeline{
			{name: "rocm-prune", script: `$RP --format gz -o "$OUT" "$URL"`},
			{name: "curl | bsdtar -c | igzip -3", script: repack + `igzip -3 -T "$(nproc)" -c >"$OUT"`},
			{name: "curl | bsdtar -c | pigz -6", script: repack + `pigz -6 >"$OUT"`, once: true},
		}},
		{name: "Repack as zstd", result: archiveFile, pipelines: []pipeline{
			{name: "rocm-prune", script: `$RP --format zst -o "$OUT" "$URL"`},
			{name: "curl | bsdtar -c | zstd -3", script: repack + `zstd -3 -T"$(nproc)" >"$OUT"`},
		}},
		{name: "Read a file on one core", pipelines: []pipeline{
			{name: "rocm-prune -n", script: `taskset -c 0 $RP -n "$FILE"`},
			{name: "igzip -t", script: `taskset -c 0 igzip -t "$FILE"`},
		}},
		{name: "Read a file on all cores", firstOnly: true, pipelines: []pipeline{
			{name: "rocm-prune -n", script: `$RP -n "$FILE"`},
			{name: "the same on one core", script: `taskset -c 0 $RP -n "$FILE"`},
		}},
		{
			name: "25 MB/s a connection, 100 ms a reply", result: directory, server: origin.Config{ConnRate: 25e6, Delay: 100 * time.Millisecond}, firstOnly: true,
			pipelines: []pipeline{ours, {name: "curl alone", script: curl + "cat >/dev/null", once: true, unchecked: true}},
		},
		{name: "A reset every 20 MB, and three stalls", result: directory, server: origin.Config{ResetEvery: 20e6, Fault: threeStalls}, firstOnly: true, pipelines: []pipeline{
			{name: "rocm-prune --stall-timeout 1s", script: `$RP --stall-timeout 1s -C "$OUT" "$URL"`, once: true},
		}},
		{name: "Write an index with its SHA-256", result: directory, pipelines: []pipeline{
			ours, {name: "rocm-prune --index", script: `rm -f "$INDEX"; $RP --index "$INDEX" -C "$OUT" "$URL"`},
		}},
		{name: "Seek on loopback", result: directory, firstOnly: true, pipelines: []pipeline{
			ours, seeking,
		}},
		{name: "Unpack into untouched memory", result: directory, firstOnly: true, isCold: true, pipelines: []pipeline{
			ours, {name: "curl | bsdtar -x", script: curl + "bsdtar -f - " + untar},
		}},
		{name: "Unpack the runtime profile", result: directory, firstOnly: true, pipelines: []pipeline{
			{name: "rocm-prune --profile sdk", script: ours.script, once: true},
			{name: "rocm-prune --profile runtime", script: ours.script + " --profile runtime", once: true, unchecked: true},
		}},
	}, seekJobs(ours)...)
}

// smallFiles has as many entries as a real tree, of 4 KB on average.
func smallFiles() []byte {
	entries, words := []sample.Entry{sample.Kernel("gfx1151")}, sample.Words(1, 8<<20)
	for i := range 27_000 {
		entries = append(entries, sample.Entry{Name: fmt.Sprintf("include/d%d/d%d/f%d.h", i/900, i/30, i), Data: words[i*7919%(7<<20):][:i*37%8000]})
	}
	return sample.Gzip(sample.Tar(sample.WithDirectories("./", entries)...))
}

func threeStalls(request int, _ *http.Request) origin.Fault {
	if slices.Contains([]int{5, 20, 40}, request) {
		return origin.Fault{Mishap: origin.Stall, After: 1 << 20}
	}
	return origin.Fault{}
}

// excludeList is the deny list with which tar keeps what rocm-prune keeps.
func excludeList() string {
	patterns := []string{"./.kpack"}
	for target := range strings.FieldsSeq(sample.AllTargets) {
		if !strings.Contains(sevenTargets, target) {
			patterns = append(patterns, "./lib/*/library/*"+target+"*", "./lib/libMIOpenCKGroupedConv_"+target+"*", "./share/miopen/db/"+target+"*")
		}
	}
	return strings.Join(patterns, "\n") + "\n"
}
