package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/prune"
)

// checkSideFiles makes sure, before the long work, that the report can be written
// and that no file of the run takes the place of another.
func checkSideFiles(o *prune.Options, report string) error {
	files := [][2]string{{"SOURCE", o.Source}, {"--rules", o.RulesFile}, {"--output", o.OutputFile}, {"--index", o.Index}, {"--report", report}}
	for _, f := range append(files[2:], [2]string{"--directory", o.Directory}) {
		// What an unset variable, or a shell that left ~ alone, makes of a call.
		if len(f[1]) > 1 && f[1][0] == '-' || strings.HasPrefix(f[1]+"/", "~/") {
			return fault.Usage("%s is %s, which does not look like a path", f[0], f[1]).
				WithHint("check the variables and quotes, use $HOME for ~, or write ./%s if that is meant", f[1])
		}
	}
	for i, a := range files[:len(files)-1] {
		for _, b := range files[max(i+1, 2):] {
			if isSameFile(a[1], b[1]) {
				return fault.Usage("%s and %s are the same file, %s", a[0], b[0], b[1]).WithHint("write to another name")
			}
		}
	}
	switch {
	case isStdout(report) && usesStdout(o):
		return fault.Usage("--report and the archive cannot both go to stdout").WithHint("give one of them a file")
	case report == "", isStdout(report), stage.InPlace(report), isSameFile(filepath.Dir(report), o.Directory):
		return nil
	}
	trial, err := stage.Create(report)
	if err == nil {
		trial.Close()
	}
	return err
}

func isSameFile(a, b string) bool {
	if a == "" || b == "" || a == "-" || b == "-" || stage.InPlace(a) {
		return false
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	a, errA = stage.Absolute(a)
	b, errB = stage.Absolute(b)
	return errA == nil && errB == nil && a == b
}
