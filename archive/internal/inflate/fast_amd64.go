//go:build !purego

package inflate

import "golang.org/x/sys/cpu"

func hasAssembly() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI2 }

func decodeSymbols(c *cursor, t *codes) stop {
	if !hasAssembly() {
		return decodePortable(c, t)
	}
	// The assembly checks no bounds, so its margins are checked here.
	_, _ = c.in[max(c.inStop, c.bit>>3)+32], c.out[max(c.outStop, c.at)+outSlack-1]
	return decodeAVX2(c, t, &repeats)
}

func narrow(dst, symbols []byte, m *markerTable) {
	if n := len(symbols) / 2 &^ 31; n > 0 && hasAssembly() {
		narrowAVX2(dst[:n], symbols, m)
		dst, symbols = dst[n:], symbols[2*n:]
	}
	narrowPortable(dst, symbols, m)
}

// A repeat is the shuffle that fills a register with copies of a short pattern,
// for a match whose distance is the pattern's period.
type repeat struct {
	shuffle [32]byte // i mod the period
	step    int      // the largest multiple of the period in a register
	_       [24]byte // makes the size a power of two
}

// repeats is indexed by the period. It never changes.
var repeats = func() (all [17]repeat) {
	for period := 1; period < len(all); period++ {
		for i := range all[period].shuffle {
			all[period].shuffle[i] = byte(i % period)
		}
		all[period].step = 32 - 32%period
	}
	return all
}()

//go:noescape
func decodeAVX2(c *cursor, t *codes, r *[17]repeat) stop

//go:noescape
func narrowAVX2(dst, symbols []byte, m *markerTable)
