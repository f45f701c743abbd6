package seek

import "time"

// What is requested beyond the start of a hop is wasted, and what is not requested in time
// leaves the link idle. So the pace goes by the link's lag: the bytes that it could carry
// while one request waits for its reply.

const (
	minPartSize = 16 << 10
	minAhead    = 256 << 10

	// maxAhead is about as much as a plain download has under way.
	maxAhead = 64 << 20

	// decodingDelay stands for the time in which a hop drains the decoder and starts it again.
	decodingDelay = 2 * time.Millisecond

	// fullWidth is the least number of connections with which the waits of parts overlap well.
	fullWidth = 8
)

// A pace is how far to ask ahead on a link as it is now.
type pace struct {
	lag         int64
	connections int64
}

func paceOf(file File) pace {
	rate, delay, connections := file.Link()
	lag := rate * (delay + decodingDelay).Seconds() * max(1, fullWidth/float64(connections))
	return pace{lag: int64(min(lag, maxAhead)), connections: int64(connections)}
}

// least returns how much must be under way to keep the link busy.
func (p pace) least() int64 { return min(max(minAhead, 2*p.lag), maxAhead) }

// ahead returns how much to ask for beyond what is sure to be needed. It grows with the bytes
// since the last chance of a hop, until the reading is a plain one.
func (p pace) ahead(sinceChance int64) int64 { return min(p.least()+sinceChance/4, maxAhead) }

// partSize spreads the bytes that are under way over all connections.
func (p pace) partSize(underWay int64) int64 {
	return max(minPartSize, min(underWay, maxAhead)/max(2, p.connections))
}

// minGain returns how many bytes a hop must spare to outweigh its wait.
func (p pace) minGain() int64 { return max(minAhead, p.lag) }
