//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

type results struct {
	Machine  string         `json:"machine"`
	FullSize *inputResults  `json:"full_size,omitempty"`
	Inputs   []inputResults `json:"inputs"`
}

type inputResults struct {
	Name      string       `json:"name"`
	Size      int64        `json:"bytes"`
	IndexSize int64        `json:"index_bytes"`
	Jobs      []jobResults `json:"jobs"`
	Shares    []share      `json:"serial_shares"`
}

type jobResults struct {
	Name         string        `json:"name"`
	Measurements []measurement `json:"measurements"`
}

// markdown gives each figure with its ratio to that of the job's first pipeline.
func (r *results) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Measured on %s. In brackets: the ratio to the job's first row.\n", r.Machine)
	inputs := r.Inputs
	if r.FullSize != nil {
		inputs = append([]inputResults{*r.FullSize}, inputs...)
	}
	for _, in := range inputs {
		fmt.Fprintf(&b, "\n### %s\n\n%.0f MB; its index has %.2f MB (%.2f%%).\n\n", in.Name,
			float64(in.Size)/1e6, float64(in.IndexSize)/1e6, 100*float64(in.IndexSize)/float64(in.Size))
		b.WriteString("| Job | Pipeline | Seconds | CPU seconds | Peak MiB | Result MB | Fetched MB (requests) |\n|---|---|--:|--:|--:|--:|--:|\n")
		for _, j := range in.Jobs {
			for i, m := range j.Measurements {
				first, name := j.Measurements[0], ""
				cell := func(format string, value, base float64) string {
					switch {
					case value == 0:
						return ""
					case i == 0:
						return fmt.Sprintf(format, value)
					}
					return fmt.Sprintf(format+" (%.2f)", value, value/base)
				}
				if i == 0 {
					name = j.Name
				}
				fetched := ""
				if m.Requests > 0 {
					fetched = fmt.Sprintf("%.0f (%d)", float64(m.Sent)/1e6, m.Requests)
				}
				fmt.Fprintf(&b, "| %s | %s | %s | %s | %s | %s | %s |\n", name, strings.ReplaceAll(m.Name, "|", `\|`),
					cell("%.2f", m.Seconds, first.Seconds), cell("%.1f", m.CPU, first.CPU),
					cell("%.0f", float64(m.Memory)/(1<<20), float64(first.Memory)/(1<<20)),
					cell("%.0f", float64(m.Output)/1e6, float64(first.Output)/1e6), fetched)
			}
		}
		if len(in.Shares) > 0 {
			b.WriteString("\n| Serial share | CPU seconds | Reading | Scanning and judging | Cores that it could use |\n|---|--:|--:|--:|--:|\n")
		}
		for _, s := range in.Shares {
			fmt.Fprintf(&b, "| %s | %.1f | %.1f%% | %.1f%% | %.0f |\n", s.Name, s.Total, 100*s.Reading/s.Total, 100*s.Judging/s.Total, s.ceiling())
		}
	}
	return b.String()
}

// publish replaces the figures in the docs, which follow a marker to the page's end.
func (r *results) publish(docs string) error {
	const marker = "<!-- make bench PUBLISH=1 writes all below. -->\n"
	path := filepath.Join(docs, "performance.md")
	page, err := os.ReadFile(path)
	method, _, found := strings.Cut(string(page), marker)
	if err != nil || !found {
		return cmp.Or(err, fmt.Errorf("%s lacks the marker %s", path, marker))
	}
	data, err := json.MarshalIndent(r, "", " ")
	return cmp.Or(err,
		os.WriteFile(path, []byte(method+marker+"\n"+r.markdown()), 0o644),
		os.WriteFile(filepath.Join(docs, "performance.json"), append(data, '\n'), 0o644),
		os.WriteFile(filepath.Join(docs, "performance.svg"), []byte(chart(r.Inputs[0])), 0o644))
}
