package release

import "github.com/rocm-prune/rocm-prune/prune/internal/listing"

// IsOlder reports whether two strings are versions, and the first came before the second.
func IsOlder(a, b string) bool { return listing.IsOlder(a, b) }

// Pins reports whether spec matches the given version and no other, as "7.14.1"
// does and "stable@7.14" does not.
func Pins(spec, version string) bool {
	parsed, _ := listing.ParseSpec(spec) // nil if spec is not a release
	return parsed != nil && parsed.Pins(version)
}
