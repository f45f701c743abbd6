// Package inflate decodes an ordinary gzip stream on all cores.
//
// Deflate looks serial: a block may copy from the 32 KiB before it (the
// window), and nothing marks where blocks start. This package gets around that
// as pugz and rapidgzip do:
//
//   - The input is cut into chunks (chunk.go), and each chunk gets a job (job.go).
//   - A job guesses where the first block of its chunk starts (guess.go) and
//     decodes from there. It does not know its window, so it writes 16-bit
//     symbols in which a marker stands for each unknown byte (window.go).
//   - A guess counts only when the job before it ends a block at exactly that
//     bit. That job then hands over its window, and the markers become bytes.
//     Otherwise it decodes the chunk itself, so a wrong guess costs only time.
//   - The [Reader] follows the chain of hand-overs and checks the trailers.
//
// Start with [New] and [Inflater.Open]. Below the jobs lies a plain resumable
// decoder: decoder.go for blocks, member.go for gzip's framing, table.go and
// symbols.go for Huffman codes.
package inflate
