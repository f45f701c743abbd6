package unpack

import (
	"regexp"
	"runtime"
	"strings"
)

// nameProblem says why this system cannot hold a name, or returns "".
func nameProblem(name string) string {
	if runtime.GOOS != "windows" {
		return ""
	}
	return windowsNameProblem(name)
}

var windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|$)`)

// windowsNameProblem says why Windows cannot hold a name, or returns "". That
// includes names that Windows would silently reinterpret: a colon opens an
// alternate data stream, and a trailing dot is dropped.
func windowsNameProblem(name string) string {
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case strings.ContainsFunc(part, func(c rune) bool { return c < ' ' || strings.ContainsRune("<>:\"|?*\\\ufffd", c) }):
			return `Windows allows no control character and none of <>:"|?*\ in a name`
		case strings.HasSuffix(part, "."), strings.HasSuffix(part, " "):
			return "Windows allows no dot or space at the end of a name"
		case windowsDevice.MatchString(part):
			return "Windows reserves that name for a device"
		}
	}
	return ""
}
