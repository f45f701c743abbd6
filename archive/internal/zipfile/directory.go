// Package zipfile reads chosen members of a zip from byte ranges.
//
// A zip ends in a directory, which says where each member lies and what its CRC is. Start with
// [ReadDirectory]. [Ranges] then tells what to fetch for some members, and a [Reader] decodes those
// bytes on all cores. [AsGzip] presents one member as a gzip file.
package zipfile

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

const (
	maxDirectorySize = 128 << 20

	// The lengths of the fixed parts of a zip's records.
	localHeaderSize   = 30
	centralHeaderSize = 46
	endRecordSize     = 22

	maxExtraSize = 1<<16 - 1
)

// A Range is some bytes of the zip.
type Range = fetch.Range

// An Opener reads a range of the zip.
type Opener func(Range) io.ReadCloser

// A Directory lists the members of a zip.
type Directory struct {
	Members []Member // in the order in which they are stored

	// The directory was parsed from the last TailSize bytes of the zip, which had this digest.
	TailSize   int64
	TailSHA256 [sha256.Size]byte
}

// ReadDirectory reads the directory of a zip of the given size, usually from one or two ranges.
// name is for messages.
func ReadDirectory(name string, size int64, open Opener) (*Directory, error) {
	// The directory's size is not known before its end is read. A guess that is too small costs a
	// second request, and one that is too large costs at most this share of the zip.
	const share, least, most = 512, 16 << 10, 1 << 20
	end := &tail{name: name, start: size, open: open}
	if err := end.extendTo(max(0, size-min(max(size/share, least), most))); err != nil {
		return nil, err
	}
	parsed, err := zip.NewReader(end, size)
	switch {
	case end.failure != nil:
		return nil, end.failure
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // the destination decides which names are safe
		return nil, fault.Damaged("%s is cut short or damaged: it does not end in a zip's directory", name)
	}

	d := &Directory{TailSize: int64(len(end.data)), TailSHA256: sha256.Sum256(end.data)}
	d.Members = make([]Member, len(parsed.File))
	membersEnd := size - endRecordSize - int64(len(parsed.Comment))
	for i, f := range parsed.File {
		membersEnd -= int64(centralHeaderSize + len(f.Name) + len(f.Extra) + len(f.Comment))
		if d.Members[i], err = newMember(name, f, end.headerOffset(f)); err != nil {
			return nil, err
		}
	}
	return d, d.setExtents(membersEnd)
}

// setExtents sorts the members, and finds where each ends. The directory does not say that, since
// it lacks the length of the extra field in each member's own header.
func (d *Directory) setExtents(membersEnd int64) error {
	slices.SortStableFunc(d.Members, func(a, b Member) int { return cmp.Compare(a.Extent.Start, b.Extent.Start) })
	next := membersEnd
	for i := len(d.Members) - 1; i >= 0; i-- {
		m := &d.Members[i]
		least := int64(localHeaderSize+len(m.storedName)) + m.storedSize
		if m.Extent.Start < 0 || m.Extent.Start > next || next-m.Extent.Start < least {
			return fault.Damaged("%s is damaged: its member %s overlaps another part of the zip", m.zipName, m.Name)
		}
		m.Extent.End = min(next, m.Extent.Start+least+maxExtraSize)
		next = m.Extent.Start
	}
	return nil
}

// A tail is the end of a zip, as the io.ReaderAt from which archive/zip parses the directory. That
// package reads in small steps, so the tail fetches all that it lacks at the first of them.
type tail struct {
	name    string
	open    Opener
	start   int64
	data    []byte
	failure error

	isParsed  bool  // the directory has been parsed, so nothing more is fetched
	lastAsked int64 // the offset of the latest read
}

func (t *tail) ReadAt(p []byte, offset int64) (int, error) {
	t.lastAsked = offset
	if t.isParsed || offset < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	if offset < t.start && t.failure == nil {
		t.failure = t.extendTo(offset)
	}
	if t.failure != nil {
		return 0, t.failure
	}
	return bytes.NewReader(t.data).ReadAt(p, offset-t.start)
}

func (t *tail) extendTo(start int64) error {
	missing := t.start - start
	if missing+int64(len(t.data)) > maxDirectorySize {
		return fault.PastLimit("128 MiB for a zip's directory")
	}
	in := t.open(Range{Start: start, End: t.start})
	defer in.Close()
	data := make([]byte, missing, missing+int64(len(t.data)))
	if _, err := io.ReadFull(in, data); err != nil {
		return explainCut(t.name, err)
	}
	t.start, t.data = start, append(data, t.data...)
	// Count the records before they are parsed, which takes several times their size in memory.
	if bytes.Count(t.data, []byte("PK\x01\x02")) > tarstream.MaxEntries {
		return fault.PastLimit("2 million entries")
	}
	return nil
}

// headerOffset returns where a member's own header starts. archive/zip knows that, but shows it
// only by reading there.
func (t *tail) headerOffset(f *zip.File) int64 {
	t.isParsed = true
	_, _ = f.DataOffset() // fails, since the tail refuses the read
	return t.lastAsked
}

// explainCut words the end of an input that the directory promises more of. Other errors stay.
func explainCut(zipName string, err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return fault.Damaged("%s was cut short while it was read", zipName)
	}
	return err
}
