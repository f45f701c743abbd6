//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
)

type results struct {
	Machine  string         `json:"machine"`
	Cores    int            `json:"cores,omitempty"`
	FullSize *inputResults  `json:"full_size,omitempty"`
	Inputs   []inputResults `json:"inputs"`
}

type inputResults struct {
	Name      string       `json:"name"`
	Size      int64        `json:"bytes"`
	IndexSize int64        `json:"index_bytes,omitempty"`
	Jobs      []jobResults `json:"jobs"`
	Stops     []stop       `json:"stops,omitempty"`
	Shares    []share      `json:"serial_shares,omitempty"`
}

type jobResults struct {
	Name         string        `json:"name"`
	Measurements []measurement `json:"measurements"`
}

// all returns the results of each tarball, with those of full size last.
func (r *results) all() []inputResults {
	if r.FullSize == nil {
		return r.Inputs
	}
	return append(slices.Clone(r.Inputs), *r.FullSize)
}

// allRows is what a run prints: each figure, with its ratio to the job's first pipeline.
func (r *results) allRows() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Measured on %s. In brackets: the ratio to the job's first row.\n", r.Machine)
	for _, in := range r.all() {
		fmt.Fprintf(&b, "\n%s, %.0f MB\n\n", in.Name, float64(in.Size)/1e6)
		table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "Job\tPipeline\tSeconds\tCPU seconds\tPeak MiB\tResult MB\tFetched MB\tRequests\tConnections")
		for _, j := range in.Jobs {
			for _, m := range j.Measurements {
				first := j.Measurements[0]
				fmt.Fprintf(table, "%s\t%s\t%s\t%.1f\t%d\t%.0f\t%s\t%d\t%d\n", j.Name, m.Name, withRatio(m.Seconds, first.Seconds),
					m.CPU, m.Memory>>20, float64(m.Output)/1e6, withRatio(float64(m.Sent)/1e6, float64(first.Sent)/1e6), m.Requests, m.Connections)
			}
		}
		_ = table.Flush() // a Builder takes all
		for _, s := range in.Stops {
			fmt.Fprintf(&b, "%s: loses %.2f s of the link; shows %.2f MB/s, and %.0f s left of a true %.1f\n",
				s.Name, s.LostSeconds, s.ShownRate/1e6, s.ShownLeft, s.TrueLeft)
		}
		for _, s := range in.Shares {
			fmt.Fprintf(&b, "%s, %s: of %.1f CPU seconds, reading %.1f%%, scanning and judging %.1f%%\n",
				serialJob, s.Name, s.Total, 100*s.Reading/s.Total, 100*s.Judging/s.Total)
		}
	}
	b.WriteString("\n")
	r.summarizeWheels(&b)
	return b.String()
}

func withRatio(value, base float64) string {
	if value == 0 || base == 0 {
		return fmt.Sprintf("%.2f", value)
	}
	return fmt.Sprintf("%.2f (%.3f)", value, value/base)
}

// The summary stands between these lines in performance.md.
const (
	summaryStart = "<!-- make bench PUBLISH=1 writes from here -->\n"
	summaryEnd   = "<!-- to here -->\n"
)

// publish writes the summary, the data and the chart into the docs.
func (r *results) publish(docs string) error {
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(docs, "performance.json"), append(data, '\n'), 0o644),
		os.WriteFile(filepath.Join(docs, "performance.svg"), []byte(chart(r.Inputs[0])), 0o644),
		replaceSummary(filepath.Join(docs, "performance.md"), r.summary()))
}

func replaceSummary(path, summary string) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), summaryStart)
	_, after, found := strings.Cut(rest, summaryEnd)
	if !found {
		return fmt.Errorf("%s lacks the lines %q and %q", path, summaryStart, summaryEnd)
	}
	return os.WriteFile(path, []byte(before+summaryStart+"\n"+summary+"\n"+summaryEnd+after), 0o644)
}
