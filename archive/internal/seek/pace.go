package seek

import "time"

// Bytes requested beyond the start of a skip are wasted, but requesting too
// late leaves the network idle. So the pace is based on the lag: the bytes that
// the network could carry while one request waits for its reply.

const (
	minPartSize = 16 << 10
	minAhead    = 256 << 10

	// maxAhead is about as much as a plain download has in flight.
	maxAhead = 64 << 20

	// decodingDelay is the estimated time for a skip to drain the decoder and
	// restart it.
	decodingDelay = 2 * time.Millisecond

	// fullWidth is the least number of connections with which the round trips of
	// parts overlap well.
	fullWidth = 8
)

// A pace says how far to request ahead, given the network's current speed and
// latency.
type pace struct {
	lag         int64
	connections int64
}

func paceOf(file File) pace {
	rate, delay, connections := file.Link()
	lag := rate * (delay + decodingDelay).Seconds() * max(1, fullWidth/float64(connections))
	return pace{lag: int64(min(lag, maxAhead)), connections: int64(connections)}
}

// least returns how many bytes must be in flight to keep the network busy.
func (p pace) least() int64 { return min(max(minAhead, 2*p.lag), maxAhead) }

// ahead returns how many bytes to request beyond those that are certainly
// needed. It grows with the bytes read since the last chance to skip, up to the
// read-ahead of a plain download.
func (p pace) ahead(sinceChance int64) int64 { return min(p.least()+sinceChance/4, maxAhead) }

// partSize spreads the bytes in flight over all connections.
func (p pace) partSize(underWay int64) int64 {
	return max(minPartSize, min(underWay, maxAhead)/max(2, p.connections))
}

// minGain returns how many bytes a skip must save to be worth its round trip.
func (p pace) minGain() int64 { return max(minAhead, p.lag) }
