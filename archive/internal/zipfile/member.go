package zipfile

import (
	"archive/zip"
	"encoding/binary"
	"io"
	"io/fs"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Member is a file, directory or symlink in a zip.
type Member struct {
	Name    string
	Kind    tarstream.Kind
	Size    int64 // of the content, which for a symlink is its target
	CRC32   uint32
	Mode    fs.FileMode // permission bits only
	ModTime time.Time

	// Link is a symlink's target. The directory lacks it, so the caller sets it from the content.
	Link string

	// Extent holds the member's own header and its data, and perhaps a few bytes more.
	Extent Range

	zipName     string
	storedName  string
	storedSize  int64
	method      uint16
	isEncrypted bool
}

func newMember(zipName string, f *zip.File, offset int64) (Member, error) {
	const encryptedFlag = 1
	m := Member{
		Name: nameOf(f), Size: int64(f.UncompressedSize64), CRC32: f.CRC32,
		ModTime: f.Modified.UTC().Truncate(time.Second), Extent: Range{Start: offset},
		zipName: zipName, storedName: f.Name, storedSize: int64(f.CompressedSize64),
		method: f.Method, isEncrypted: f.Flags&encryptedFlag != 0,
	}
	switch {
	case strings.HasSuffix(m.Name, "/"), f.Mode().IsDir() && m.Size == 0:
		m.Kind, m.Name = tarstream.Directory, strings.TrimSuffix(m.Name, "/")+"/"
	case f.Mode()&fs.ModeSymlink != 0:
		m.Kind = tarstream.Symlink
	}
	m.Mode = modeOf(f, m.Kind)

	switch {
	case max(f.UncompressedSize64, f.CompressedSize64) > tarstream.MaxEntrySize:
		return m, fault.PastLimit("64 GiB for an entry")
	case len(m.Name) > tarstream.MaxPath,
		m.Kind == tarstream.Symlink && max(m.Size, m.storedSize/2) > tarstream.MaxPath:
		return m, fault.PastLimit("4 KiB for a path")
	case f.Name == "", strings.ContainsRune(f.Name, 0):
		return m, fault.Damaged("%s is damaged: it has a member with the name %q", zipName, f.Name)
	case m.Kind == tarstream.Directory && m.Size > 0:
		return m, fault.Damaged("%s is damaged: its directory %s has content", zipName, m.Name)
	}
	return m, nil
}

// isFromUnix reports whether a member's name and mode follow Unix rather than MS-DOS.
func isFromUnix(f *zip.File) bool {
	const unix, macOS = 3, 19
	system := f.CreatorVersion >> 8
	return system == unix || system == macOS
}

// nameOf returns a member's name with slashes. Some Windows programs store backslashes, and old
// ones the code page of MS-DOS.
func nameOf(f *zip.File) string {
	if isFromUnix(f) {
		return f.Name
	}
	name := f.Name
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // every byte has a character
	}
	return strings.ReplaceAll(name, `\`, "/")
}

// modeOf returns a member's Unix permissions or, if it has none, the usual ones.
func modeOf(f *zip.File, kind tarstream.Kind) fs.FileMode {
	unixMode := fs.FileMode(f.ExternalAttrs >> 16)
	isExecutable := unixMode&0o100 != 0 // Python sets this on Windows too
	switch {
	case kind == tarstream.Symlink:
		return fs.ModePerm
	case isFromUnix(f) && unixMode != 0:
		return unixMode.Perm()
	case kind == tarstream.Directory, isExecutable:
		return 0o755
	}
	return 0o644
}

// CheckReadable fails if the member's content is in a form that cannot be decoded here.
func (m *Member) CheckReadable() error {
	const hint = "unpack the zip with another program, and give the directory"
	switch {
	case m.isEncrypted:
		return fault.Failed("%s in %s is encrypted", m.Name, m.zipName).WithHint(hint)
	case m.method != zip.Store && m.method != zip.Deflate:
		return fault.Failed("%s in %s is compressed with method %d, and only deflate can be read",
			m.Name, m.zipName, m.method).WithHint(hint)
	case m.method == zip.Store && m.storedSize != m.Size:
		return m.damaged()
	}
	return nil
}

// isStored reports whether the data is the content itself. Some programs call an empty file
// deflated, and yet write no data for it.
func (m *Member) isStored() bool { return m.method == zip.Store || m.storedSize == 0 && m.Size == 0 }

// readHeader reads the fixed part of the member's own header and the name after it. It returns
// the length of the extra field, which comes next and which the data follows.
//
// The directory has no checksum, so this second copy of the name is all that shows a damaged one.
func (m *Member) readHeader(in io.Reader) (extraSize int64, err error) {
	const nameSizeAt, extraSizeAt = 26, 28
	header := make([]byte, m.headerSize())
	if _, err := io.ReadFull(in, header); err != nil {
		return 0, explainCut(m.zipName, err)
	}
	nameSize := int(binary.LittleEndian.Uint16(header[nameSizeAt:]))
	extraSize = int64(binary.LittleEndian.Uint16(header[extraSizeAt:]))
	isSameName := nameSize == len(m.storedName) && string(header[localHeaderSize:]) == m.storedName
	fits := m.Extent.Start+m.headerSize()+extraSize+m.storedSize <= m.Extent.End
	if string(header[:4]) != "PK\x03\x04" || !isSameName || !fits {
		return 0, m.damaged()
	}
	return extraSize, nil
}

// headerSize returns how many bytes readHeader reads.
func (m *Member) headerSize() int64 { return int64(localHeaderSize + len(m.storedName)) }

func (m *Member) damaged() error {
	return fault.Damaged("%s is damaged, or changed while it was read: its member %s is not as its directory says",
		m.zipName, m.Name)
}
