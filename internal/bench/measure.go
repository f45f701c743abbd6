//go:build linux

package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
)

// A measurement is one run of a pipeline.
type measurement struct {
	Name     string  `json:"name"`
	Seconds  float64 `json:"seconds"`
	CPU      float64 `json:"cpu_seconds"`
	Memory   int64   `json:"peak_bytes"` // of its largest process
	Output   int64   `json:"output_bytes,omitempty"`
	Sent     int64   `json:"sent_bytes,omitempty"`
	Kept     int64   `json:"kept_bytes,omitempty"` // of wheels: the compressed size of the members in the result
	Requests int64   `json:"requests,omitempty"`

	Connections int64   `json:"most_connections,omitempty"` // at once, as the server saw them
	Ratio       float64 `json:"seconds_to_first,omitempty"` // to the job's first pipeline
}

func (b *bench) path(name string) string { return filepath.Join(b.scratch, name) }

func (b *bench) measureInput(input string, jobs []job, isFirst bool) (in inputResults, err error) {
	info, err := os.Stat(input)
	if err != nil {
		return in, err
	}
	in = inputResults{Name: filepath.Base(input), Size: info.Size()}
	if err := os.WriteFile(b.path("exclude"), []byte(excludeList()), 0o600); err != nil {
		return in, err
	}
	if err := os.RemoveAll(b.path("index")); err != nil {
		return in, err
	}
	for _, j := range jobs {
		if !b.only.MatchString(j.name) || j.isExtra && !b.withExtras || !j.onEachInput && !isFirst {
			continue
		}
		if !isFirst {
			j.pipelines = slices.DeleteFunc(slices.Clone(j.pipelines), func(p pipeline) bool { return p.once })
		}
		measured, err := b.measureJob(j, input)
		if err != nil {
			return in, fmt.Errorf("%s: %w", j.name, err)
		}
		in.Jobs = append(in.Jobs, jobResults{j.name, measured})
	}
	in.IndexSize = diskSize(b.path("index"))
	return in, nil
}

// measureJob runs the pipelines in turns, so that a slow spell of the machine
// falls on all of them, and returns the median of each.
func (b *bench) measureJob(j job, input string) (_ []measurement, err error) {
	if input, err = b.inputOf(j, input); err != nil {
		return nil, err
	}
	reference := input // what a plain run reads to give the right result
	if j.form == asWheels {
		reference = filepath.Join(input, joinedTree)
	}
	older := ""
	if j.older != nil {
		if older, err = b.tarballOf(j.older); err != nil {
			return nil, err
		}
	}
	if err := os.RemoveAll(b.path("out")); err != nil {
		return nil, err
	}
	runs := make([][]measurement, len(j.pipelines))
	for round := range b.runs {
		for i, p := range j.pipelines {
			if round > 0 && (p.once || j.isExtra) {
				continue
			}
			m, err := b.measurePipeline(j, p, input, older)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", p.name, err)
			}
			if round == 0 && j.result != nothing && !p.unchecked {
				if err := b.checkResult(j.result, expectation{reference, cmp.Or(p.keeps, keepSeven)}); err != nil {
					return nil, fmt.Errorf("%s: %w", p.name, err)
				}
			}
			log.Printf("%6.2f s  %s: %s", m.Seconds, j.name, p.name)
			runs[i] = append(runs[i], m)
		}
	}
	return medians(runs), nil
}

// inputOf returns the path of what a job reads, given the large tarball.
func (b *bench) inputOf(j job, tarball string) (string, error) {
	switch {
	case j.input != nil:
		return b.tarballOf(j.input)
	case j.form == asWheels:
		return b.wheelhouseOf(tarball)
	case j.form == asLargeZip:
		return b.largeZipOf(tarball)
	}
	return tarball, nil
}

// medians returns each pipeline's run of median time, with the highest memory of all.
func medians(pipelines [][]measurement) (all []measurement) {
	for _, runs := range pipelines {
		slices.SortFunc(runs, func(a, b measurement) int { return cmp.Compare(a.Seconds, b.Seconds) })
		m := runs[len(runs)/2]
		for _, run := range runs {
			m.Memory = max(m.Memory, run.Memory)
		}
		all = append(all, m)
	}
	for i := range all {
		all[i].Ratio = all[i].Seconds / all[0].Seconds
	}
	return all
}

func (b *bench) measurePipeline(j job, p pipeline, input, older string) (m measurement, err error) {
	if !p.reusesOutput {
		if err := b.prepareOutput(j); err != nil {
			return m, err
		}
	}
	j.server.Path = input
	server := origin.Start(j.server)
	defer server.Close()
	url, files, wheels := server.URL+"/rocm.tar.gz", `"$FILE"`, ""
	if j.form == asWheels {
		url, files = server.URL, `"$FILE"/*/*.whl`
		for _, path := range wheelsIn(input) {
			wheels += " " + url + strings.TrimPrefix(path, input)
		}
	}
	variables := []string{"FILE=" + input, "OLDER=" + older, "URL=" + url, "WHEELS=" + wheels, "PYTHON=" + b.python}
	// The input is read first, since not all machines keep a file cached for long.
	if _, err := b.time("cat "+files+" >/dev/null; "+p.setup, variables...); err != nil {
		return m, err
	}
	m, err = b.time(p.script, variables...)
	m.Name, m.Output = p.name, diskSize(b.path("out"))
	m.Sent, m.Requests, m.Connections = server.Sent.Load(), server.Requests.Load(), server.MostActive.Load()
	if err == nil && j.form == asWheels && j.result == directory && !p.unchecked {
		m.Kept, err = keptMembersSize(input, b.path("out"))
	}
	return m, err
}

func (b *bench) prepareOutput(j job) error {
	if err := os.RemoveAll(b.path("out")); err != nil || j.result == nothing {
		return err
	}
	if b.isOnDisk {
		_, err := b.time("sync") // so that no run pays for the one before
		return err
	}
	if j.result == directory {
		if err := os.Mkdir(b.path("out"), 0o700); err != nil {
			return err
		}
	}
	if j.isCold {
		time.Sleep(coolingTime)
		return nil
	}
	return b.warm()
}

// coolingTime lets a virtual machine hand the memory of the last result back.
const coolingTime = 8 * time.Second

// warm touches the memory that a result will take. A virtual machine may hand idle
// memory back to its host, and whoever touches it next pays seconds for that.
func (b *bench) warm() error {
	_, err := b.time(`fallocate -l 2G "$WARM"; rm "$WARM"`, "WARM="+b.path("warm"))
	return err
}

// time runs a script under GNU time. Go's own figure for a child's memory would
// include the parent's.
func (b *bench) time(script string, variables ...string) (m measurement, err error) {
	command := exec.Command("time", "-o", b.path("usage"), "-f", "%U %S %M", "bash", "-o", "pipefail", "-ec", script)
	command.Stderr = os.Stderr
	command.Env = append(append(os.Environ(), variables...),
		"RP=rocm-prune -q --allow-missing "+keepSeven, "OUT="+b.path("out"), "EXCLUDE="+b.path("exclude"), "INDEX="+b.path("index"))
	start := time.Now()
	if err := command.Run(); err != nil {
		return m, fmt.Errorf("%s: %w", script, err)
	}
	m.Seconds = time.Since(start).Seconds()
	usage, err := os.ReadFile(b.path("usage"))
	var figures [3]float64
	for i, field := range strings.Fields(string(usage)) {
		figures[i], _ = strconv.ParseFloat(field, 64)
	}
	m.CPU, m.Memory = figures[0]+figures[1], int64(figures[2])<<10
	return m, err
}
