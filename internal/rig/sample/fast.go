package sample

import (
	"bytes"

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
