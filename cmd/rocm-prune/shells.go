package main

import (
	"fmt"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/rocm-prune/rocm-prune/internal/text"
)

// This file has the output forms of env that a shell runs. They read the old
// value of a list variable when the script runs, so the script can be saved for
// later. No form leaves an empty item in a list, which would mean the current
// directory.

// shWithout defines a shell function that prints a list without the first
// occurrence of each given item.
const shWithout = `rocm_prune_without() { list=":$1:"; shift; for item in "$@"; do ` +
	`case $list in *":$item:"*) list=${list%%":$item:"*}:${list#*":$item:"};; esac; done; list=${list#:}; printf %s "${list%:}"; };`

func spellSh(changes []envChange) (string, error) {
	var removals, exports strings.Builder
	for _, c := range changes {
		c, separator := c.forSh(runtime.GOOS)
		if len(c.stale) > 0 {
			fmt.Fprintf(&removals, `%s=$(rocm_prune_without "${%[1]s-}" %s); [ -n "$%[1]s" ] || unset %[1]s;`+"\n", c.Name, quoteAll(c.stale, text.ShellWord))
		}
		switch {
		case len(c.Values) > 0 && c.IsList:
			fmt.Fprintf(&exports, `export %s=%s"${%[1]s:+%[3]s$%[1]s}"`+"\n", c.Name, text.ShellWord(strings.Join(c.Values, separator)), separator)
		case len(c.Values) > 0:
			fmt.Fprintf(&exports, "export %s=%s\n", c.Name, text.ShellWord(c.own()))
		case !c.IsList:
			fmt.Fprintf(&removals, "unset %s;\n", c.Name)
		}
	}
	if removals.Len() == 0 {
		return exports.String(), nil
	}
	return shWithout + "\n" + removals.String() + "unset -f rocm_prune_without;\n" + exports.String(), nil
}

// forSh converts a change for sh, and returns it with its list separator. On
// Windows, Git Bash keeps PATH in Unix form, and converts it back for each
// program that it starts.
func (c envChange) forSh(system string) (_ envChange, separator string) {
	switch {
	case system != "windows":
		return c, ":"
	case c.Name != "PATH":
		return c, ";"
	}
	convert := func(paths []string) (converted []string) {
		for _, path := range paths {
			if drive, rest, ok := strings.Cut(path, ":"); ok {
				path = "/" + strings.ToLower(drive) + rest
			}
			converted = append(converted, strings.ReplaceAll(path, `\`, "/"))
		}
		return converted
	}
	c.Values, c.stale = convert(c.Values), convert(c.stale)
	return c, ":"
}

func quoteAll(values []string, quote func(string) string) string {
	var quoted []string
	for _, value := range values {
		quoted = append(quoted, quote(value))
	}
	return strings.Join(quoted, " ")
}

// spellFish writes a fish script. It relies on fish treating any variable whose
// name ends in PATH as a list.
func spellFish(changes []envChange) (string, error) {
	var script strings.Builder
	for _, c := range changes {
		for _, item := range c.stale {
			fmt.Fprintf(&script, "begin; set -l at (contains -i -- %s $%s); and set -e %[2]s[$at]; end;\n", fishWord(item), c.Name)
		}
		switch {
		case len(c.Values) > 0 && c.IsList:
			fmt.Fprintf(&script, "set -gx %s %s (string match -v -- '' $%[1]s);\n", c.Name, quoteAll(c.Values, fishWord))
		case len(c.Values) > 0:
			fmt.Fprintf(&script, "set -gx %s %s;\n", c.Name, fishWord(c.own()))
		case c.IsList:
			fmt.Fprintf(&script, "set -q %s[1]; or set -e %[1]s;\n", c.Name)
		default:
			fmt.Fprintf(&script, "set -e %s;\n", c.Name)
		}
	}
	return script.String() + "true;\n", nil // fish's set keeps the previous exit status, which may be a failure
}

func fishWord(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'"
}

func spellPowerShell(changes []envChange) (string, error) {
	var script strings.Builder
	for _, c := range changes {
		for _, item := range c.stale {
			fmt.Fprintf(&script, `& { $items = [Collections.ArrayList]("$env:%s" -split '%s'); $items.Remove(%s); $env:%[1]s = $items -join '%[2]s' }`+"\n",
				c.Name, listSeparator, powerShellWord(item))
		}
		switch {
		case len(c.Values) > 0 && c.IsList:
			fmt.Fprintf(&script, "$env:%s = %s + $(if ($env:%[1]s) { '%[3]s' + $env:%[1]s })\n", c.Name, powerShellWord(c.own()), listSeparator)
		case len(c.Values) > 0:
			fmt.Fprintf(&script, "$env:%s = %s\n", c.Name, powerShellWord(c.own()))
		case c.IsList:
			fmt.Fprintf(&script, "if (-not $env:%s) { $env:%[1]s = $null }\n", c.Name)
		default:
			fmt.Fprintf(&script, "$env:%s = $null\n", c.Name)
		}
	}
	return script.String(), nil
}

// powerShellWord quotes s in ASCII. PowerShell decodes a program's output by the console's code
// page, which would garble any other character.
func powerShellWord(s string) string {
	var word strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		switch {
		case unit > unicode.MaxASCII:
			fmt.Fprintf(&word, "' + [char]0x%x + '", unit)
		case unit == '\'':
			word.WriteString("''")
		default:
			word.WriteByte(byte(unit))
		}
	}
	if strings.ContainsFunc(s, func(c rune) bool { return c > unicode.MaxASCII }) {
		return "('" + word.String() + "')"
	}
	return "'" + word.String() + "'"
}

// spellCmd writes a batch file. cmd reads that in the console's code page, cannot
// escape a quote within quotes, and may be set to expand what follows a !.
func spellCmd(changes []envChange) (string, error) {
	var script strings.Builder
	for _, c := range changes {
		value, extends := c.own(), c.IsList
		if len(c.stale) > 0 { // cmd has no safe way to take one item out of a list
			value, extends = c.whole(), false
		}
		if strings.ContainsFunc(value, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsControl(r) || r == '"' || r == '!' }) {
			return "", cannotHold("cmd", c.Name, value, `plain ASCII without " and !`)
		}
		value = strings.ReplaceAll(value, "%", "%%")
		if extends {
			fmt.Fprintf(&script, `@if defined %s set "%[1]s=%s;%%%[1]s%%"`+"\r\n@if not defined %[1]s ", c.Name, value)
		} else {
			script.WriteString("@")
		}
		fmt.Fprintf(&script, `set "%s=%s"`+"\r\n", c.Name, value)
	}
	return script.String(), nil
}
