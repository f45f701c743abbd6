package main

import (
	"context"
	"fmt"

	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune"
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

// addWhatIsDone adds to the error of a report that cannot be written that the run itself has taken effect.
func (call *pruneCall) addWhatIsDone(err error, r *prune.Report) error {
	o := &call.opts
	switch {
	case o.DryRun, r.UpToDate:
		return err
	case o.InPlace:
		return fmt.Errorf("%w; %s has been slimmed all the same", err, o.Source)
	case o.Directory != "":
		return fmt.Errorf("%w; %s has been changed all the same, and is complete", err, o.Directory)
	}
	return fmt.Errorf("%w; the archive has been written all the same, and is complete", err)
}
