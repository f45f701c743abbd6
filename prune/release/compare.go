package release

import "github.com/rocm-prune/rocm-prune/prune/internal/listing"

// IsOlder reports whether two strings are versions, and the first came before the second.
func IsOlder(a, b string) bool { return listing.IsOlder(a, b) }

// Pins reports whether a spec names that version and no other, as "7.14.1" does and
// "stable@7.14" does not.
func Pins(spec, version string) bool {
	parsed, _ := listing.ParseSpec(spec) // nil for what is no spec
	return parsed != nil && parsed.Pins(version)
}
