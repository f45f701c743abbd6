package check

import (
	"bufio"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tinylib/msgp/msgp"
)

// The limits on an index, each far above a real one.
const (
	maxIndexSize = 256 << 20
	maxDepth     = 100
	maxStems     = 100_000
	maxStemSize  = 255
)

// readStems returns the file stems that an index names.
func readStems(path string, isMapping bool) ([]string, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var in io.Reader = bufio.NewReader(f)
	if strings.HasSuffix(path, ".zlib") {
		if in, err = zlib.NewReader(in); err != nil {
			return nil, err
		}
	}
	return parseStems(in, isMapping)
}

// parseStems reads one msgpack map. In a lazy index the stems are the values of
// the maps whose type is Placeholder, wherever those are. In a mapping they are
// the values of the map itself.
func parseStems(in io.Reader, isMapping bool) ([]string, error) {
	limited := &io.LimitedReader{R: in, N: maxIndexSize + 1}
	w := &walker{in: msgp.NewReader(limited)}
	err := w.readMap(0, isMapping)
	if err == nil {
		if _, err = w.in.R.Peek(1); err == nil {
			err = errors.New("it goes on after its end")
		} else if err == io.EOF { // zlib has checked its sum by now
			return w.stems, nil
		}
	}
	switch {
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

func (w *walker) readMap(depth int, allAreStems bool) error {
	n, err := w.in.ReadMapHeader()
	var kind, stem string
	for ; n > 0 && err == nil; n-- {
		var key, value string
		if key, err = w.read(depth + 1); err == nil {
			value, err = w.read(depth + 1)
		}
		switch {
		case allAreStems && err == nil:
			err = w.add(value)
		case key == "type":
			kind = value
		case key == "value":
			stem = value
		}
	}
	if kind == "Placeholder" && err == nil {
		return w.add(stem)
	}
	return err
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
	var n uint32
	switch {
	case err != nil:
	case depth > maxDepth:
		err = fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	case kind == msgp.MapType:
		err = w.readMap(depth, false)
	case kind == msgp.ArrayType:
		for n, err = w.in.ReadArrayHeader(); n > 0 && err == nil; n-- {
			_, err = w.read(depth + 1)
		}
	case kind == msgp.StrType:
		if n, err = w.in.ReadStringHeader(); err == nil && n <= maxStemSize {
			text, err := w.in.R.Next(int(n))
			return string(text), err
		} else if err == nil {
			_, err = w.in.R.Skip(int(n))
		}
	default:
		err = w.in.Skip()
	}
	return "", err
}
