//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestThePageShowsTheData(t *testing.T) {
	var r results
	must(t, json.Unmarshal([]byte(read(t, "../../docs/performance.json")), &r))
	page, docs := read(t, "../../docs/performance.md"), t.TempDir()
	stale := strings.Replace(page, summaryStart, summaryStart+"an old figure\n", 1)
	must(t, os.WriteFile(filepath.Join(docs, "performance.md"), []byte(stale), 0o600))
	must(t, r.publish(docs))
	if read(t, filepath.Join(docs, "performance.md")) != page {
		t.Errorf("the summary in performance.md should be:\n%s", r.summary())
	}
}

func TestAWholeRunFillsTheSummary(t *testing.T) {
	in := inputResults{
		Stops:  []stop{{Signal: syscall.SIGINT.String(), Rate: 1e6, ShownRate: 1.1e6, TrueLeft: 10, ShownLeft: 8, LostSeconds: 0.5}},
		Shares: []share{{Name: urlToDirectory, Total: 10, Reading: 1, Judging: 2}},
	}
	for _, j := range append(jobs(), fullSizeDownload()) {
		measured := jobResults{Name: j.name}
		for i, p := range j.pipelines {
			measured.Measurements = append(measured.Measurements,
				measurement{Name: p.name, Seconds: float64(i + 1), Sent: 1e8, Kept: 1e8, Connections: 3})
		}
		if !j.isExtra {
			in.Jobs = append(in.Jobs, measured)
		}
	}
	summary := (&results{Inputs: []inputResults{in}}).summary()
	if rows := strings.Count(strings.Split(summary, "| Wheels |")[0], "\n| ") - 1; rows != len(summaryRows) {
		t.Errorf("%d rows of %d name a pipeline that runs", rows, len(summaryRows))
	}
	for _, want := range []string{
		"`curl \\| bsdtar -x` | 3.00 | 0.33 |", "at most 3 connections", "Ctrl-C loses 0.5 at 1 MB/s", "within 10% of the truth",
		"left within 20%", "270,000 entries", "`runtime`", "serial share of 20%",
		"| 1.00 s, 1.000 of the 100 MB that it keeps | 6.25 s, 1.03 | Met |",
		"| 2.00 times as fast as `uv` | 1.5 | Met |",
	} {
		if !strings.Contains(summary, want) {
			t.Errorf("the summary lacks %q:\n%s", want, summary)
		}
	}
}

func TestProgressAfterTakesOnlyProgress(t *testing.T) {
	const note = `{"event":"note","text":"hello"}` + "\n"
	e, err := progressAfter(strings.NewReader(note+`{"event":"progress","bytes_per_second":5,"seconds_left":7}`), 0)
	if err != nil || e.Rate != 5 || e.Left != 7 {
		t.Errorf("got %+v, %v", e, err)
	}
	if _, err := progressAfter(strings.NewReader(note), time.Second); err == nil || !strings.Contains(err.Error(), "hello") {
		t.Errorf("without progress, got %v", err)
	}
}

// The scripts run only in a benchmark otherwise, so a changed flag would go unnoticed.
func TestJobsOnATinyTarball(t *testing.T) {
	if _, err := exec.LookPath("time"); err != nil || testing.Short() {
		t.Skip("it needs GNU time, and builds the command")
	}
	oracle.Need(t, "tar")
	oracle.Need(t, "bsdtar")
	b := bench{cache: t.TempDir(), scratch: t.TempDir(), runs: 2, only: regexp.MustCompile(""),
		expected: map[expectation]treeDigest{}}
	_, err := b.time(`go build -ldflags=-w -o "$DIR" ../../cmd/rocm-prune`, "DIR="+b.scratch)
	must(t, err)
	t.Setenv("PATH", b.scratch+":"+os.Getenv("PATH"))
	input := b.path("rocm.tar.gz")
	must(t, os.WriteFile(input, sample.Gzip(sample.Tar(sample.ROCm(strings.Fields(sample.AllTargets)...)...)), 0o600))

	chosen := slices.DeleteFunc(jobs(), func(j job) bool {
		return j.name != upkeepJob && j.name != fetchLessJob && j.name != wheelsLinkJob(100)
	})
	for _, j := range chosen {
		for i := range j.pipelines {
			j.pipelines[i].reusesOutput = true // or else gigabytes would be warmed
		}
	}
	in, err := b.measureInput(input, chosen, true)
	if err != nil || len(in.Jobs) != 3 {
		t.Fatalf("got %d jobs, and %v", len(in.Jobs), err)
	}

	if m := in.Jobs[1].Measurements[0]; m.Kept == 0 || m.Sent < m.Kept {
		t.Errorf("from wheels, %d bytes were sent for %d that are kept", m.Sent, m.Kept)
	}

	damage := pipeline{script: `$RP -C "$OUT" "$FILE"; echo >>"$OUT/bin/hipcc"`, reusesOutput: true}
	if _, err := b.measureJob(job{result: directory, pipelines: []pipeline{damage}}, input); !errors.Is(err, errWrongResult) {
		t.Errorf("a damaged result gave %v", err)
	}
}
