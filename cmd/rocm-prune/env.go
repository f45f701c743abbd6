package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

// An envForm is one value of --shell.
type envForm struct {
	name  string
	spell func([]envChange) (string, error)

	// failure is a script that fails. A shell that evaluates env's output does not see env's own exit
	// status, and takes an empty output for a success.
	failure string
}

func envForms() []envForm {
	return []envForm{
		{name: "sh", spell: spellSh, failure: "false\n"},
		{name: "fish", spell: spellFish, failure: "false\n"},
		{name: "powershell", spell: spellPowerShell, failure: "throw 'rocm-prune env has failed'\n"},
		{name: "cmd", spell: spellCmd},
		{name: "github", spell: spellGitHubEnv},
		{name: "docker", spell: spellDocker},
		{name: "dotenv", spell: spellDotenv},
		{name: "json", spell: spellJSON},
		{name: "ldconfig", spell: spellLdconfig},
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
		Short: "Print the variables that builds and programs need to find an install or a bundle",
		Long:  "DIR defaults to ROCM_PATH. What an earlier env has put into the search paths is taken out again.",
		Example: `  eval "$(rocm-prune env ~/rocm)"
  rocm-prune env ~/rocm --shell fish | source
  rocm-prune env C:\rocm --shell powershell | Out-String | Invoke-Expression
  rocm-prune env C:\rocm --shell cmd > rocm.cmd && call rocm.cmd
  rocm-prune env /opt/rocm --shell github >> "$GITHUB_ENV"
  rocm-prune env /opt/rocm --shell docker >> Dockerfile
  rocm-prune env /opt/rocm --shell ldconfig > /etc/ld.so.conf.d/rocm.conf && ldconfig`,
		Args: func(command *cobra.Command, args []string) error {
			return failInShell(formName, needsDirOrROCmPath(command, args))
		},
		RunE: func(_ *cobra.Command, args []string) error {
			script, err := envScript(c, formName, dirOrROCmPath(args))
			if err != nil {
				return failInShell(formName, err)
			}
			return printText(script)
		},
	}
	command.Flags().StringVar(&formName, "shell", "sh", "`FORM`: "+strings.Join(envFormNames(), ", "))
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return failInShell(formName, command.Parent().FlagErrorFunc()(command, err))
	})
	return command
}

func envScript(c *console, formName, dir string) (string, error) {
	form, err := parseEnvForm(formName)
	if err != nil {
		return "", err
	}
	variables, err := prune.Environment(dir, c.warn)
	if err != nil {
		return "", err
	}
	return form.spell(envChanges(variables))
}

// failInShell prints the form's failing script if there is an error, and returns that error.
func failInShell(formName string, err error) error {
	if err == nil || isTerminal(os.Stdout) || errors.Is(err, pflag.ErrHelp) {
		return err
	}
	form, unknown := parseEnvForm(formName)
	if unknown != nil {
		form = envForms()[0] // most shells understand sh's
	}
	_ = printText(form.failure) // err matters more
	return err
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
