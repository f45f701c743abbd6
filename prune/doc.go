// Package prune copies a ROCm tarball, leaving out what the chosen GPUs do not
// need.
//
// Start with [Run]. It reads its input as a stream, stores none of it, and keeps
// entries byte for byte. A file is dropped only where a rule says so; whatever no
// rule knows stays.
//
// A result is all or nothing. A file or directory appears only after the input's
// checksums and all other checks have passed. A stream gets its end marker only
// then, and otherwise ends in a way that makes a tar program fail.
//
// Package release lists AMD's tarballs, and package bundle packs programs with the
// part of ROCm that they need. Packages archive and rules are the
// building blocks of Run.
package prune
