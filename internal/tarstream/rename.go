package tarstream

import (
	"archive/tar"
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Move changes names as tar's --strip-components does, and then puts them
// under a directory. The zero Move changes nothing.
type Move struct {
	strip  int
	prefix string
}

// NewMove checks the values of --strip-components and --prefix.
func NewMove(strip int, prefix string) (Move, error) {
	prefix = strings.ReplaceAll(prefix, `\`, "/")
	switch {
	case strip < 0:
		return Move{}, fault.Usage("--strip-components cannot be negative")
	case Escapes(prefix), strings.ContainsRune(prefix, 0), len(prefix) > MaxPath:
		return Move{}, fault.Usage("--prefix %.80q does not stay inside the archive", prefix).
			WithHint("give a relative directory without .., such as opt/rocm")
	}
	return Move{strip, Clean(prefix)}, nil
}

// Name returns the new name, or false if stripping leaves nothing of it. As in
// GNU tar, a leading ./ is a component.
func (m Move) Name(name string) (string, bool) {
	for range m.strip {
		_, name, _ = strings.Cut(strings.TrimLeft(name, "/"), "/")
		if name = strings.TrimLeft(name, "/"); name == "" {
			return "", false
		}
	}
	if m.prefix == "" {
		return name, true
	}
	if name == "." {
		name = ""
	}
	return m.prefix + "/" + strings.TrimLeft(strings.TrimPrefix(name, "./"), "/"), true
}

// Apply returns e as moved. The target of a hard link follows.
func (m Move) Apply(e *Entry) *Entry {
	if e.Kind == Metadata {
		return e
	}
	name, _ := m.Name(e.Name)
	link := e.Link
	if moved, ok := m.Name(link); ok && e.Kind == HardLink {
		link = moved
	}
	return e.Renamed(name, link)
}

// Renamed returns e with another name and link target. All else in its header
// stays as it is, since archive/tar would lose a sparse map and more.
func (e *Entry) Renamed(name, link string) *Entry {
	if name == e.Name && link == e.Link {
		return e
	}
	records, rest := splitHeader(e.header)
	values := map[string]string{"path": name, "GNU.sparse.name": name, "linkpath": link}
	inPAX := map[string]bool{}
	var header []byte
	for _, r := range records {
		if r[typeAt] == tar.TypeXHeader {
			header = appendRecord(header, tar.TypeXHeader, replacePAX(r.body(), values, inPAX))
		}
	}
	if len(link) > len(linkField.of(rest)) && !inPAX["linkpath"] {
		header = appendRecord(header, tar.TypeGNULongLink, []byte(link+"\x00"))
	}
	if len(name) > len(nameField.of(rest)) && !inPAX["path"] && !inPAX["GNU.sparse.name"] {
		header = appendRecord(header, tar.TypeGNULongName, []byte(name+"\x00"))
	}

	header = append(header, rest...)
	block := header[len(header)-len(rest):]
	nameField.set(block, name)
	linkField.set(block, link)
	if bytes.HasPrefix(magicField.of(block), []byte("ustar\x00")) {
		prefixField.set(block, "")
	}
	seal(block)

	renamed := *e
	renamed.Name, renamed.Link, renamed.header, renamed.made = name, link, header, true
	return &renamed
}

// replacePAX gives new values to the keys that a valid PAX body has, and notes
// which those were.
func replacePAX(body []byte, values map[string]string, replaced map[string]bool) (out []byte) {
	for len(body) > 0 {
		digits, pair, _ := bytes.Cut(body, []byte(" "))
		n, _ := strconv.Atoi(string(digits))
		key, _, _ := bytes.Cut(pair, []byte("="))
		if value, ok := values[string(key)]; ok {
			out, replaced[string(key)] = append(out, paxLine(string(key), value)...), true
		} else {
			out = append(out, body[:n]...)
		}
		body = body[n:]
	}
	return out
}

// paxLine formats a key and value. The length at its start counts its own digits.
func paxLine(key, value string) string {
	pair := " " + key + "=" + value + "\n"
	n := len(pair)
	for n != len(pair)+len(strconv.Itoa(n)) {
		n++
	}
	return fmt.Sprint(n, pair)
}
