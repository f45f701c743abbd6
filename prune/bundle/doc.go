// Package bundle makes one runnable archive of programs and the part of ROCm that
// they need, and proves such a tree complete without a GPU.
//
// [Make] follows the programs' libraries into a ROCm tree, adds the kernels and packs
// of those, checks the whole, and writes it. [Check] makes the same proof of a
// directory: an unpacked bundle, or an install. [Remake] writes an unpacked bundle
// again, after it was signed, or for fewer GPUs. None of them runs any program, so a
// Windows bundle can be made on Linux.
//
// A bundle's copy of a binary may have another run path or pack path than the file on
// disk, which is never changed. Report.Patches lists each.
//
// Errors are those of package prune: see its ErrUsage, ErrUnfit and Hint.
package bundle
