package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune"
)

// checkPaths checks the path options before the long work starts: that they
// look like paths, and that the report can be written without overwriting
// another file of the run.
func checkPaths(ctx context.Context, o *prune.Options, report string) error {
	reportFile, directory := osfile.Use{Role: "--report", Path: report}, osfile.Use{Role: "--directory", Path: o.Directory}
	outputs := []osfile.Use{{Role: "--output", Path: o.OutputFile}, {Role: "--index", Path: o.Index}, reportFile}
	for _, f := range append(outputs, directory) {
		// Such a path usually comes from an unset variable, or from a ~ that the
		// shell did not expand.
		if len(f.Path) > 1 && f.Path[0] == '-' || strings.HasPrefix(f.Path+"/", "~/") {
			return fault.Usage("%s is %s, which does not look like a path", f.Role, f.Path).
				WithHint("check the variables and quotes, use $HOME for ~, or write ./%s if that is really the name", f.Path)
		}
	}
	if err := osfile.CheckDistinct([]osfile.Use{{Role: "SOURCE", Path: o.Source}, {Role: "--rules", Path: o.RulesFile}}, outputs); err != nil {
		return err
	}
	switch {
	case isStdout(report) && usesStdout(o):
		return fault.Usage("--report and the archive cannot both go to stdout").WithHint("give one of them a file")
	case report == "", isStdout(report), osfile.IsStream(report):
		return nil
	case directory.IsSame(osfile.Use{Path: filepath.Dir(report)}): // the run will create that directory
		return nil
	}
	trial, err := osfile.Create(ctx, report)
	if err != nil {
		return err
	}
	trial.Close()
	return nil
}
