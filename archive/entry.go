package archive

import (
	"io"
	"io/fs"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Kind is what an entry makes when it is unpacked.
type Kind uint8

// The kinds. As POSIX requires, an entry of unknown type is a File.
const (
	File      = Kind(tarstream.File)
	Directory = Kind(tarstream.Directory)
	Symlink   = Kind(tarstream.Symlink)
	HardLink  = Kind(tarstream.HardLink)
	Special   = Kind(tarstream.Special)  // a device or a FIFO
	Metadata  = Kind(tarstream.Metadata) // a global header or a volume label
)

// Info is what is known of an entry before any of it is fetched.
type Info struct {
	Name string // as in the archive; see [Clean]
	Link string // the target of a Symlink or HardLink
	Kind Kind
	Size int64 // a File's unpacked size

	// Offset and End are where the entry's blocks lie in the uncompressed tar. No
	// two entries of one input have the same Offset. NewEntry keeps both as
	// given.
	Offset, End int64

	// ContentHash is set only in an omitted Entry, and in the Info that Want and
	// Has get from an index.
	ContentHash ContentHash

	// Checksums is set only for a file of a [Union] whose digest its [Zip] has.
	Checksums *Checksums
}

// Checksums identify the content of a zip's member.
type Checksums struct {
	CRC32  uint32   // IEEE, from the zip's directory
	SHA256 [32]byte // from [Zip].SHA256, and so not verified
}

func infoOf(raw *tarstream.Info) Info {
	return Info{Name: raw.Name, Link: raw.Link, Kind: Kind(raw.Kind), Size: raw.Size, Offset: raw.Offset, End: raw.End}
}

func (i Info) raw() tarstream.Info {
	return tarstream.Info{Name: i.Name, Link: i.Link, Kind: tarstream.Kind(i.Kind), Size: i.Size, Offset: i.Offset, End: i.End}
}

// A Header describes an entry.
type Header struct {
	Info
	Mode    fs.FileMode // permission bits only
	ModTime time.Time
}

// An Entry is one member of an archive.
//
// Its content can be used once, by a Sink's Put or by Read, and only until the
// Reader moves on. An entry without content, such as a link, can be put at any
// later time. Changing the Header has no effect; use Renamed.
type Entry struct {
	Header
	raw     *tarstream.Entry
	body    *tarstream.Body
	from    *pass     // nil for an entry from NewEntry
	content io.Reader // made by the first Read
}

func wrapEntry(raw *tarstream.Entry, body *tarstream.Body, from *pass) *Entry {
	return &Entry{Header: Header{infoOf(&raw.Info), raw.Mode, raw.ModTime}, raw: raw, body: body, from: from}
}

// omittedEntry returns an entry that has only its header.
func omittedEntry(h Header) *Entry {
	return &Entry{Header: h, raw: &tarstream.Entry{Info: h.raw(), Mode: h.Mode, ModTime: h.ModTime}}
}

// IsOmitted reports whether the entry was not fetched, because
// [ReadOptions].Has reported that the caller has its content. An omitted entry
// can be put only into a [DirectoryWriter], and only if its Size is zero. For a
// File with content, use [DirectoryWriter.Adopt].
func (e *Entry) IsOmitted() bool { return e.body == nil }

func errOmitted(e *Entry) error { return fault.Usage("the entry %s has not been fetched", e.Name) }

// NewEntry makes a file, directory or link that is in no archive yet. Its owner is 0.
//
// A Sink's Put reads the content of a File, which must have exactly h.Size
// bytes. For other kinds, content may be nil. If content is an *os.File, a
// DirectoryWriter lets the kernel copy it.
func NewEntry(h Header, content io.Reader) (*Entry, error) {
	raw, body, err := tarstream.Make(h.raw(), h.Mode, h.ModTime, content)
	if err != nil {
		return nil, err
	}
	return wrapEntry(raw, body, nil), nil
}

// Renamed returns e with another name and link target. All else in its header
// stays as it is, and the two share their content.
func (e *Entry) Renamed(name, link string) *Entry {
	if name == e.raw.Name && link == e.raw.Link {
		return e
	}
	var renamed *Entry
	if e.IsOmitted() {
		h := Header{infoOf(&e.raw.Info), e.raw.Mode, e.raw.ModTime}
		h.Name, h.Link = name, link
		renamed = omittedEntry(h)
	} else {
		renamed = wrapEntry(e.raw.Renamed(name, link), e.body, e.from)
	}
	renamed.ContentHash, renamed.Checksums = e.ContentHash, e.Checksums
	return renamed
}

// moved returns e with the name, link target and offsets of info. e must not be used afterwards.
func (e *Entry) moved(info Info) *Entry {
	moved := e.Renamed(info.Name, info.Link)
	moved.Offset, moved.End = info.Offset, info.End
	moved.raw.Offset, moved.raw.End = info.Offset, info.End
	return moved
}

// Read reads the content of a File. Other kinds have none.
func (e *Entry) Read(p []byte) (int, error) {
	if e.IsOmitted() {
		return 0, errOmitted(e)
	}
	if e.content == nil {
		e.content = e.raw.Open(e.body)
	}
	return e.content.Read(p)
}

// CRC32 returns the IEEE checksum of the content of an entry from [NewEntry], once
// that has been put. For an entry of an archive it is zero.
func (e *Entry) CRC32() uint32 { return e.body.CRC32() }

// Clean returns an entry's name without ./ and without slashes at its ends. The
// top directory is "".
func Clean(name string) string { return tarstream.Clean(name) }
