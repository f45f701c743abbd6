// Package seek reads a gzip tarball without most of its large unwanted files, and
// without an index.
//
//	file:  │ header │ sample │ . . . . . gap . . . . . │ tail │ header │
//	                         └───────── a skip ───────▶ landing
//
// Compressed GPU code hardly shrinks in gzip, so a sample from the start of a
// file predicts roughly where the file ends. A skip lands a little before that
// place, and searches for the next tar header (skip.go). Offsets then continue
// as if the gap had held only the rest of that file. Start with [Open] and
// [Reader.NextEntry].
//
// That assumption is checked against gzip's trailer, which has the tar's length
// modulo 2^32. If a gap held other entries, or the header came from a tar
// inside the file, the counted length is wrong. Recovery then reads the gaps
// until the length matches (recovery.go). Missed entries are yielded last,
// provided that the changed order unpacks to the same tree (order.go).
//
// A skip costs a round trip, so it is made only where it saves more bytes than
// the network could carry in that time. While there is nothing to skip, the
// Reader requests further and further ahead, until it is as fast as a plain
// download (pace.go). A run decodes from one place on at that pace (run.go).
package seek
