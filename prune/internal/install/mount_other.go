//go:build unix && !linux

package install

func mountOf(path string) (uint64, error) { return deviceOf(path) }
