package tree

// A Tally counts entries and their unpacked bytes.
type Tally struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

// Add counts one more entry.
func (t *Tally) Add(size int64) {
	t.Entries++
	t.Bytes += size
}

// Plus returns the sum of two tallies.
func (t Tally) Plus(other Tally) Tally {
	return Tally{t.Entries + other.Entries, t.Bytes + other.Bytes}
}
