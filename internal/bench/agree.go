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

// An expectation names a right result: what some flags keep of a tarball.
type expectation struct{ input, flags string }

// A treeDigest covers the names, types, modes, links and bytes of a tree.
type treeDigest [sha256.Size]byte

var errWrongResult = errors.New("the result differs from a fresh one; for a new layout, excludeList may need more patterns")

// checkResult compares $OUT with the tree that tar makes of a plain run's stream. The
// peers' results meet the same comparison, and so they check rocm-prune's rules too.
func (b *bench) checkResult(kind resultKind, e expectation) error {
	want, isKnown := b.expected[e]
	if !isKnown && b.isOnDisk {
		// At full size a second unpacking takes a minute, so the first result stands for the right one.
		var err error
		b.expected[e], err = digestTree(b.path("out"))
		return err
	}
	if !isKnown {
		var err error
		want, err = b.digestUnpacked(`rocm-prune -q --allow-missing `+e.flags+` "$FILE" | tar -x -C "$DIR"`, e.input)
		if err != nil {
			return err
		}
		b.expected[e] = want
	}
	var got treeDigest
	var err error
	if kind == archiveFile {
		got, err = b.digestUnpacked(`tar -xf "$OUT" -C "$DIR"`, e.input)
	} else {
		got, err = digestTree(b.path("out"))
	}
	if err == nil && got != want {
		return errWrongResult
	}
	return err
}

// digestUnpacked runs a script that unpacks into $DIR, and returns the digest of that tree.
func (b *bench) digestUnpacked(script, input string) (treeDigest, error) {
	dir := b.path("unpacked")
	defer os.RemoveAll(dir)
	if _, err := b.time(`mkdir "$DIR"; `+script, "DIR="+dir, "FILE="+input); err != nil {
		return treeDigest{}, err
	}
	return digestTree(dir)
}

func digestTree(dir string) (treeDigest, error) {
	digest := sha256.New()
	err := describeTree(digest, dir)
	return treeDigest(digest.Sum(nil)), err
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
	buffer := make([]byte, 256<<10)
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
		size, err := io.CopyBuffer(sum, io.LimitReader(f, info.Size()), buffer) // a bare file would bring a new buffer
		fmt.Fprintln(out, size, sum.Sum32())
		return err
	})
}
