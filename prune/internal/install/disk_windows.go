package install

// checkMoveInto cannot tell beforehand on Windows, where an open file is the
// usual obstacle.
func checkMoveInto(_, _ string, _ bool) error { return nil }
