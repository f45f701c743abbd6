package shellenv

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A Shell spells a variable as one statement. None leaves an empty item in a
// list, which would mean the current directory.
type Shell func(Variable) string

// ParseShell returns the shell of that name.
func ParseShell(name string) (Shell, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "sh", "bash", "zsh":
		return sh, nil
	case "fish":
		return fish, nil
	case "powershell", "pwsh":
		return powerShell, nil
	case "github":
		return GitHub, nil
	}
	return nil, fault.Usage("unknown shell %q", name).WithHint("--shell takes sh, fish, powershell or github")
}

const separator = string(os.PathListSeparator)

func sh(v Variable) string {
	statement := "export " + v.Name + "=" + text.ShellWord(strings.Join(v.Values, separator))
	if v.IsList {
		statement += fmt.Sprintf(`"${%s:+%s$%[1]s}"`, v.Name, separator)
	}
	return statement
}

func fish(v Variable) string {
	statement := "set -gx " + v.Name
	for _, value := range v.Values {
		statement += " '" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "'"
	}
	if v.IsList { // fish takes any variable that ends in PATH for a list
		statement += fmt.Sprintf(" (string match -v -- '' $%s)", v.Name)
	}
	return statement + ";"
}

func powerShell(v Variable) string {
	statement := "$env:" + v.Name + " = " + PowerShellWord(strings.Join(v.Values, separator))
	if v.IsList {
		statement += fmt.Sprintf(" + $(if ($env:%s) { '%s' + $env:%[1]s })", v.Name, separator)
	}
	return statement
}

// PowerShellWord quotes s. PowerShell also ends a string at a typographic quote.
func PowerShellWord(s string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(s) + "'"
}

// GitHub spells a variable for the files $GITHUB_ENV and $GITHUB_OUTPUT. Nothing
// is expanded there, so a list takes the value that it has now.
func GitHub(v Variable) string {
	values := v.Values
	if present := os.Getenv(v.Name); v.IsList && present != "" {
		values = append(slices.Clone(values), present)
	}
	value := strings.Join(values, separator)
	if !strings.ContainsAny(value, "\r\n") {
		return v.Name + "=" + value
	}
	delimiter := "EOF"
	for strings.Contains(value, delimiter) {
		delimiter += "_"
	}
	return v.Name + "<<" + delimiter + "\n" + value + "\n" + delimiter
}
