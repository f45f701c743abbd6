//go:build unix && !linux

package osfile

// RenameNew renames, and fails with fs.ErrExist rather than replace something.
func RenameNew(from, to string) error { return renameIfAbsent(from, to) }
