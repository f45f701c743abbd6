package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune"
)

// checkPaths makes sure, before the long work, that the paths are meant as such, and
// that the report can be written without taking the place of another file.
func checkPaths(ctx context.Context, o *prune.Options, report string) error {
	reportFile, directory := osfile.Use{Role: "--report", Path: report}, osfile.Use{Role: "--directory", Path: o.Directory}
	outputs := []osfile.Use{{Role: "--output", Path: o.OutputFile}, {Role: "--index", Path: o.Index}, reportFile}
	for _, f := range append(outputs, directory) {
		// What an unset variable, or a shell that left ~ alone, makes of a call.
		if len(f.Path) > 1 && f.Path[0] == '-' || strings.HasPrefix(f.Path+"/", "~/") {
			return fault.Usage("%s is %s, which does not look like a path", f.Role, f.Path).
				WithHint("check the variables and quotes, use $HOME for ~, or write ./%s if that is meant", f.Path)
		}
	}
	if err := osfile.CheckDistinct([]osfile.Use{{Role: "SOURCE", Path: o.Source}, {Role: "--rules", Path: o.RulesFile}}, outputs); err != nil {
		return err
	}
	switch {
	case isStdout(report) && usesStdout(o):
		return fault.Usage("--report and the archive cannot both go to stdout").WithHint("give one of them a file")
	case report == "", isStdout(report), osfile.InPlace(report):
		return nil
	case directory.IsSame(osfile.Use{Path: filepath.Dir(report)}): // which the run will make
		return nil
	}
	trial, err := osfile.Create(ctx, report)
	if err != nil {
		return err
	}
	trial.Close()
	return nil
}
