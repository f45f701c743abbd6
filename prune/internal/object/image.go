package object

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// A segment maps addresses to a part of the file.
type segment struct {
	address uint64
	extent
}

func (s segment) holds(address uint64) bool {
	return address >= s.address && address-s.address < s.size
}

// An image reads a file by the addresses that it has when loaded.
type image struct {
	file     *io.SectionReader
	segments []segment
}

// wholeFile returns the image in which an address is an offset in the file.
func wholeFile(file *io.SectionReader) *image {
	return &image{file, []segment{{0, extent{0, uint64(file.Size())}}}}
}

func (m *image) add(s segment) error {
	m.segments = append(m.segments, s)
	_, err := s.in(m.file)
	return err
}

// locate returns the part of the file from an address to the end of its segment.
func (m *image) locate(address uint64) extent {
	for _, s := range m.segments {
		if s.holds(address) {
			skip := address - s.address
			return extent{s.offset + skip, s.size - skip}
		}
	}
	return extent{}
}

func (m *image) at(address uint64) io.Reader {
	e := m.locate(address)
	return io.NewSectionReader(m.file, int64(e.offset), int64(e.size))
}

// read fills a value of fixed size. All machines that ROCm runs on are little-endian.
func (m *image) read(address uint64, value any) error {
	return binary.Read(m.at(address), binary.LittleEndian, value)
}

var errBadName = errors.New("a name in it lies outside the file, or has no end")

func (m *image) text(address uint64, limit int64) (string, error) {
	const usualSize = 256
	text, err := bufio.NewReaderSize(io.LimitReader(m.at(address), limit), usualSize).ReadString(0)
	if err != nil {
		return "", errBadName
	}
	return text[:len(text)-1], nil
}
