// Package osfile does with files what package os leaves to its caller.
//
// It keeps a result out of sight until it is whole. A run builds its result in a
// [Workspace] on the destination's file system, and then renames it. The workspace
// has a fixed name and a lock that dies with its process. So two runs cannot share
// a destination, and each run can clear what a killed one left.
//
// It also makes pipes larger, and lets a context interrupt a wait for one.
package osfile
