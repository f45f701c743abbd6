//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// standIns returns the large stand-in in TheRock's current and older packing, and
// builds both if either is missing.
func standIns(cache string) (current, older string, err error) {
	current, older = filepath.Join(cache, "zlib-ng-9.tar.gz"), filepath.Join(cache, "gnu-gzip.tar.gz")
	if diskSize(current) == 0 || diskSize(older) == 0 {
		err = buildStandIns(cache)
	}
	return current, older, err
}

// buildStandIns takes Debian's ROCm and LLVM as the shared files, and cuts the GPU
// code of its rocSPARSE into the targets' files.
func buildStandIns(cache string) error {
	log.Print("building the stand-in tarballs, which takes some minutes")
	if err := runScript("unpack", cache); err != nil {
		return err
	}
	recipe := sample.Recipe{Scale: 1, Shapes: 7}
	fat, err := os.ReadFile(filepath.Join(cache, "work/fat.so"))
	if err != nil {
		return err
	}
	for _, code := range codeObjects(fat) {
		zstd := exec.Command("zstd", "-3", "-q")
		zstd.Stdin = bytes.NewReader(code)
		packed, err := zstd.Output()
		if err != nil {
			return err
		}
		recipe.Packed = append(recipe.Packed, packed...)
		if len(recipe.Code) < 400<<20 {
			recipe.Code = append(recipe.Code, code...)
		}
	}
	for _, e := range recipe.Make(strings.Fields(sample.AllTargets)) {
		path := filepath.Join(cache, "work/tree", e.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, e.Data, 0o644); err != nil {
			return err
		}
	}
	return runScript("pack", cache)
}

func runScript(step, cache string) error {
	command := exec.Command("bash", "internal/bench/standin.sh", step, cache)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("standin.sh %s: %w", step, err)
	}
	return nil
}

// codeObjects returns the GPU code in a library's clang offload bundles. Each has
// a count, and then for each object an offset, a size and a name with its length.
func codeObjects(library []byte) (objects [][]byte) {
	const magic, mostPerBundle = "__CLANG_OFFLOAD_BUNDLE__", 20
	for {
		at := bytes.Index(library, []byte(magic))
		if at < 0 {
			return objects
		}
		bundle, table := library[at:], library[at+len(magic):]
		next := func() uint64 {
			table = table[8:]
			return binary.LittleEndian.Uint64(bundle[len(bundle)-len(table)-8:])
		}
		for count := next(); count > 0 && count < mostPerBundle; count-- {
			offset, size, name := next(), next(), next()
			table = table[name:]
			if size > 0 {
				objects = append(objects, bundle[offset:offset+size])
			}
		}
		library = table
	}
}
