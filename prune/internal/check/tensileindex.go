package check

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tinylib/msgp/msgp"
)

// The limits on a Tensile index. Each is far above what real indexes need.
const (
	maxIndexSize = 256 << 20
	maxDepth     = 100
	maxStems     = 100_000
	maxStemSize  = 255
)

// readStems returns the stems, or file names without extension, that a Tensile index lists.
func readStems(path string, isMapping bool) (stems []string, err error) {
	err = withIndex(path, func(in io.Reader) error {
		stems, err = parseStems(in, isMapping)
		return err
	})
	return stems, err
}

// searchIndex reports which of some short texts an index has, without parsing it.
func searchIndex(path string, texts []string) (has []bool, err error) {
	const blockSize, overlap = 256 << 10, 64
	has = make([]bool, len(texts))
	return has, withIndex(path, func(in io.Reader) error {
		blocks := bufio.NewReaderSize(io.LimitReader(in, maxIndexSize), blockSize)
		for {
			block, err := blocks.Peek(blockSize)
			for i, text := range texts {
				has[i] = has[i] || bytes.Contains(block, []byte(text))
			}
			if err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
			_, _ = blocks.Discard(blockSize - overlap) // cannot fail after a successful Peek
		}
	})
}

// withIndex calls read with the content of an index, which may be compressed.
func withIndex(path string, read func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if !strings.HasSuffix(path, ".zlib") {
		return read(f)
	}
	plain, err := zlib.NewReader(f)
	if err != nil {
		return err
	}
	return read(plain)
}

// parseStems reads one msgpack map. In a lazy index the stems are the values of
// the maps whose type is Placeholder, wherever those are. In a mapping they are
// the values of the map itself.
func parseStems(in io.Reader, isMapping bool) ([]string, error) {
	limited := &io.LimitedReader{R: in, N: maxIndexSize + 1}
	w := &walker{in: msgp.NewReader(limited)}
	err := w.readAll(isMapping)
	switch {
	case err == nil:
		return w.stems, nil
	case limited.N == 0:
		err = errors.New("it is past the limit of 256 MiB for an index")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it is cut short")
	}
	return nil, err
}

// A walker reads msgpack as a stream, and so trusts no length that it claims.
type walker struct {
	in    *msgp.Reader
	stems []string
}

func (w *walker) readAll(isMapping bool) error {
	if err := w.readMap(0, isMapping); err != nil {
		return err
	}
	if _, err := w.in.R.Peek(1); err != io.EOF { // reading to the end makes zlib verify its checksum
		return cmp.Or(err, errors.New("it goes on after its end"))
	}
	return nil
}

func (w *walker) readMap(depth int, allAreStems bool) error {
	n, err := w.in.ReadMapHeader()
	if err != nil {
		return err
	}
	var kind, stem string
	for range n {
		key, err := w.read(depth + 1)
		if err != nil {
			return err
		}
		value, err := w.read(depth + 1)
		if err == nil && allAreStems {
			err = w.add(value)
		}
		switch {
		case err != nil:
			return err
		case key == "type":
			kind = value
		case key == "value":
			stem = value
		}
	}
	if kind == "Placeholder" && !allAreStems {
		return w.add(stem)
	}
	return nil
}

func (w *walker) add(stem string) error {
	switch {
	case stem == "":
		return errors.New("it has an entry without a file name")
	case len(w.stems) == maxStems:
		return fmt.Errorf("it names more than the limit of %d files", maxStems)
	}
	w.stems = append(w.stems, stem)
	return nil
}

// read reads any value, and returns it if it is a short string.
func (w *walker) read(depth int) (string, error) {
	kind, err := w.in.NextType()
	switch {
	case err != nil:
		return "", err
	case depth > maxDepth:
		return "", fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	case kind == msgp.MapType:
		return "", w.readMap(depth, false)
	case kind == msgp.ArrayType:
		return "", w.readArray(depth)
	case kind == msgp.StrType:
		return w.readString()
	}
	return "", w.in.Skip()
}

func (w *walker) readArray(depth int) error {
	n, err := w.in.ReadArrayHeader()
	for ; n > 0 && err == nil; n-- {
		_, err = w.read(depth + 1)
	}
	return err
}

func (w *walker) readString() (string, error) {
	n, err := w.in.ReadStringHeader()
	if err != nil {
		return "", err
	}
	if n > maxStemSize {
		_, err := w.in.R.Skip(int(n))
		return "", err
	}
	text, err := w.in.R.Next(int(n))
	return string(text), err
}
