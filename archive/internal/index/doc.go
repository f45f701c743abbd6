// Package index lets a run read only those parts of a gzip tarball that it lacks.
//
// As in zlib's zran, an [Index] has restart points: deflate blocks, each stored
// with the window before it. It also lists every entry, so that a run knows
// which ranges it needs before it fetches anything. Start with [Index.Ranges]
// and [Index.Read]. Fetched data is verified by the digest of each entry's
// content (digest.go), or byte for byte by the tarball's SHA-256 (cells.go).
//
// An index can be written out while it is being built (build.go). If the run
// stops, the index is partial, and a later run resumes from its last point.
//
// # Format 2
//
// Fixed numbers are little-endian. After the 16 bytes "rocm-prune index" and a 4-byte version come sections. Each is
// a 4-byte length, a table as a zstd frame, and the SHA-256 of all before. A section adds to those before it, so the
// index of a stopped download is valid up to its last whole one.
//
// A table is unsigned varints and bytes. Text has its length before it. Its parts are:
//
//   - Head: flags (1 partial, 2 has a SHA-256, 4 one gzip member, 8 has digests); the tarball's size; the place and
//     text of a few bytes to recognise it by; the tarball's version.
//   - If partial: gzip's CRC and length up to the last point. If not: the length of the tar's end marker and, with
//     flag 2, the tarball's SHA-256.
//   - The counts of entries, restart points and states.
//   - Each entry: kind (0 file, 1 directory, 2 symlink, 3 hard link, 4 special, 5 metadata); unpacked size; length in
//     the tar; how many more bytes of the tarball it needs than the entry before; lengths of name and link; the two.
//     With flag 8: mode; nanoseconds; signed seconds; the XXH3-128 of its content.
//   - Each point: bits of the tarball and bytes of the tar since the point before; length of the window; the window.
//   - Each state: the eight big-endian words of the SHA-256's state after a cell, which is 64 KiB of the tarball.
//
// The tarball's version is a strong ETag, a line break and the URL's SHA-256 in hex, or else just a weak ETag or
// date. A complete index of one gzip member needs none. Earlier releases stored no URL hash, so their indexes of
// several members cannot be verified, and are not used.
//
// Hashing a cell from the state before it must give the state after it, and the last cell the digest. So any run of
// cells can be checked alone, and writing the index hashes each byte once.
//
// A point is the deflate block in which an entry starts. There is one where the owner or store changes, and at the
// next entry after 512 KiB. Of its 32 KiB window, only the bytes that later blocks refer to are kept: as pairs of a
// count of zeros and a count of bytes, each pair followed by its bytes.
//
// # Format 1
//
// It has the size and the end marker's length (8 bytes each), the SHA-256 and the states, then one zstd frame of two
// counts, entries and points, and the SHA-256 of all before. Its entries count in cells, and have no digests, so no
// file can be reused by it. --index still accepts it. An install ignores its own index of format 1, and never stores
// one.
package index
