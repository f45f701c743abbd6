package text

import "strings"

// ShellWord quotes s, if it needs it, as one word for a POSIX shell.
func ShellWord(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@,"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// GlobWord returns the pattern that matches exactly the given name, as one word
// for a POSIX shell.
func GlobWord(name string) string {
	return ShellWord(strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "?", "}", "?", `\`, "?").Replace(name))
}
