//go:build linux

package main

import (
	"bytes"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// A generated tarball has made-up files, and a kernel for each target that a job names.
// It is cached by its name, so change the name whenever the files change.
type generated struct {
	name  string
	files func() []sample.Entry
}

var (
	smallFiles = &generated{"headers-27000-indexed", func() []sample.Entry {
		return append(headers(27_000, 8000), tensileIndexes()...)
	}}
	manyFiles = &generated{"headers-270000", func() []sample.Entry { return headers(270_000, 400) }}

	// In the release before manyFiles, every tenth file differs.
	manyOlderFiles = &generated{"headers-270000-older", func() []sample.Entry {
		files := manyFiles.files()
		for i := 0; i < len(files); i += 10 {
			files[i].Data = append([]byte("// older\n"), files[i].Data...)
		}
		return files
	}}
)

// headers returns files of source code with up to maxSize bytes each. Their paths are about
// as long and as deep as those of a real tree, and a folder holds about as many files.
func headers(count, maxSize int) (files []sample.Entry) {
	random, code := rand.New(rand.NewPCG(1, 1)), sourceCode(8<<20)
	for i := range count {
		name := fmt.Sprintf("lib/llvm/include/library%d/module%d/declarations%d.h", i/900, i/13, i)
		files = append(files, sample.Entry{Name: name, Data: code[random.IntN(len(code)-maxSize):][:1+random.IntN(maxSize)]})
	}
	return files
}

// tensileIndexes returns an empty index of kernels for each target, without which a tree fails check.
func tensileIndexes() (files []sample.Entry) {
	for target := range strings.SplitSeq(sevenTargets+","+otherTarget, ",") {
		name := "lib/rocblas/library/TensileLibrary_lazy_" + target + ".dat"
		files = append(files, sample.Entry{Name: name, Data: sample.LazyIndex()})
	}
	return files
}

// sourceCode returns text like a C++ header's, which compresses to about a quarter.
func sourceCode(size int) (code []byte) {
	words := strings.Fields("buffer count device event flags graph handle index kernel launch matrix memory offset queue result size stream type value wave")
	random := rand.New(rand.NewPCG(2, 1))
	word := func() string { return words[random.IntN(len(words))] }
	for len(code) < size {
		code = fmt.Appendf(code, "/// Returns the %s of a %s.\ninline %s_t get_%s_%s(const %s_t &%s, int %s = %d);\n\n",
			word(), word(), word(), word(), word(), word(), word(), word(), random.IntN(1<<16))
	}
	return code
}

// noiseFiles returns a tarball of so many MB whose files do not compress. They are small
// because a resume starts at a file's beginning, which is not to count as a loss.
func noiseFiles(megabytes int) *generated {
	const fileSize = 100_000
	return &generated{fmt.Sprintf("noise-%dMB", megabytes), func() (files []sample.Entry) {
		noise := sample.Noise(1, 16<<20)
		for i := range megabytes * 1e6 / fileSize {
			at := i * fileSize % (len(noise) - fileSize)
			files = append(files, sample.Entry{Name: fmt.Sprintf("lib/noise/%05d.bin", i), Data: noise[at:][:fileSize]})
		}
		return files
	}}
}

// tar returns the tarball before it is compressed.
func (g *generated) tar() []byte {
	entries := g.files()
	for target := range strings.SplitSeq(sevenTargets+","+otherTarget, ",") {
		entries = append(entries, sample.Kernel(target))
	}
	return sample.Tar(sample.WithDirectories("./", entries)...)
}

// tarballOf returns the path of a generated tarball, and packs it as TheRock does if the cache lacks it.
func (b *bench) tarballOf(g *generated) (string, error) {
	path := filepath.Join(b.cache, g.name+".tar.gz")
	if diskSize(path) > 0 {
		return path, nil
	}
	log.Print("building ", path)
	pack := exec.Command("bash", "-ec", `mkdir -p "${1%/*}"; bash internal/bench/standin.sh zlib-ng >"$1.part"; mv "$1.part" "$1"`, "pack", path)
	pack.Stdin, pack.Stderr = bytes.NewReader(g.tar()), os.Stderr
	return path, pack.Run()
}
