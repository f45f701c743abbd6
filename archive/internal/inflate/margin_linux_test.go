package inflate

import (
	"os"
	"runtime/debug"
	"testing"

	"golang.org/x/sys/unix"
)

// fenced returns a buffer that ends where the memory does.
func fenced(t *testing.T, size int) []byte {
	t.Helper()
	page := os.Getpagesize()
	room := (size + page - 1) / page * page
	memory, err := unix.Mmap(-1, 0, room+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if err := unix.Mprotect(memory[room:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return memory[room-size : room : room]
}

// longestRounds returns symbols in the fixed code: some literals and then a longest
// match, again and again. distance is a code without extra bits, or with zeros there.
func longestRounds(literals, distanceCode int) []byte {
	var bits []byte
	put := func(code, width int) {
		for i := width - 1; i >= 0; i-- {
			bits = append(bits, byte(code>>i&1))
		}
	}
	for range 12 {
		for range literals {
			put(0x30+'a', 8)
		}
		put(0xc5, 8) // a length of 258
		put(distanceCode, 5)
		put(0, max(0, distanceCode/2-1))
	}
	packed := make([]byte, len(bits)/8+1)
	for i, bit := range bits {
		packed[i/8] |= bit << (i % 8)
	}
	return packed
}

// The symbol loop checks no bounds, so it runs here against pages that fault, with
// exactly the margins that it states, and stops at every place in a round.
func TestTheSymbolLoopStaysWithinItsMargins(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	const inMargin, start, furthest = 33, 4096, 1200
	table := new(codes)
	table.useFixed()
	inRoom, outRoom := fenced(t, 4096), fenced(t, start+furthest+outSlack)
	for literals := range 7 {
		for _, distanceCode := range []int{0, 1, 2, 5, 7, 8, 9, 10, 12, 18} {
			symbols := longestRounds(literals, distanceCode)
			for i := range 2 * furthest {
				wide, room := uint(i%2), i/2+1
				inStop := len(symbols) - 1 - i%7*len(symbols)/8
				c := cursor{
					in: inRoom[len(inRoom)-inStop-inMargin:], inStop: inStop,
					out: outRoom[furthest-room:], at: start, outStop: start + room, wide: wide,
				}
				copy(c.in, symbols)
				if decodeSymbols(&c, table); c.at == start {
					t.Fatalf("nothing was decoded of %d literals and the distance code %d", literals, distanceCode)
				}
			}
		}
	}
}
