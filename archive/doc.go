// Package archive filters large tarballs fast, and never lets a partial result
// look complete. It knows nothing of ROCm.
//
// Start with [NewReader], which reads a tar that is plain or compressed with gzip,
// zstd or xz, and inflates gzip on all cores. It also reads a zip, of which it
// fetches only the wanted members. Put the entries that you want into a
// [Sink]: an archive from [Create] or [NewWriter], or a directory from
// [NewDirectoryWriter].
//
// Entries are copied as their original tar blocks. From gzip to gzip, even most
// of the compressed bits are copied, which is called splicing.
//
// [Reader.All] ends without an error only once the input's checksums have passed.
// A Sink shows no result until its Commit, so call that last.
//
// # Errors
//
// Test for this package's errors with errors.Is and errors.As. Most errors also
// have a method Hint() string, which suggests what to do next.
package archive
