// Package osfile has the file operations that package os lacks.
//
// Its main job is to keep a result invisible until it is complete: start with
// [Create] and [Claim]. A run builds its result in a [Workspace] on the
// destination's file system, and then renames it. The workspace has a fixed
// name, and a lock that is released when its process dies. So two runs cannot
// write the same destination, and each run can clear what a killed run left.
//
// The package also enlarges pipes, waits for room in them, and lets a context
// interrupt a blocked read or open of a pipe.
package osfile
