//go:build unix && !linux

package stage

func mountOf(path string) (uint64, error) { return deviceOf(path) }
