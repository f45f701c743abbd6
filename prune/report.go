package prune

const reportVersion = 1

// A Report tells what a run did. Its JSON form is what --report writes.
type Report struct {
	FormatVersion int `json:"format_version"`

	Source      string `json:"source"`            // a URL is shown without credentials and query
	Version     string `json:"version,omitempty"` // the ROCm version, if the tarball's name has it
	InputSHA256 string `json:"input_sha256,omitempty"`
	InputBytes  int64  `json:"input_bytes"`  // read from the source
	ReusedBytes int64  `json:"reused_bytes"` // in files that were already on disk, and so not fetched
	Indexed     bool   `json:"indexed"`      // an index was used, so only part of the source was read
	UpToDate    bool   `json:"up_to_date"`   // no file in Directory had to change; sizes and digest then come from its receipt

	// ChecksumVerified is true if all checksums of the input, or those of its
	// index, have passed. It is false if Seek has skipped part of the input, or
	// if nothing was read.
	ChecksumVerified bool `json:"checksum_verified"`

	Targets      []string `json:"targets"`       // the selected targets
	InputTargets []string `json:"input_targets"` // the targets for which the input has kernels
	Kpack        Kpack    `json:"kpack"`
	Profile      string   `json:"profile"`
	Only         []string `json:"only,omitempty"`

	Kept       Tally           `json:"kept"`
	Dropped    Tally           `json:"dropped"`
	Parts      []Part          `json:"parts"`
	Components []ComponentPart `json:"components"`

	Changes []string `json:"changes,omitempty"` // from Install and Upgrade: how the new install differs from the old, in words

	Cost *Cost `json:"cost,omitempty"` // nil unless a complete index was used

	// DownloadBytes is how much a run fetches, if that is known in advance. The
	// dry runs of Install and Upgrade always set it, unless the server gives no
	// size.
	DownloadBytes int64 `json:"download_bytes,omitempty"`

	OutputBytes   int64  `json:"output_bytes"`
	OutputEntries int    `json:"output_entries,omitempty"` // the entries in a directory's receipt
	OutputSHA256  string `json:"output_sha256,omitempty"`  // set only for an archive

	Warnings []string `json:"warnings"`
}

// A Tally counts entries and their unpacked bytes.
type Tally struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

func (t *Tally) add(size int64) { t.Entries, t.Bytes = t.Entries+1, t.Bytes+size }

// A Part counts the entries of one target in one store.
type Part struct {
	Target  string `json:"target"` // empty for files that all targets share
	Store   string `json:"store"`  // empty for files outside every store
	Kept    Tally  `json:"kept"`
	Dropped Tally  `json:"dropped"`
}

// A ComponentPart counts the entries of one component.
type ComponentPart struct {
	Component string `json:"component"` // empty for files of no component
	Kept      Tally  `json:"kept"`
	Dropped   Tally  `json:"dropped"`
}
