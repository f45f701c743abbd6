// Package codec finds, decodes and encodes the compression around a tar.
package codec

import (
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Format is a kind of archive, by the name that --format gives it.
type Format string

// The formats. Zip is not a compressed tar, and is only ever written.
const (
	Tar  Format = "tar"
	Gzip Format = "gz"
	Zstd Format = "zst"
	XZ   Format = "xz"
	Zip  Format = "zip"
)

// ParseFormat reads the name of a format, or an extension.
func ParseFormat(name string) (Format, error) {
	switch strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "."), "tar.") {
	case "tar":
		return Tar, nil
	case "gz", "gzip", "tgz":
		return Gzip, nil
	case "zst", "zstd", "tzst":
		return Zstd, nil
	case "xz", "txz":
		return XZ, nil
	case "zip":
		return Zip, nil
	}
	return "", fault.Usage("unknown format %q", name).WithHint("--format takes tar, gz, zst, xz or zip")
}

// FormatOf returns the format that a file's extension asks for.
func FormatOf(path string) (Format, error) {
	extension := filepath.Ext(path)
	if extension == "" {
		return Tar, nil
	}
	format, err := ParseFormat(extension)
	if err != nil {
		return "", fault.Usage("cannot tell a format from the name %s", path).
			WithHint("end it in .tar, .tar.gz, .tar.zst, .tar.xz or .zip, or give --format")
	}
	return format, nil
}

// CheckLevel refuses a compression level that f lacks. Zero is the default.
func (f Format) CheckLevel(level int) error {
	highest := 9
	if f == Zstd {
		highest = 22
	}
	switch {
	case level != 0 && f == Tar:
		return fault.Usage("--level does not go with a plain tar").WithHint("choose a compression with --format or the name after -o")
	case level < 0 || level > highest:
		return fault.Usage("--level %d is out of range", level).WithHint("%s has the levels 1 to %d", f, highest)
	}
	return nil
}
