package object

import (
	"io"
	"os"
	"syscall"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// Content returns the bytes of a file with its patches applied. disk reads the unpatched file. If
// the patches add a segment, the result is longer than the file on disk.
func Content(node *tree.Node, disk io.ReaderAt) *io.SectionReader {
	if node.Info != nil && node.Size > node.Info.Size() {
		disk = zeroExtended{disk, node.Info.Size()}
	}
	return node.Content(disk)
}

// readWith opens a file and calls read with its content.
func readWith[T any](node *tree.Node, read func(content *io.SectionReader) (T, error)) (T, error) {
	// Without O_NONBLOCK, package os would set and clear that flag itself, which costs extra
	// system calls for every file of a tree.
	f, err := os.OpenFile(node.Disk, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		var none T
		return none, err
	}
	defer f.Close()
	return read(Content(node, f))
}

// zeroExtended reads a file of a known size, and then zeros without end.
type zeroExtended struct {
	file io.ReaderAt
	size int64
}

func (z zeroExtended) ReadAt(p []byte, offset int64) (int, error) {
	inFile := int(max(0, min(int64(len(p)), z.size-offset)))
	if n, err := z.file.ReadAt(p[:inFile], offset); n < inFile {
		return n, err
	}
	clear(p[inFile:])
	return len(p), nil
}
