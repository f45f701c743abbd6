//go:build linux

package main

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
)

// chart draws the times of the main job as bars.
func chart(in inputResults) string {
	const width, left, right, top, row = 720, 230, 70, 46, 30
	var bars []measurement
	for _, j := range in.Jobs {
		if j.Name == unpackJob {
			bars = slices.SortedFunc(slices.Values(j.Measurements), func(a, b measurement) int { return cmp.Compare(a.Seconds, b.Seconds) })
		}
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="14" fill="#1f2328">`+"\n",
		width, top+row*len(bars)+10)
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" fill="#fff"/>`+"\n"+
		`<text x="12" y="26" font-weight="bold">Seconds to unpack seven targets from a %.0f MB stand-in tarball (less is better)</text>`+"\n", float64(in.Size)/1e6)
	for i, m := range bars {
		y, length, colour := top+row*i, m.Seconds/bars[len(bars)-1].Seconds*(width-left-right), "#afb8c1"
		if strings.Contains(m.Name, "rocm-prune") {
			colour = "#c4302b"
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y+15, html.EscapeString(m.Name))
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="20" fill="%s"/>`, left, y, length, colour)
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d">%.1f</text>`+"\n", left+length+8, y+15, m.Seconds)
	}
	return svg.String() + "</svg>\n"
}
