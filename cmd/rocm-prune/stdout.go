package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// printText writes a command's result to stdout.
func printText(s string) error {
	_, err := os.Stdout.WriteString(s)
	return fault.Writing("the output", err)
}

func encodeJSON(value any) ([]byte, error) {
	encoded, err := json.MarshalIndent(value, "", "  ")
	return append(text.PrintableJSON(encoded), '\n'), err
}

func printJSON(value any) error {
	encoded, err := encodeJSON(value)
	if err != nil {
		return err
	}
	return printText(string(encoded))
}

func printTable(rows [][]string) error {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = text.Printable(row[i])
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return printText(regexp.MustCompile(`(?m) +$`).ReplaceAllString(table.String(), ""))
}
