package object

import (
	"errors"
	"io"

	"github.com/tinylib/msgp/msgp"
)

// maxPackReference limits the section that holds a library's pack paths. A real section has about
// a hundred bytes.
const maxPackReference = 64 << 10

var errPackReference = errors.New("the reference to its pack cannot be read")

// A PackPath is where a split library looks for its GPU code, relative to the library's directory
// after symlinks are resolved. @GFXARCH@ in the path stands for the target.
type PackPath struct {
	Path   string
	Offset int64 // where Path is stored in the file
}

// ReadPackPaths returns the paths at which the object looks for its pack, or nil if the object
// uses no pack.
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

// parsePathList reads a msgpack array of strings from rest. end is the file offset at which rest
// ends.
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
