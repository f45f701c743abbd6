package tree

import (
	"io"
	"slices"
)

// A Patch overwrites bytes of a file, or adds some past its end.
type Patch struct {
	Offset int64
	Bytes  []byte
}

// WithPatch returns a copy of n that has one more patch.
func (n *Node) WithPatch(p Patch) *Node {
	patched := *n
	patched.Patches = append(slices.Clone(n.Patches), p)
	return &patched
}

// Content returns the bytes of a regular file with its patches applied. disk reads the unpatched
// file.
func (n *Node) Content(disk io.ReaderAt) *io.SectionReader {
	return io.NewSectionReader(patchedReader{disk, n.Patches}, 0, n.Size)
}

type patchedReader struct {
	disk    io.ReaderAt
	patches []Patch
}

func (r patchedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.disk.ReadAt(p, offset)
	for _, patch := range r.patches {
		start, end := max(offset, patch.Offset), min(offset+int64(n), patch.Offset+int64(len(patch.Bytes)))
		if start < end {
			copy(p[start-offset:end-offset], patch.Bytes[start-patch.Offset:])
		}
	}
	return n, err
}
