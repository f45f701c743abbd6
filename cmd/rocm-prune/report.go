package main

import (
	"context"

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
	encoded, err := encodeJSON(report)
	if err != nil {
		return err
	}
	if _, err := f.Write(encoded); err != nil {
		return err
	}
	return f.Commit()
}
