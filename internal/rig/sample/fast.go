package sample

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"github.com/klauspost/compress/gzip"
)

// FastGzip is for inputs of many megabytes, which [Gzip] takes seconds for.
func FastGzip(data []byte) []byte {
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	must(0, err)
	writeAll(w, data)
	return packed.Bytes()
}

// StoredGzip does not compress, so that a byte of the data can be found and changed. Its
// output depends on no library's version, and so keeps matching an index stored as test data.
func StoredGzip(data []byte) []byte {
	packed := []byte("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03")
	for block := range slices.Chunk(data, math.MaxUint16) {
		packed = binary.LittleEndian.AppendUint16(append(packed, 0), uint16(len(block)))
		packed = append(binary.LittleEndian.AppendUint16(packed, ^uint16(len(block))), block...)
	}
	const emptyLastBlock = "\x03\x00"
	packed = binary.LittleEndian.AppendUint32(append(packed, emptyLastBlock...), crc32.ChecksumIEEE(data))
	return binary.LittleEndian.AppendUint32(packed, uint32(len(data)))
}
