//go:build !amd64 || purego

package inflate

func decodeSymbols(c *cursor, t *codes) stop { return decodePortable(c, t) }

func narrow(dst, symbols []byte, m *markerTable) { narrowPortable(dst, symbols, m) }
