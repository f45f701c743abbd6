package tarstream

import (
	"archive/tar"
	"bytes"
	"path"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/piece"
)

func fileHeader(name string, format tar.Format) []byte {
	return withHeader(&tar.Header{Name: name, Size: 1000, Mode: 0o4755, ModTime: time.Unix(1e9, 0), Uid: 7, Format: format})
}

// libraryEntry returns what archive/tar makes of a header, or nil.
func libraryEntry(data []byte) *Entry {
	in := bytes.NewReader(data)
	h, _ := tar.NewReader(in).Next() // h is nil after any error that counts
	if h == nil {
		return nil
	}
	e, _ := newEntry(h, data[:len(data)-in.Len()], 0)
	return e
}

func TestPlainHeadersAreParsedByHand(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("long/", 30)
	for _, header := range [][]byte{fileHeader("a", tar.FormatUSTAR), fileHeader("a", tar.FormatGNU), fileHeader(long+"a", tar.FormatGNU)} {
		if got := plainEntry(header, 0); got == nil || !reflect.DeepEqual(got, libraryEntry(header)) {
			t.Errorf("got %+v, want %+v", got, libraryEntry(header))
		}
		if plainEntry(header[:len(header)-1], 0) != nil {
			t.Error("a part of a header is taken for all of it")
		}
	}
	changed := func(at int, value byte) []byte {
		header := fileHeader("a", tar.FormatGNU)
		header[at] = value
		seal(header)
		return header
	}
	badSum := fileHeader("a", tar.FormatGNU)
	badSum[0]++
	for why, header := range map[string][]byte{
		"a prefix": fileHeader(long+"a", tar.FormatUSTAR), "a PAX record": fileHeader("ü", tar.FormatPAX), "a wrong checksum": badSum,
		"no name": changed(0, 0), "an old directory": changed(1, '/'), "a link": changed(typeAt, tar.TypeSymlink), "no magic": changed(magicField.start, 0),
		"a binary size": changed(sizeField.start, 0x80), "a bad owner": changed(110, '8'), "a bad device": changed(330, 'x'),
	} {
		if plainEntry(header, 0) != nil {
			t.Errorf("a header with %s is taken for plain", why)
		}
	}
}

// This test is not parallel, since it counts the allocations of the whole process.
func TestTheScannerTakesThePlainPath(t *testing.T) {
	header := fileHeader("a", tar.FormatGNU)
	allocations := testing.AllocsPerRun(10, func() {
		s := Scanner{stream: stream{current: &piece.Piece{}, rest: header}}
		if e, err := s.readHeader(0); err != nil || e.Size != 1000 {
			t.Fatal(e, err)
		}
	})
	if allocations > 5 {
		t.Errorf("a plain header takes %v allocations", allocations)
	}
}

func FuzzPlainHeader(f *testing.F) {
	f.Add(fileHeader("a", tar.FormatUSTAR))
	f.Add(fileHeader(strings.Repeat("long/", 30)+"a", tar.FormatGNU))
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.Clone(data)
		for _, at := range []int{0, 2 * blockSize} { // or hardly any change would pass the checksum
			if len(data) >= at+blockSize {
				seal(data[at:])
			}
		}
		if got := plainEntry(data, 0); got != nil && !reflect.DeepEqual(got, libraryEntry(data)) {
			t.Errorf("got %+v, want %+v", got, libraryEntry(data))
		}
	})
}

func FuzzClean(f *testing.F) {
	for _, name := range []string{"./a/b", "a//b", "a/./b", "a/", "/a", "./", "././a", "a/..", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		want := strings.TrimPrefix(path.Clean(name), "/")
		if got := Clean(name); got != want && (got != "" || want != ".") {
			t.Errorf("%q gives %q, not %q", name, got, want)
		}
	})
}

func BenchmarkHeader(b *testing.B) {
	header := fileHeader("./include/rocprim/device/detail/device_merge.hpp", tar.FormatGNU)
	for name, parse := range map[string]func(){"ours": func() { plainEntry(header, 0) }, "archive/tar": func() { libraryEntry(header) }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				parse()
			}
		})
	}
}
