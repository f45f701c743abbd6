package object

import (
	"errors"
	"io"

	"github.com/tinylib/msgp/msgp"
)

// maxPackReference is far above the hundred bytes of a real one.
const maxPackReference = 64 << 10

var errPackReference = errors.New("the reference to its pack cannot be read")

// A PackPath is where a split library looks for its GPU code, from the directory of
// its real file. @GFXARCH@ in it stands for the target.
type PackPath struct {
	Path   string
	Offset int64 // of that text in the file
}

// ReadPackPaths returns where the object looks for its pack; nothing if it has none.
func (o *Object) ReadPackPaths() ([]PackPath, error) {
	where := o.section(".rocm_kpack_ref", ".kpackrf")
	if where.size == 0 {
		return nil, nil
	}
	return readWith(o.node, func(file *io.SectionReader) ([]PackPath, error) {
		section, err := where.in(file)
		if err != nil {
			return nil, err
		}
		reference, err := io.ReadAll(io.LimitReader(section, maxPackReference))
		if err != nil {
			return nil, err
		}
		return parsePackPaths(reference, int64(where.offset))
	})
}

// parsePackPaths reads a msgpack map, which lies at an offset in its file.
func parsePackPaths(reference []byte, offset int64) ([]PackPath, error) {
	count, rest, err := msgp.ReadMapHeaderBytes(reference)
	if err != nil {
		return nil, errPackReference
	}
	for range count {
		key, value, err := msgp.ReadStringBytes(rest)
		if err != nil {
			break
		}
		if key == "kpack_search_paths" {
			return parsePathList(value, offset+int64(len(reference)))
		}
		rest, err = msgp.Skip(value)
		if err != nil {
			break
		}
	}
	return nil, errPackReference
}

// parsePathList reads an array of strings from bytes that end at an offset in their file.
func parsePathList(rest []byte, end int64) (paths []PackPath, err error) {
	count, rest, err := msgp.ReadArrayHeaderBytes(rest)
	if err != nil {
		return nil, errPackReference
	}
	for range count {
		var path string
		path, rest, err = msgp.ReadStringBytes(rest)
		if err != nil {
			return nil, errPackReference
		}
		paths = append(paths, PackPath{path, end - int64(len(rest)+len(path))})
	}
	return paths, nil
}
