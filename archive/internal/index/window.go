package index

import (
	"bytes"
	"encoding/binary"

	"github.com/rocm-prune/rocm-prune/archive/internal/inflate"
)

// packWindow shortens a window that is mostly zeros. The result is pairs of
// numbers, the zeros to skip and the bytes that follow, each pair with its bytes.
func packWindow(window []byte) (packed []byte) {
	zeros := inflate.WindowSize - len(window)
	for {
		rest := skipZeros(window)
		if len(rest) == 0 {
			return packed
		}
		// End the run at four zeros. Storing fewer zeros is cheaper than starting a
		// new pair.
		run, _, _ := bytes.Cut(rest, []byte("\x00\x00\x00\x00"))
		packed = binary.AppendUvarint(packed, uint64(zeros+len(window)-len(rest)))
		packed = append(binary.AppendUvarint(packed, uint64(len(run))), run...)
		window, zeros = rest[len(run):], 0
	}
}

// skipZeros is bytes.TrimLeft a word at a time.
func skipZeros(data []byte) []byte {
	for len(data) >= 8 && binary.LittleEndian.Uint64(data) == 0 {
		data = data[8:]
	}
	return bytes.TrimLeft(data, "\x00")
}

// unpackWindow returns the window, or nil if packed is not valid.
func unpackWindow(packed []byte) []byte {
	window := make([]byte, inflate.WindowSize)
	for rest := window; len(packed) > 0; {
		zeros, n := binary.Uvarint(packed)
		if n <= 0 || zeros > uint64(len(rest)) {
			return nil
		}
		rest, packed = rest[zeros:], packed[n:]
		length, n := binary.Uvarint(packed)
		if n <= 0 || length > uint64(min(len(rest), len(packed)-n)) {
			return nil
		}
		packed = packed[n:]
		rest, packed = rest[copy(rest, packed[:length]):], packed[length:]
	}
	return window
}
