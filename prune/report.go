package prune

const reportVersion = 1

// A Report tells what a run did. Its JSON form is what --report writes.
type Report struct {
	FormatVersion int `json:"format_version"`

	Source      string `json:"source"`            // a URL has no credentials and no query
	Version     string `json:"version,omitempty"` // of ROCm, if the tarball's name tells it
	InputSHA256 string `json:"input_sha256,omitempty"`
	InputBytes  int64  `json:"input_bytes"`  // that were read
	ReusedBytes int64  `json:"reused_bytes"` // of files that were at hand, and so not fetched
	Indexed     bool   `json:"indexed"`      // an index spared reading all
	UpToDate    bool   `json:"up_to_date"`   // Directory was right already; then only its receipt tells sizes and digest

	// ChecksumVerified is false if Seek has left out some of the input, or nothing was
	// read. Otherwise all checksums that the input has have passed, or those of its index.
	ChecksumVerified bool `json:"checksum_verified"`

	Targets      []string `json:"targets"`       // those that were selected
	InputTargets []string `json:"input_targets"` // those for which the input has kernels
	Kpack        Kpack    `json:"kpack"`
	Profile      string   `json:"profile"`
	Only         []string `json:"only,omitempty"`

	Kept       Tally           `json:"kept"`
	Dropped    Tally           `json:"dropped"`
	Parts      []Part          `json:"parts"`
	Components []ComponentPart `json:"components"`

	Changes []string `json:"changes,omitempty"` // from Install and Upgrade: how the install differs from the one before, in words

	Cost *Cost `json:"cost,omitempty"` // nil unless an index has told it beforehand

	// DownloadBytes is how much a run fetches, if that is known beforehand. The dry runs of Install
	// and Upgrade always tell it, unless the server does not.
	DownloadBytes int64 `json:"download_bytes,omitempty"`

	OutputBytes   int64  `json:"output_bytes"`
	OutputEntries int    `json:"output_entries,omitempty"` // of a directory, as its receipt counts them
	OutputSHA256  string `json:"output_sha256,omitempty"`  // of an archive

	Warnings []string `json:"warnings"`
}

// A Tally counts entries and their unpacked bytes.
type Tally struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

func (t *Tally) add(size int64) { t.Entries, t.Bytes = t.Entries+1, t.Bytes+size }

// A Part is what one target has in one store.
type Part struct {
	Target  string `json:"target"` // empty for what all targets share
	Store   string `json:"store"`  // empty for what lies in none
	Kept    Tally  `json:"kept"`
	Dropped Tally  `json:"dropped"`
}

// A ComponentPart is what one component has.
type ComponentPart struct {
	Component string `json:"component"` // empty for what none claims
	Kept      Tally  `json:"kept"`
	Dropped   Tally  `json:"dropped"`
}
