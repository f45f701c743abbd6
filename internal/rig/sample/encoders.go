package sample

import (
	"bytes"
	"compress/gzip"
	"io"
	"slices"

	fastgzip "github.com/klauspost/compress/gzip"
	"pgregory.net/rapid"
)

// Content draws up to about most bytes of mixed kinds, among them a gzip file,
// whose blocks look like real ones when they are stored.
func Content(t *rapid.T, most int) (data []byte) {
	for range rapid.IntRange(0, 5).Draw(t, "stretches") {
		seed, size := rapid.Uint64().Draw(t, "seed"), most/5>>rapid.IntRange(0, 12).Draw(t, "smallness")
		size += int(seed % 7)
		switch rapid.IntRange(0, 4).Draw(t, "kind") {
		case 0:
			data = append(data, Words(seed, size)...)
		case 1:
			data = append(data, Noise(seed, size)...)
		case 2:
			period := 1 + int(seed%40)
			data = append(data, bytes.Repeat(Noise(seed, period), size/period)...)
		case 3:
			data = append(data, Gzip(Words(seed, 2*size))...)
		default: // a far match
			data = append(data, data[max(0, len(data)-32<<10):][:min(len(data), 32<<10, size)]...)
		}
	}
	return data
}

// AnyGzip gzips in a random way: with one of two encoders at any level, with flushes, which
// make small fixed blocks and empty stored ones, and with several members.
func AnyGzip(t *rapid.T, data []byte) []byte {
	var packed bytes.Buffer
	members := rapid.SampledFrom([]int{1, 1, 1, 2, 5}).Draw(t, "members")
	for i := range members {
		var w interface {
			io.WriteCloser
			Flush() error
		}
		var err error
		if level := rapid.SampledFrom([]int{6, 1, 0, 9, gzip.HuffmanOnly}).Draw(t, "level"); rapid.Bool().Draw(t, "standard") {
			w, err = gzip.NewWriterLevel(&packed, level)
		} else {
			w, err = fastgzip.NewWriterLevel(&packed, level)
		}
		must(0, err)
		step := max(len(data)/300, rapid.SampledFrom([]int{1 << 30, 1 << 30, 50_000, 3000, 20}).Draw(t, "flush"))
		for part := range slices.Chunk(data[i*len(data)/members:(i+1)*len(data)/members], step) {
			if must(w.Write(part)); len(part) == step {
				must(0, w.Flush())
			}
		}
		must(0, w.Close())
	}
	return packed.Bytes()
}
