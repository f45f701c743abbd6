package archive

import (
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// A Format is a kind of archive. Letter case does not matter, and an extension
// such as "tgz" or ".tar.zst" is accepted too.
type Format string

// The formats. A zip can only be written.
const (
	FormatTar  Format = "tar"
	FormatGzip Format = "gz"
	FormatZstd Format = "zst"
	FormatXZ   Format = "xz"
	FormatZip  Format = "zip"
)

// FormatFor returns the format that [Create] would write to path with these
// options, or the error with which Create would refuse them. For [NewWriter],
// pass "".
func (opts WriteOptions) FormatFor(path string) (Format, error) {
	format, err := opts.formatFor(path)
	if err != nil {
		return "", err
	}
	highest := 9
	if format == FormatZstd {
		highest = 22
	}
	switch {
	case opts.Level != 0 && format == FormatTar:
		return "", fault.Usage("a compression level does not go with a plain tar").WithHint("choose a compressed format, such as .tar.gz")
	case opts.Level < 0 || opts.Level > highest:
		return "", fault.Usage("the compression level %d is out of range", opts.Level).WithHint("%s has the levels 1 to %d", format, highest)
	}
	return format, nil
}

func (opts WriteOptions) formatFor(path string) (Format, error) {
	if opts.Format != "" {
		if format, ok := parseFormat(string(opts.Format)); ok {
			return format, nil
		}
		return "", fault.Usage("unknown format %q", opts.Format).WithHint("the formats are tar, gz, zst, xz and zip")
	}
	extension := filepath.Ext(path)
	if format, ok := parseFormat(extension); ok {
		return format, nil
	}
	if extension == "" || osfile.IsStream(path) {
		return FormatTar, nil
	}
	return "", fault.Usage("cannot tell a format from the name %s", path).
		WithHint("end it in .tar, .tar.gz, .tar.zst, .tar.xz or .zip, or name the format")
}

// signature returns the bytes that every archive of the format starts with. A plain tar has none.
func (f Format) signature() string {
	if f == FormatZip {
		return "PK" // the next two bytes differ in an empty zip
	}
	return codec.Format(f).Signature()
}

func parseFormat(name string) (Format, bool) {
	switch strings.TrimPrefix(strings.TrimPrefix(text.Fold(name), "."), "tar.") {
	case "tar":
		return FormatTar, true
	case "gz", "gzip", "tgz":
		return FormatGzip, true
	case "zst", "zstd", "tzst":
		return FormatZstd, true
	case "xz", "txz":
		return FormatXZ, true
	case "zip":
		return FormatZip, true
	}
	return "", false
}
