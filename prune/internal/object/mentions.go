package object

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"
)

const (
	maxFileName = 255
	scanStep    = 1 << 20
)

// ReadMentions returns the file names of libraries that stand in the object's
// read-only data, which is where the name is that it gives to dlopen or LoadLibrary.
// Only names for which exists is true count. On Windows they are in lower case.
func (o *Object) ReadMentions(exists func(name string) bool) ([]string, error) {
	return readWith(o.node, func(file *io.SectionReader) ([]string, error) {
		section, err := o.section(".rodata", ".rdata").in(file)
		if err != nil {
			return nil, err
		}
		return findMentions(section, o.Windows, exists)
	})
}

func findMentions(section *io.SectionReader, windows bool, exists func(string) bool) ([]string, error) {
	const overlap = 4 * maxFileName // so that each name is whole in some block, also in UTF-16
	found := map[string]bool{}
	buffer := make([]byte, min(section.Size(), scanStep+overlap))
	for at := int64(0); at < section.Size(); at += scanStep {
		n, err := section.ReadAt(buffer, at)
		if err != nil && err != io.EOF {
			return nil, err
		}
		if !windows {
			scanNames(buffer[:n], ".so", exists, found)
			continue
		}
		narrow := make([]byte, n/2)
		for i, c := range buffer[:n] {
			if 'A' <= c && c <= 'Z' {
				buffer[i] += 'a' - 'A'
			}
			if i%2 == 1 && c == 0 {
				narrow[i/2] = buffer[i-1]
			}
		}
		scanNames(buffer[:n], ".dll", exists, found)
		scanNames(narrow, ".dll", exists, found)
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// scanNames finds the names that end a C string, with an extension and perhaps a version.
func scanNames(data []byte, extension string, exists func(string) bool, found map[string]bool) {
	for {
		at := bytes.Index(data, []byte(extension))
		if at < 0 {
			return
		}
		start, end := at, at+len(extension)
		for start > 0 && at-start < maxFileName && isInName(data[start-1]) {
			start--
		}
		for end < len(data) && strings.IndexByte(".0123456789", data[end]) >= 0 {
			end++
		}
		// What comes before a string may look like letters, so each start is tried.
		for ; end < len(data) && data[end] == 0 && start < at && end-at < maxFileName; start++ {
			if name := string(data[start:end]); exists(name) {
				found[name] = true
				break
			}
		}
		data = data[end:]
	}
}

func isInName(c byte) bool { return c > ' ' && c < 0x7f && c != '/' && c != '\\' }
