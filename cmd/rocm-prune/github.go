package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/rules"
)

// tellGitHub hands a run's result to the later steps of a job, through the files that
// the runner names in its variables. A dry run has only outputs.
func tellGitHub(c *console, r *prune.Report, o *prune.Options) (err error) {
	root := ""
	if !o.DryRun {
		if root, err = exportInstall(c, o.Directory); err != nil {
			return err
		}
	}
	var outputs []string
	for _, output := range [][2]string{
		{"version", r.Version}, {"url", r.Source}, {"path", root}, {"sha256", r.InputSHA256}, {"targets", installedTargets(r)}, {"new-key", newCacheKey(o, r)},
	} {
		outputs = append(outputs, spellGitHub(prune.Variable{Name: output[0], Values: output[1:]}))
	}
	return cmp.Or(appendLines("GITHUB_OUTPUT", outputs), appendLines("GITHUB_STEP_SUMMARY", jobSummary(r)))
}

// exportInstall gives the later steps what env prints, and returns the install's absolute path.
func exportInstall(c *console, dir string) (root string, err error) {
	variables, err := prune.Environment(dir, c.warn)
	if err != nil {
		return "", err
	}
	root, _ = osfile.Absolute(dir) // Environment has done that already
	if strings.ContainsAny(root, "\r\n") {
		return "", fault.Usage("the path %q has a line break, which a runner's PATH cannot hold", root).WithHint("choose another path")
	}
	var environment, path []string
	for _, v := range variables {
		if v.Name == "PATH" {
			path = slices.Clone(v.Values)
			slices.Reverse(path) // the runner prepends each line to PATH
		} else {
			environment = append(environment, spellGitHub(v))
		}
	}
	return root, cmp.Or(appendLines("GITHUB_ENV", environment), appendLines("GITHUB_PATH", path))
}

// installedTargets returns the installed targets in the format of CMake's
// GPU_TARGETS. It lists only the selected targets that the input has, under the
// input's names for them, such as gfx1250-strict.
func installedTargets(r *prune.Report) string {
	if len(r.InputTargets) == 0 {
		return strings.Join(r.Targets, ";")
	}
	return strings.Join(slices.DeleteFunc(slices.Clone(r.InputTargets), func(has string) bool {
		standsForAbsent := slices.Contains(r.Targets, rules.BaseTarget(has)) && !slices.Contains(r.InputTargets, rules.BaseTarget(has))
		return !slices.Contains(r.Targets, has) && !standsForAbsent
	}), ";")
}

func appendLines(variable string, lines []string) error {
	f, err := os.OpenFile(os.Getenv(variable), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return fault.Writing("$"+variable, err)
	}
	var content strings.Builder
	for _, line := range lines {
		content.WriteString(line + "\n")
	}
	_, err = f.WriteString(content.String())
	return fault.Writing("$"+variable, cmp.Or(err, f.Close()))
}

func jobSummary(r *prune.Report) []string {
	lines := []string{
		"### ROCm " + markdown(r.Version), "",
		"- Source: " + markdown(r.Source),
		"- Targets: " + markdown(strings.Join(r.Targets, ", ")),
		"- Kpack: " + markdown(string(r.Kpack)) + "; profile: " + markdown(r.Profile),
	}
	for _, warning := range r.Warnings {
		lines = append(lines, "- **Warning:** "+markdown(warning))
	}
	return append(lines, "", "| | Size | Entries |", "|---|--:|--:|",
		fmt.Sprintf("| Downloaded | %s | |", text.Size(r.InputBytes)),
		fmt.Sprintf("| Kept | %s | %d |", text.Size(r.Kept.Bytes), r.Kept.Entries),
		fmt.Sprintf("| Dropped | %s | %d |", text.Size(r.Dropped.Bytes), r.Dropped.Entries), "")
}

// markdown keeps outside text from acting as Markdown or HTML within a line.
func markdown(s string) string {
	var escaped strings.Builder
	for _, c := range text.Printable(s) {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune(" .,:;/-+=%", c) {
			escaped.WriteRune(c)
		} else {
			fmt.Fprintf(&escaped, "&#%d;", c)
		}
	}
	return escaped.String()
}
