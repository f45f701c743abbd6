//go:build linux

package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// checkAgreement makes sure that a result has the same names, types, modes, links
// and bytes as all before it.
func (b *bench) checkAgreement(kind resultKind, agreed *string) error {
	dir := b.path("out")
	if kind == archiveFile {
		dir = b.path("unpacked")
		defer os.RemoveAll(dir)
		if _, err := b.time(`mkdir "$DIR"; tar -xf "$OUT" -C "$DIR"`, "DIR="+dir); err != nil {
			return err
		}
	}
	digest := sha256.New()
	if err := describeTree(digest, dir); err != nil {
		return err
	}
	if sum := string(digest.Sum(nil)); *agreed == "" {
		*agreed = sum
	} else if *agreed != sum {
		return errors.New("its result differs from the others'; for a new layout, excludeList may need more patterns")
	}
	return nil
}

func diskSize(path string) (size int64) {
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error { // nothing there has no size
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return err
	})
	return size
}

func describeTree(out io.Writer, dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case name == ".rocm-prune":
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		link, _ := os.Readlink(filepath.Join(dir, name)) // "" for what is no link
		fmt.Fprintln(out, name, info.Mode(), link)
		if !info.Mode().IsRegular() {
			return nil
		}
		f, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer f.Close()
		sum := crc32.NewIEEE()
		size, err := io.Copy(sum, f)
		fmt.Fprintln(out, size, sum.Sum32())
		return err
	})
}
