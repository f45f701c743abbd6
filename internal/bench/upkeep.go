//go:build linux

package main

// The jobs that look after an install.

const (
	upkeepJob      = "Upkeep of the input's tree"
	upkeepSmallJob = "Upkeep of 27,000 small files"
	manyEntriesJob = "Memory with 270,000 entries"

	otherTarget = "gfx1030" // none of the seven
)

func upkeepJobs() []job {
	const install = `rocm-prune install -q --allow-missing --kpack drop "$OUT" `
	change := pipeline{name: "change the GPU", script: install + "-t " + otherTarget,
		keeps: "--kpack drop -t " + otherTarget, reusesOutput: true}
	upkeep := []pipeline{
		// The setup installs in the first round, and undoes the change of GPU in the later ones.
		{name: "find | xargs cksum", setup: install + `"$FILE" ` + keepSeven, script: `find "$OUT" -type f -print0 | xargs -0 cksum >/dev/null`, reusesOutput: true},
		{name: "install with nothing to do", script: `rocm-prune install -q "$OUT"`, reusesOutput: true},
		{name: "upgrade with nothing to do", script: `rocm-prune upgrade -q "$OUT"`, reusesOutput: true},
		{name: "check", script: `said=$(rocm-prune check "$OUT" 2>&1) || { echo "$said" >&2; exit 1; }`, reusesOutput: true},
		change,
	}
	change.once = true
	return []job{
		{name: upkeepJob, result: directory, pipelines: upkeep},
		{name: upkeepSmallJob, result: directory, input: smallFiles, pipelines: upkeep},
		{name: manyEntriesJob, result: directory, input: manyFiles, older: manyOlderFiles, pipelines: []pipeline{
			{name: "upgrade to the next release", setup: `$RP -C "$OUT" "$OLDER"`, script: `rocm-prune upgrade -q "$OUT" "$FILE"`, once: true},
			change,
		}},
	}
}
