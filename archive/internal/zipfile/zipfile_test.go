package zipfile

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func openerOf(zipped []byte) Opener {
	return func(r Range) io.ReadCloser { return io.NopCloser(bytes.NewReader(zipped[r.Start:r.End])) }
}

// FuzzZip requires that whatever passes as a member's content is what archive/zip reads too.
func FuzzZip(f *testing.F) {
	f.Add(sample.Zip(sample.File("a", "aaaaaaaaaaaaaaaaaaaaaaaaaaab"), sample.Entry{Name: "d/"},
		sample.Entry{Name: "l", Symlink: "a"}))
	f.Add(sample.Zip(sample.Entry{Name: "words", Data: bytes.Repeat(sample.Words(1, 300), 20)}))
	f.Fuzz(func(t *testing.T, zipped []byte) {
		d, err := ReadDirectory("a.zip", int64(len(zipped)), openerOf(zipped))
		if err != nil {
			return
		}
		for i := range d.Members {
			m := &d.Members[i]
			if m.CheckReadable() != nil {
				continue
			}
			r := NewReader(t.Context(), openerOf(zipped)(m.Extent), []Item{{Member: m}}, 1)
			got, err := r.ReadContent(m.Size)
			r.Close()
			if err == nil && len(got) > 0 && !hasContent(zipped, m.storedName, got) {
				t.Errorf("archive/zip does not read %q as %q", m.Name, got)
			}
		}
	})
}

func hasContent(zipped []byte, name string, content []byte) bool {
	r, _ := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	return slices.ContainsFunc(r.File, func(f *zip.File) bool {
		in, err := f.Open()
		if err != nil || f.Name != name {
			return false
		}
		got, _ := io.ReadAll(in) // it also checks the data descriptor, which we do not use
		return bytes.Equal(got, content)
	})
}

func TestAHugeDirectoryIsRefusedUnread(t *testing.T) {
	const size, directorySize = 1 << 30, maxDirectorySize + 1
	end := sample.Zip()
	binary.LittleEndian.PutUint32(end[12:], directorySize)
	binary.LittleEndian.PutUint32(end[16:], size-endRecordSize-directorySize)
	var fetched int64
	_, err := ReadDirectory("a.zip", size, func(r Range) io.ReadCloser {
		fetched += sizeOf(r)
		return io.NopCloser(bytes.NewReader(append(make([]byte, sizeOf(r)-endRecordSize), end...)))
	})
	if !errors.Is(err, fault.ErrLimit) || fetched > 1<<20 {
		t.Errorf("%v, after %d bytes", err, fetched)
	}
}

func TestRanges(t *testing.T) {
	for why, tt := range map[string]struct {
		count, size, gap int64
		want             int
	}{
		"neighbours":                       {10, 100, 0, 1},
		"gaps like a request's headers":    {10, 100, freeGap, 1},
		"gaps that add little":             {10, 1 << 20, 10_000, 1},
		"as many gaps as add little":       {10, 640_000, 20_000, 5},
		"gaps that add much":               {10, 1000, 1000, 10},
		"large gaps between huge members":  {10, 1 << 30, maxGap + 1, 10},
		"very many gaps":                   {5000, 1000, 1000, manyRanges},
		"very many gaps, but of some size": {5000, 1000, maxGap + 1, 5000},
	} {
		var members []*Member
		for i := range tt.count {
			members = append(members, &Member{Extent: Range{Start: 7 + i*(tt.size+tt.gap),
				End: 7 + i*(tt.size+tt.gap) + tt.size}})
		}
		ranges, positions := Ranges(members)
		if wantLast := (tt.count-1)*tt.size + (tt.count-int64(tt.want))*tt.gap; len(ranges) != tt.want ||
			positions[tt.count-1] != wantLast {
			t.Errorf("%s: %d ranges, and the last member at %d", why, len(ranges), positions[tt.count-1])
		}
	}
}
