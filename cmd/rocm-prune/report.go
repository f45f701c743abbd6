package main

import (
	"context"
	"encoding/json"

	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

func isStdout(path string) bool { return path == "-" || path == "/dev/stdout" }

func writeReport(ctx context.Context, path string, report any) error {
	switch {
	case path == "":
		return nil
	case isStdout(path):
		return printJSON(report)
	}
	f, err := osfile.Create(ctx, path)
	if err != nil {
		return err
	}
	defer f.Close()
	encoder := json.NewEncoder(f)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(report); err != nil {
		return err
	}
	return f.Commit()
}
