package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune"
)

// This file has the output forms of env that are read by programs other than
// shells.

func cannotHold(form, name, value, allowed string) error {
	return fault.Usage("--shell %s cannot hold %s, which is %.200q: it takes only %s", form, name, value, allowed).
		WithHint("name that directory by a symlink with a plainer path, or choose another --shell")
}

func isOneLine(value string) bool {
	return utf8.ValidString(value) && !strings.ContainsFunc(value, unicode.IsControl)
}

func spellGitHubEnv(changes []envChange) (string, error) {
	var file strings.Builder
	for _, c := range changes {
		file.WriteString(spellGitHub(prune.Variable{Name: c.Name, Values: []string{c.whole()}}) + "\n")
	}
	return file.String(), nil
}

// spellGitHub spells a variable for the files $GITHUB_ENV and $GITHUB_OUTPUT.
func spellGitHub(v prune.Variable) string {
	value := envChange{Variable: v}.whole()
	if !strings.ContainsAny(value, "\r\n") {
		return v.Name + "=" + value
	}
	delimiter := "EOF"
	for strings.Contains(value, delimiter) {
		delimiter += "_"
	}
	return v.Name + "<<" + delimiter + "\n" + value + "\n" + delimiter
}

// spellDocker writes ENV lines for a Dockerfile. They extend the image's list
// variables, so the environment of this process is not used.
func spellDocker(changes []envChange) (string, error) {
	var file strings.Builder
	for _, c := range changes {
		if len(c.Values) == 0 {
			continue
		}
		if !isOneLine(c.own()) {
			return "", cannotHold("docker", c.Name, c.own(), "one line of UTF-8")
		}
		value := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`).Replace(c.own())
		if c.IsList {
			value += fmt.Sprintf("${%s:+%s$%[1]s}", c.Name, listSeparator)
		}
		fmt.Fprintf(&file, "ENV %s=\"%s\"\n", c.Name, value)
	}
	return file.String(), nil
}

// spellDotenv writes a .env file. It refuses values that readers of such files
// would interpret differently: some expand ${ and unescape \\ and \' even
// within single quotes.
func spellDotenv(changes []envChange) (string, error) {
	var file strings.Builder
	for _, c := range changes {
		value := c.whole()
		isSpecial := strings.Contains(value, "'") || strings.Contains(value, "${") || strings.Contains(value, `\\`) || strings.HasSuffix(value, `\`)
		if isSpecial || !isOneLine(value) {
			return "", cannotHold("dotenv", c.Name, value, `one line of UTF-8 without ', ${, \\ or a final \`)
		}
		if value != "" {
			value = text.ShellWord(value)
		}
		fmt.Fprintf(&file, "%s=%s\n", c.Name, value)
	}
	return file.String(), nil
}

func spellJSON(changes []envChange) (string, error) {
	values := map[string]string{}
	for _, c := range changes {
		values[c.Name] = c.whole()
		if !utf8.ValidString(values[c.Name]) {
			return "", cannotHold("json", c.Name, values[c.Name], "UTF-8")
		}
	}
	encoded, err := encodeJSON(values)
	return string(encoded), err
}

// spellLdconfig writes a file for /etc/ld.so.conf.d, in which # starts a comment and = a library type.
func spellLdconfig(changes []envChange) (string, error) {
	i := slices.IndexFunc(changes, func(c envChange) bool { return c.Name == "LD_LIBRARY_PATH" && len(c.Values) > 0 })
	if i < 0 {
		return "", fault.Usage("--shell ldconfig has no directory to list").
			WithHint("it needs a ROCm for Linux that has lib")
	}
	for _, dir := range changes[i].Values {
		if strings.ContainsAny(dir, "#=\n") {
			return "", cannotHold("ldconfig", "a directory", dir, "one line without # and =")
		}
	}
	return strings.Join(changes[i].Values, "\n") + "\n", nil
}
