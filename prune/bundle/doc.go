// Package bundle makes one runnable archive of programs and the part of ROCm that they need, and
// verifies without a GPU that such a tree is complete.
//
// Start with [Make]. It finds the programs' libraries in a ROCm tree, adds the kernels and packs
// of those libraries, checks the result, and writes it. [Check] runs the same check on a
// directory: an unpacked bundle, or an install. [Remake] writes an unpacked bundle again, after it
// was signed, or for fewer GPUs. None of them runs any program, so a Windows bundle can be made on
// Linux.
//
// Each bundle contains a list, bundle.json, which records its files and how it was made.
//
// A bundle's copy of a binary gets another run path or pack path if it needs one. The file on disk is
// never changed. Report.Patches lists each.
//
// Errors are those of package prune: see its ErrUsage, ErrUnfit and Hint.
package bundle
