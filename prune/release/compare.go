package release

// IsOlder reports whether two strings are versions, and the first came before the second.
func IsOlder(a, b string) bool {
	first, isFirst := parseVersion(a)
	second, isSecond := parseVersion(b)
	return isFirst && isSecond && first.Compare(second) < 0
}

// Pins reports whether a spec names that version and no other, as "7.14.1" does and
// "stable@7.14" does not.
func Pins(spec, version string) bool {
	parsed, err := parseSpec(spec)
	v, isVersion := parseVersion(version)
	return err == nil && parsed != nil && parsed.exact != nil && isVersion && parsed.matches(v)
}
