//go:build linux

package main

import (
	"fmt"
	"strings"
)

// The jobs that read zips, and their goals.

const (
	wheelsJob      = "Wheels on loopback"
	wheelsGzipJob  = "Wheels to gzip"
	largeMemberJob = "Wheels: one member of 4.5 GB"

	allOfTheWheels = "--kpack keep --profile runtime -t " + sevenTargets
	someOfThem     = keepSeven + " --only blas --profile runtime"

	oursFromWheels = "rocm-prune --wheels"
)

// The goals.
const (
	mostBytesShare  = 1.03 // of the kept members
	mostLinkShare   = 1.15 // of the time that those bytes take,
	linkLeeway      = 0.5  // plus these seconds
	leastLeadOverUV = 1.5
	mostGzipShare   = 2.0 // of the time to a directory
	mostMemory      = 200 << 20
)

// wheelRates are the speeds, in MB/s, of the links over which wheels are fetched.
var wheelRates = []int{20, 100}

func wheelsLinkJob(rate int) string { return fmt.Sprintf("Wheels at %d MB/s, 30 ms a reply", rate) }

func wheelJobs() []job {
	const (
		ours = `rocm-prune stable -q --wheels --mirror "$URL" `
		// The peers get the wheels' URLs, which spares them the index. With TMPDIR, they move files instead of
		// copying them.
		peer  = `TMPDIR="${OUT%/*}" `
		alone = ` --no-deps --no-index -q --target "$OUT" $WHEELS`
	)
	uv := pipeline{name: "uv pip install", unchecked: true,
		script: peer + `uv pip install --no-config --no-cache --no-python-downloads --python "$PYTHON"` + alone}
	pip := pipeline{name: "pip install", unchecked: true, once: true,
		script: peer + `"$PYTHON" -m pip install --isolated --no-cache-dir --disable-pip-version-check ` +
			`--root-user-action ignore` + alone}
	jobs := []job{
		{name: wheelsJob, result: directory, form: asWheels, pipelines: []pipeline{
			{name: oursFromWheels, script: ours + allOfTheWheels + ` -C "$OUT"`, keeps: allOfTheWheels}, uv, pip,
		}},
		{name: wheelsGzipJob, result: archiveFile, form: asWheels, pipelines: []pipeline{
			{name: oursFromWheels, script: ours + allOfTheWheels + ` --format gz -o "$OUT"`, keeps: allOfTheWheels},
		}},
		{name: largeMemberJob, form: asLargeZip, isExtra: true, pipelines: []pipeline{
			{name: "rocm-prune", script: `rocm-prune -q -t none "$FILE" >/dev/null`},
		}},
	}
	for _, rate := range wheelRates {
		jobs = append(jobs, job{name: wheelsLinkJob(rate), result: directory, form: asWheels, server: sharedLink(rate),
			pipelines: []pipeline{
				{name: oursFromWheels, script: ours + someOfThem + ` -C "$OUT"`, keeps: someOfThem, once: true},
			}})
	}
	return jobs
}

// summarizeWheels writes how the figures compare with their goals.
func (r *results) summarizeWheels(b *strings.Builder) {
	var rows []string
	add := func(what, measured, goal string, isMet bool) {
		verdict := "Missed"
		if isMet {
			verdict = "Met"
		}
		rows = append(rows, fmt.Sprintf("| %s | %s | %s | %s |\n", what, measured, goal, verdict))
	}
	for _, rate := range wheelRates {
		m := r.find(wheelsLinkJob(rate), oursFromWheels)
		if m == nil {
			continue
		}
		share := float64(m.Sent) / float64(m.Kept)
		mostSeconds := mostLinkShare*float64(m.Kept)/(float64(rate)*1e6) + linkLeeway
		add(fmt.Sprintf("`--only blas` at %d MB/s", rate),
			fmt.Sprintf("%.2f s, %.3f of the %d MB that it keeps", m.Seconds, share, m.Kept/1e6),
			fmt.Sprintf("%.2f s, %.2f", mostSeconds, mostBytesShare),
			m.Seconds <= mostSeconds && share <= mostBytesShare)
	}
	ours, uv := r.find(wheelsJob, oursFromWheels), r.find(wheelsJob, "uv pip install")
	gzip := r.find(wheelsGzipJob, oursFromWheels)
	if ours != nil && uv != nil {
		lead := uv.Seconds / ours.Seconds
		add("All to a directory", fmt.Sprintf("%.2f times as fast as `uv`", lead), fmt.Sprint(leastLeadOverUV),
			lead >= leastLeadOverUV)
	}
	if ours != nil && gzip != nil {
		share := gzip.Seconds / ours.Seconds
		add("All to `.tar.gz`", fmt.Sprintf("%.2f of the directory's time", share), fmt.Sprint(mostGzipShare),
			share <= mostGzipShare)
	}
	if m := r.find(largeMemberJob, "rocm-prune"); m != nil {
		const busyShare = 0.85 // a core that is this busy counts as used
		cores := m.CPU / m.Seconds
		add("One member of 4.5 GB", fmt.Sprintf("%.1f cores, %d MiB", cores, m.Memory>>20),
			fmt.Sprintf("All, %d MiB", mostMemory>>20),
			cores >= busyShare*float64(r.Cores) && m.Memory <= mostMemory)
	}
	if len(rows) > 0 {
		b.WriteString("| Wheels | Measured | Goal | |\n|---|---|---|---|\n" + strings.Join(rows, "") + "\n")
	}
}
