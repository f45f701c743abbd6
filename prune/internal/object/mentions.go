package object

import (
	"bytes"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/text"
)

const (
	maxFileName = 255
	scanStep    = 1 << 20
)

// ReadMentions returns the library file names that appear in the object's data. A name that the
// object passes to dlopen or LoadLibrary is usually stored there. Only names for which exists is
// true are returned. For a Windows object they are in lower case.
func (o *Object) ReadMentions(exists func(name string) bool) (names []string, err error) {
	paths, err := o.ReadMentionedPaths(func(file string) bool { return exists(path.Base(file)) })
	for _, file := range paths {
		names = append(names, path.Base(file))
	}
	return text.SortedSet(names), err
}

// ReadMentionedPaths is like ReadMentions, but keeps the text before a name if that text ends in a
// slash. The text may be a directory, or a format such as "%s/lib/".
func (o *Object) ReadMentionedPaths(counts func(file string) bool) ([]string, error) {
	return readWith(o.node, func(file *io.SectionReader) ([]string, error) {
		scan := newNameScan(o.Windows, counts)
		for _, part := range o.dataParts() {
			data, err := part.in(file)
			if err == nil {
				err = scan.read(data)
			}
			if err != nil {
				return nil, err
			}
		}
		return scan.result(), nil
	})
}

// dataParts returns the parts of the file that may hold the object's strings. Without a section
// table, it returns all loaded segments except the dynamic string table, whose library names are
// those of linked libraries, not of opened ones.
func (o *Object) dataParts() (parts []extent) {
	for _, name := range []string{".rodata", ".rdata", ".data", ".data.rel.ro", ".go.buildinfo"} {
		parts = append(parts, o.section(name))
	}
	if len(o.sections) > 0 {
		return parts
	}
	for _, s := range o.segments {
		if !s.holds(o.elf.strings) {
			parts = append(parts, s.extent)
			continue
		}
		before := o.elf.strings - s.address
		after := before + min(o.elf.stringsSize, s.size-before)
		parts = append(parts, extent{s.offset, before}, extent{s.offset + after, s.size - after})
	}
	return parts
}

// A nameScan finds the names of libraries in data.
//
// In C, a name ends with a zero byte, which distinguishes it from a name in the middle of a
// message. Go and Rust store their strings without separators, so in their binaries any text may
// follow a name.
type nameScan struct {
	windows bool
	counts  func(file string) bool

	certain, inText map[string]bool
	isGoOrRust      bool
}

func newNameScan(windows bool, counts func(file string) bool) *nameScan {
	return &nameScan{windows: windows, counts: counts, certain: map[string]bool{}, inText: map[string]bool{}}
}

func (s *nameScan) result() []string {
	if s.isGoOrRust {
		maps.Copy(s.certain, s.inText)
	}
	return slices.Sorted(maps.Keys(s.certain))
}

func (s *nameScan) read(data *io.SectionReader) error {
	const overlap = 8 * maxFileName // so that each name is whole in some block, also in UTF-16
	buffer := make([]byte, min(data.Size(), scanStep+overlap))
	for at := int64(0); at < data.Size(); at += scanStep {
		n, err := data.ReadAt(buffer, at)
		if err != nil && err != io.EOF {
			return err
		}
		block, isLast := buffer[:n], at+int64(n) == data.Size()
		for _, mark := range []string{"Go buildinf:", "runtime: goroutine", "/rustc/", "library/core/src/"} {
			s.isGoOrRust = s.isGoOrRust || bytes.Contains(block, []byte(mark))
		}
		if !s.windows {
			s.scan(block, ".so", isLast)
			continue
		}
		narrow := make([]byte, n/2)
		for i, c := range block {
			if 'A' <= c && c <= 'Z' {
				block[i] += 'a' - 'A'
			}
			if i%2 == 1 && c == 0 {
				narrow[i/2] = block[i-1]
			}
		}
		s.scan(block, ".dll", isLast)
		s.scan(narrow, ".dll", isLast)
	}
	return nil
}

// scan finds the names that end in extension, optionally followed by a version. A name at the very
// end of a block may be truncated, and is left for the next block.
func (s *nameScan) scan(block []byte, extension string, isLast bool) {
	for from := 0; ; {
		at := bytes.Index(block[from:], []byte(extension))
		if at < 0 {
			return
		}
		at += from
		from = at + len(extension)
		end := from
		for end < len(block) && end-from < 16 && strings.IndexByte(".0123456789", block[end]) >= 0 {
			end++
		}
		if end == len(block) && !isLast {
			return
		}
		isWhole := end == len(block) || block[end] == 0
		if !isWhole && end > from && 'a' <= block[end]|0x20 && block[end]|0x20 <= 'z' {
			isWhole = true // no message has a letter right after a version
		}
		if file := s.nameEndingAt(block, at, end); file != "" && isWhole {
			s.certain[file] = true
			continue
		}
		for ; end >= from; end-- { // the next string may start with digits
			if file := s.nameEndingAt(block, at, end); file != "" {
				s.inText[file] = true
				break
			}
		}
	}
}

// nameEndingAt returns the longest name that s.counts accepts, that has its extension at dot and
// that ends at end, or "". The bytes before a string may look like letters, so every possible
// start is tried.
func (s *nameScan) nameEndingAt(block []byte, dot, end int) string {
	start := dot
	for start > 0 && dot-start < maxFileName && isInName(block[start-1]) {
		start--
	}
	withDir := start
	for withDir > 0 && block[start-1] == '/' && start-withDir < maxFileName && (isInName(block[withDir-1]) || block[withDir-1] == '/') {
		withDir--
	}
	if start < dot && s.counts(string(block[withDir:end])) {
		return string(block[withDir:end])
	}
	for start++; start < dot; start++ {
		if s.counts(string(block[start:end])) {
			return string(block[start:end])
		}
	}
	return ""
}

func isInName(c byte) bool { return c > ' ' && c < 0x7f && c != '/' && c != '\\' }
