//go:build linux

package main

import (
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

const (
	sevenTargets = "gfx1100,gfx1101,gfx1102,gfx1103,gfx1150,gfx1151,gfx1153"
	keepSeven    = "--kpack drop -t " + sevenTargets // the peers drop all packs too
	keepAll      = "-t all --kpack keep"
)

// A job is one task, done by several pipelines. Each is measured against the first.
type job struct {
	name        string
	server      origin.Config
	result      resultKind
	input       *generated // instead of the large tarball
	form        form       // what is made of the large tarball
	older       *generated // an earlier release, for $OLDER
	onEachInput bool       // also on a run's later tarballs, there without the pipelines that run once
	isExtra     bool       // a default run has no time for it, and it runs only once
	isCold      bool       // the memory of the result is not touched first
	pipelines   []pipeline
}

// A form is a way in which a job gets the files of the large tarball.
type form int

const (
	asTarball  form = iota
	asWheels        // $URL is a package index, and $WHEELS has the URLs of its wheels
	asLargeZip      // $FILE has one very large member
)

// A pipeline is a bash script. It gets $URL, $FILE, $OLDER, $INDEX, $OUT and $EXCLUDE,
// and $RP, which is rocm-prune with the seven targets.
type pipeline struct {
	name, script string
	setup        string // a script that runs first, and is not timed
	keeps        string // the flags that give the same result; empty means keepSeven
	once         bool   // it is slow, or a cap sets its time
	unchecked    bool   // it leaves no result in $OUT
	reusesOutput bool   // $OUT stays as the pipeline before has left it
}

// A resultKind says what $OUT is, so that the results can be compared.
type resultKind int

const (
	nothing resultKind = iota
	directory
	archiveFile
)

const (
	unpackJob      = "Unpack from a URL"
	unpackSmallJob = "Unpack 27,000 small files"
	gzipJob        = "Repack as gzip"
	zstdJob        = "Repack as zstd"
	profileJob     = "Unpack the runtime profile"

	download = `$RP -C "$OUT" "$URL"`
	curl     = `curl -fsS "$URL" | `
	untar    = `-x -C "$OUT" -X "$EXCLUDE"`
	repack   = curl + `bsdtar -cf - -X "$EXCLUDE" @- | `
)

func jobs() []job { return slices.Concat(loopbackJobs(), linkJobs(), wheelJobs(), upkeepJobs()) }

// loopbackJobs are those in which the processor is the limit.
func loopbackJobs() []job {
	ours := pipeline{name: "rocm-prune", script: download}
	bsdtar := pipeline{name: "curl | bsdtar -x", script: curl + "bsdtar -f - " + untar}
	// Where nearly all files stay, a deny list would only slow the peers down.
	fromFile := []pipeline{
		{name: "rocm-prune", script: `$RP -C "$OUT" "$FILE"`},
		{name: "bsdtar -x", script: `bsdtar -xf "$FILE" -C "$OUT"`, keeps: keepAll},
		{name: "igzip -d | tar -x", script: `igzip -dc "$FILE" | tar -x -C "$OUT"`, keeps: keepAll},
	}
	return []job{
		{name: unpackJob, result: directory, onEachInput: true, pipelines: []pipeline{
			ours,
			{name: "curl | rocm-prune | tar -x", script: curl + `$RP | tar -x -C "$OUT"`},
			bsdtar,
			{name: "curl | igzip -d | tar -x", script: curl + "igzip -dc | tar " + untar},
			{name: "curl | pigz -d | tar -x", script: curl + "pigz -dc | tar " + untar, once: true},
			{name: "curl | rapidgzip -d | tar -x", script: curl + "rapidgzip -dc | tar " + untar, once: true},
			{name: "curl | tar -xz", script: curl + "tar -z " + untar, once: true},
		}},
		{name: unpackSmallJob, result: directory, input: smallFiles, pipelines: fromFile},
		{name: gzipJob, result: archiveFile, onEachInput: true, pipelines: []pipeline{
			{name: "rocm-prune", script: `$RP --format gz -o "$OUT" "$URL"`},
			{name: "curl | bsdtar -c | igzip -3", script: repack + `igzip -3 -T "$(nproc)" -c >"$OUT"`, once: true},
			{name: "curl | bsdtar -c | pigz -6", script: repack + `pigz -6 >"$OUT"`, once: true},
		}},
		{name: zstdJob, result: archiveFile, pipelines: []pipeline{
			{name: "rocm-prune", script: `$RP --format zst -o "$OUT" "$URL"`, once: true},
			{name: "curl | bsdtar -c | zstd -3", script: repack + `zstd -3 -T"$(nproc)" >"$OUT"`, once: true},
		}},
		{name: profileJob, result: directory, pipelines: []pipeline{
			{name: "rocm-prune --profile sdk", script: download, once: true},
			{name: "rocm-prune --profile runtime", script: download + " --profile runtime", keeps: keepSeven + " --profile runtime", once: true},
		}},

		{name: "Unpack the input as a local file", result: directory, isExtra: true, pipelines: fromFile},
		{name: "Repack small files as xz", result: archiveFile, input: smallFiles, isExtra: true, pipelines: []pipeline{
			{name: "rocm-prune", script: `$RP --format xz -o "$OUT" "$FILE"`, once: true},
			{name: "igzip -d | xz -1", script: `igzip -dc "$FILE" | xz -1 -T0 >"$OUT"`, keeps: keepAll, once: true},
		}},
		{name: "Read a file on one core", onEachInput: true, isExtra: true, pipelines: []pipeline{
			{name: "rocm-prune -n", script: `taskset -c 0 $RP -n "$FILE"`},
			{name: "igzip -t", script: `taskset -c 0 igzip -t "$FILE"`},
		}},
		{name: "Read a file on all cores", isExtra: true, pipelines: []pipeline{
			{name: "rocm-prune -n", script: `$RP -n "$FILE"`},
			{name: "the same on one core", script: `taskset -c 0 $RP -n "$FILE"`},
		}},
		{name: "Write an index with its SHA-256", result: directory, isExtra: true, pipelines: []pipeline{
			ours, {name: "rocm-prune --index", setup: `rm -f "$INDEX"`, script: download + ` --index "$INDEX"`},
		}},
		{name: "Seek on loopback", result: directory, isExtra: true, pipelines: []pipeline{
			ours, {name: "rocm-prune --seek", script: download + " --seek"},
		}},
		{name: "Unpack into untouched memory", result: directory, isExtra: true, isCold: true, pipelines: []pipeline{ours, bsdtar}},
	}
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
