package osfile

// MayWrite reports whether this user may add and delete the entries of a directory. Windows tells that only when it
// is tried.
func MayWrite(string) bool { return true }
