// Package seek reads a gzip tarball without most of its large unwanted files, and
// without an index.
//
//	file:  │ header │ sample │ . . . . . gap . . . . . │ tail │ header │
//	                         └───────── a hop ────────▶ landing
//
// Compressed GPU code hardly shrinks in gzip, so a sample of a file tells about where
// it ends. A hop lands a little before that, and searches for the next header (hop.go).
// It then counts on as if the gap had held just the rest of that file.
//
// That is a guess. The proof is gzip's trailer, which has the tar's length modulo 2^32:
// a gap that held other entries, or a header from a tar inside the file, changes the
// count. Then the gaps are read until it is right (mend.go). Entries that were missed
// come last, if that means the same (order.go).
//
// A hop costs a request's wait, so it is made only where it spares more than the link could
// carry meanwhile. Where there is no such file, the reading asks further and further ahead,
// until it is a plain one (pace.go). A run decodes from one place on at that pace (run.go).
package seek
