// Package archive filters large tarballs fast, and never passes off a part as the
// whole. It knows nothing of ROCm.
//
// Start with [NewReader], which reads a tar that is plain or compressed with gzip,
// zstd or xz, and inflates gzip on all cores. Put the entries that you want into a
// [Sink]: an archive from [Create] or [NewWriter], or a directory from
// [CreateDirectory].
//
// Entries are copied as the blocks that they were read from. From gzip to gzip,
// even most of the compressed bits are copied, which is called splicing.
//
// [Reader.All] ends without an error only once the input's checksums have passed.
// A Sink shows no result until its Commit, so call that last.
//
// # Errors
//
// Test errors with errors.Is and errors.As against those that this package
// declares. Most also have a method Hint() string, which returns a remedy in words.
package archive
