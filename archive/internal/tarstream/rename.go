package tarstream

import (
	"archive/tar"
	"bytes"
	"fmt"
	"strconv"
)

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

// replacePAX replaces the values of those keys in values that occur in a valid
// PAX body, and records those keys in replaced.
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
