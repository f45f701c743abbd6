package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

// A speller spells a variable as one statement. None leaves an empty item in a
// list, which would mean the current directory.
type speller func(prune.Variable) string

// parseShell returns the shell of that name.
func parseShell(name string) (speller, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "sh", "bash", "zsh":
		return spellSh, nil
	case "fish":
		return spellFish, nil
	case "powershell", "pwsh":
		return spellPowerShell, nil
	case "github":
		return spellGitHub, nil
	}
	return nil, fault.Usage("unknown shell %q", name).WithHint("--shell takes sh, fish, powershell or github")
}

const listSeparator = string(os.PathListSeparator)

func spellSh(v prune.Variable) string {
	statement := "export " + v.Name + "=" + text.ShellWord(strings.Join(v.Values, listSeparator))
	if v.IsList {
		statement += fmt.Sprintf(`"${%s:+%s$%[1]s}"`, v.Name, listSeparator)
	}
	return statement
}

func spellFish(v prune.Variable) string {
	statement := "set -gx " + v.Name
	for _, value := range v.Values {
		statement += " '" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "'"
	}
	if v.IsList { // fish takes any variable that ends in PATH for a list
		statement += fmt.Sprintf(" (string match -v -- '' $%s)", v.Name)
	}
	return statement + ";"
}

func spellPowerShell(v prune.Variable) string {
	statement := "$env:" + v.Name + " = " + powerShellWord(strings.Join(v.Values, listSeparator))
	if v.IsList {
		statement += fmt.Sprintf(" + $(if ($env:%s) { '%s' + $env:%[1]s })", v.Name, listSeparator)
	}
	return statement
}

// powerShellWord quotes s. PowerShell also ends a string at a typographic quote.
func powerShellWord(s string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(s) + "'"
}

// spellGitHub spells a variable for the files $GITHUB_ENV and $GITHUB_OUTPUT. Nothing
// is expanded there, so a list takes the value that it has now.
func spellGitHub(v prune.Variable) string {
	values := v.Values
	if present := os.Getenv(v.Name); v.IsList && present != "" {
		values = append(slices.Clone(values), present)
	}
	value := strings.Join(values, listSeparator)
	if !strings.ContainsAny(value, "\r\n") {
		return v.Name + "=" + value
	}
	delimiter := "EOF"
	for strings.Contains(value, delimiter) {
		delimiter += "_"
	}
	return v.Name + "<<" + delimiter + "\n" + value + "\n" + delimiter
}
