package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

// An envForm is one value of --shell.
type envForm struct {
	name  string
	spell func([]envChange) (string, error)
}

func envForms() []envForm {
	return []envForm{
		{"sh", spellSh}, {"fish", spellFish}, {"powershell", spellPowerShell}, {"cmd", spellCmd}, {"github", spellGitHubEnv},
		{"docker", spellDocker}, {"dotenv", spellDotenv}, {"json", spellJSON}, {"ldconfig", spellLdconfig},
	}
}

func envFormNames() (names []string) {
	for _, form := range envForms() {
		names = append(names, form.name)
	}
	return names
}

func parseEnvForm(typed string) (envForm, error) {
	name := text.Fold(typed)
	switch name {
	case "bash", "zsh":
		name = "sh"
	case "pwsh":
		name = "powershell"
	}
	for _, form := range envForms() {
		if form.name == name {
			return form, nil
		}
	}
	return envForm{}, fault.Usage("unknown shell %q", typed).WithHint("--shell takes %s", strings.Join(envFormNames(), ", "))
}

func newEnvCommand(c *console) *cobra.Command {
	var formName string
	command := &cobra.Command{
		Use:   "env [DIR]",
		Short: "Print the variables that builds and programs need to find an install",
		Long:  "DIR defaults to ROCM_PATH. What an earlier env has put into the search paths is taken out again.",
		Example: `  eval "$(rocm-prune env ~/rocm)"
  rocm-prune env ~/rocm --shell fish | source
  rocm-prune env C:\rocm --shell powershell | Out-String | Invoke-Expression
  rocm-prune env C:\rocm --shell cmd > rocm.cmd && call rocm.cmd
  rocm-prune env /opt/rocm --shell github >> "$GITHUB_ENV"
  rocm-prune env /opt/rocm --shell docker >> Dockerfile
  rocm-prune env /opt/rocm --shell ldconfig > /etc/ld.so.conf.d/rocm.conf && ldconfig`,
		Args: needsDirOrROCmPath,
		RunE: func(_ *cobra.Command, args []string) error {
			form, err := parseEnvForm(formName)
			if err != nil {
				return err
			}
			variables, err := prune.Environment(dirOrROCmPath(args), c.warn)
			if err != nil {
				return err
			}
			script, err := form.spell(envChanges(variables))
			if err != nil {
				return err
			}
			return printText(script)
		},
	}
	command.Flags().StringVar(&formName, "shell", "sh", "`FORM`: "+strings.Join(envFormNames(), ", "))
	return command
}

// dirOrROCmPath returns the DIR argument, or else ROCM_PATH. Only commands that
// read an install may use it: a stale ROCM_PATH must never choose what gets
// changed.
func dirOrROCmPath(args []string) string {
	if len(args) > 0 {
		return args[0]
	}
	return os.Getenv("ROCM_PATH")
}

// needsDirOrROCmPath checks the arguments for dirOrROCmPath. A blank DIR, as from a
// script's unset variable, is a mistake and does not mean ROCM_PATH.
func needsDirOrROCmPath(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return needs("DIR", 1)(command, args)
	}
	return needs("DIR, or ROCM_PATH to be set", 1)(command, []string{dirOrROCmPath(nil)})
}
