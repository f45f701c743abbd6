package loader

import (
	"io"
	"os"
	"path"
	"regexp"
	"strings"
)

// builtInDirs matches the list of directories that is compiled into glibc's loader. Each ends in a
// slash and a zero byte.
var builtInDirs = regexp.MustCompile(`(?:/[\w.+/-]*lib[\w.+/-]*/\x00)+`)

// UseInterpreter makes l search the same system directories as the dynamic loader in that file.
// Distributions differ: Fedora's searches /usr/lib64, and Debian's does not. If the file does not show
// its list, l keeps the directories of all common distributions.
func (l *Loader) UseInterpreter(file string) {
	const maxSize = 8 << 20 // glibc's has about 200 kB
	if realPath := l.Tree.RealPath(file); !l.Tree.At(realPath).IsFile() {
		return
	}
	f, err := os.Open(file)
	if err != nil {
		return // Judge reports a loader that cannot be run
	}
	defer f.Close()
	content, _ := io.ReadAll(io.LimitReader(f, maxSize)) // a part of the file may still show the list
	if dirs := findBuiltInDirs(content); dirs != nil {
		l.SystemDirs = dirs
	}
}

func findBuiltInDirs(interpreter []byte) (dirs []string) {
	var longest []byte
	for _, match := range builtInDirs.FindAll(interpreter, -1) {
		if len(match) > len(longest) {
			longest = match
		}
	}
	for dir := range strings.FieldsFuncSeq(string(longest), func(r rune) bool { return r == 0 }) {
		dirs = append(dirs, path.Clean(dir))
	}
	return dirs
}
