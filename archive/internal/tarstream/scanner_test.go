package tarstream

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// pieces serves an archive in pieces that no block lines up with.
type pieces struct {
	data   []byte
	offset int64
}

func (p *pieces) Close() {}

func (p *pieces) Next() (*piece.Piece, error) {
	n := min(len(p.data), 700)
	if n == 0 {
		return nil, io.EOF
	}
	next := &piece.Piece{Data: p.data[:n], Offset: p.offset}
	p.data, p.offset = p.data[n:], next.End()
	return next, nil
}

func copyArchive(archive []byte, prefix string) (copied []byte, entries []Info, err error) {
	scanner := NewScanner(&pieces{data: archive})
	w := NewWriter(func(data []byte, _ int64) error {
		copied = append(copied, data...)
		return nil
	})
	for {
		e, body, err := scanner.Next()
		if err == io.EOF {
			err = w.End(scanner.Trailer())
			return copied, entries, err
		}
		if err == nil {
			entries, err = append(entries, e.Info), w.Put(withPrefix(e, prefix), body)
		}
		if err != nil {
			return copied, entries, err
		}
	}
}

func withPrefix(e *Entry, prefix string) *Entry {
	if e.Kind == Metadata {
		return e
	}
	return e.Renamed(prefix+e.Name, e.Link)
}

func withHeader(h *tar.Header) []byte {
	var archive bytes.Buffer
	if err := tar.NewWriter(&archive).WriteHeader(h); err != nil {
		panic(err)
	}
	return archive.Bytes()
}

func mixedArchive() []byte {
	long := strings.Repeat("d/", 80)
	return bytes.Join([][]byte{
		withHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "c"}}), make([]byte, blockSize-len("13 comment=c\n")),
		withHeader(&tar.Header{Name: long + "ü", Typeflag: tar.TypeLink, Linkname: long + "ö", Format: tar.FormatPAX}),
		withHeader(&tar.Header{Name: long + "ustar", Format: tar.FormatUSTAR}),
		sample.Tar(sample.File(long+"gnu", "content"), sample.Entry{Name: "./l", Symlink: long}),
	}, nil)
}

func TestEveryCutFails(t *testing.T) {
	t.Parallel()
	archive := mixedArchive()
	for n := range oracle.Sweep(archive) {
		if _, _, err := copyArchive(archive[:n], ""); err == nil || n > blockSize && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("cut at %d of %d: %v", n, len(archive), err)
		}
	}
}

func TestLimitsAreNamed(t *testing.T) {
	t.Parallel()
	record := append(recordBlock(tar.TypeXHeader, 2<<20), make([]byte, 2<<20)...)
	for limit, archive := range map[string][]byte{
		"4 KiB for a path":    sample.Tar(sample.File(strings.Repeat("n", MaxPath+1), "")),
		"64 GiB for an entry": withHeader(&tar.Header{Name: "big", Size: MaxEntrySize + 1}),
		"1 MiB for a tar":     record,
		"metadata record":     bytes.Repeat(appendRecord(nil, tar.TypeGNULongName, []byte("n")), 10_000),
	} {
		if _, _, err := copyArchive(archive, ""); err == nil || !strings.Contains(err.Error(), limit) {
			t.Errorf("%s: got %v", limit, err)
		}
	}
	for limit, used := range map[string]budget{
		"2 million entries": {entries: MaxEntries}, "1 TiB": {unpacked: MaxTotalSize}, "256 MiB": {names: MaxNames},
	} {
		if err := used.spend(&Info{Name: "n", Size: 1}); err == nil || !strings.Contains(err.Error(), limit) {
			t.Errorf("%s: got %v", limit, err)
		}
	}
}

func TestSizesOver8GiB(t *testing.T) {
	t.Parallel()
	const size = 9<<30 + 1
	for _, format := range []tar.Format{tar.FormatGNU, tar.FormatPAX} {
		header := withHeader(&tar.Header{Name: "big", Size: size, Format: format})
		e, _, err := NewScanner(&pieces{data: header}).Next()
		if err != nil || e.Size != size || e.End != int64(len(header))+size+511 {
			t.Fatalf("%v: got %+v, %v", format, e, err)
		}
		if h, err := tar.NewReader(bytes.NewReader(e.Renamed("moved", "").header)).Next(); err != nil || h.Size != size || h.Name != "moved" {
			t.Errorf("%v: renamed to %+v, %v", format, h, err)
		}
	}
}

// FuzzScanner checks that whatever is accepted is copied exactly, and that a
// prefix changes nothing but names.
func FuzzScanner(f *testing.F) {
	f.Add(mixedArchive())
	f.Add(sample.Tar(sample.File("a", "b"), sample.Entry{Name: "c", HardLink: "a"}))
	prefix := strings.Repeat("p", 60) + "/"
	f.Fuzz(func(t *testing.T, archive []byte) {
		copied, entries, err := copyArchive(archive, "")
		if err != nil {
			return
		} else if !bytes.Equal(copied, archive) {
			t.Fatal("the copy differs")
		}
		moved, _, err := copyArchive(archive, prefix)
		if err != nil {
			t.Fatal(err)
		}
		_, after, err := copyArchive(moved, "")
		if err != nil && strings.Contains(err.Error(), "limit") {
			return
		} else if err != nil || len(after) != len(entries) {
			t.Fatalf("moved, %d entries became %d: %v", len(entries), len(after), err)
		}
		for i, e := range entries {
			if want := prefix + e.Name; e.Kind != Metadata && (after[i].Name != want || after[i].Size != e.Size) {
				t.Fatalf("%+v became %+v", e, after[i])
			}
		}
	})
}
