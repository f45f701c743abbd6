package text

import (
	"strings"

	"github.com/dustin/go-humanize"
)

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

// CommandLine returns a call of rocm-prune on a directory. The directory is quoted for a shell,
// and gets a ./ if it could pass for a flag.
func CommandLine(name, dir string, more ...string) string {
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return strings.Join(append([]string{"rocm-prune", name, ShellWord(dir)}, more...), " ")
}

// Command is CommandLine between double quotes, for use inside a sentence.
func Command(name, dir string, more ...string) string {
	return `"` + CommandLine(name, dir, more...) + `"`
}

// Size returns a number of bytes as people write it, such as "1.2 GB".
func Size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
