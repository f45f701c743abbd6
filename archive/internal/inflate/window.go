package inflate

import "encoding/binary"

// WindowSize is how far back a deflate match can reach.
const WindowSize = 32 << 10

// A wide symbol is two bytes, low byte first. Below 256 it is that byte. From
// firstMarker on it is a marker: firstMarker+i stands for byte i of the window
// that the job started with and does not know yet.
const firstMarker = 1<<16 - WindowSize

// markerBits is set in a word of four wide symbols where one is a marker.
const markerBits = 0x8000_8000_8000_8000

// markers is the window that a guessing job starts with: one marker for each
// position. It never changes.
var markers = func() (w [2 * WindowSize]byte) {
	for i := range WindowSize {
		binary.LittleEndian.PutUint16(w[2*i:], uint16(firstMarker+i))
	}
	return w
}()

// A markerTable gives the byte for each wide symbol.
type markerTable [1 << 16]byte

// learn makes the markers stand for window, and each other symbol for itself.
func (m *markerTable) learn(window []byte) {
	for i := range 256 {
		m[i] = byte(i)
	}
	copy(m[len(m)-len(window):], window)
}

// narrowPortable turns wide symbols into bytes. dst may start where symbols does.
func narrowPortable(dst, symbols []byte, m *markerTable) {
	for ; len(symbols) >= 8 && len(dst) >= 4; dst, symbols = dst[4:], symbols[8:] {
		four := binary.LittleEndian.Uint64(symbols)
		dst[0], dst[1], dst[2], dst[3] = m[uint16(four)], m[uint16(four>>16)], m[uint16(four>>32)], m[four>>48]
	}
	for i := range len(symbols) / 2 {
		dst[i] = m[binary.LittleEndian.Uint16(symbols[2*i:])]
	}
}

// A window is the output that matches may still copy.
type window struct {
	store [2 * WindowSize]byte
	data  []byte // in store; short at the start of a gzip member
	wide  uint   // 1 while data is wide symbols
}

// set copies the last WindowSize symbols of output into the window.
func (w *window) set(output []byte, wide uint) {
	w.data = w.store[:copy(w.store[:], output[max(0, len(output)-WindowSize<<wide):])]
	w.wide = wide
}

// hasMarkers reports whether the output to come can still depend on the
// unknown window.
func (w *window) hasMarkers() bool {
	if w.wide == 0 {
		return false
	}
	rest := w.data
	for ; len(rest) >= 8; rest = rest[8:] {
		if binary.LittleEndian.Uint64(rest)&markerBits != 0 {
			return true
		}
	}
	return len(rest) > 0 // assume that a remainder shorter than a word has a marker
}

// resolve turns a wide window into bytes.
func (w *window) resolve(m *markerTable) {
	if w.wide == 1 {
		narrow(w.data, w.data, m)
		w.data, w.wide = w.data[:len(w.data)/2], 0
	}
}
