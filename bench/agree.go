//go:build linux

package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/internal/tree"
)

// checkAgreement makes sure that a result has the same names, types, modes, links
// and bytes as all before it.
func (b *bench) checkAgreement(kind resultKind, agreed *string) error {
	dir := b.path("out")
	if kind == archive {
		dir = b.path("unpacked")
		defer os.RemoveAll(dir)
		if _, err := b.time(`mkdir "$DIR"; tar -xf "$OUT" -C "$DIR"`, "DIR="+dir); err != nil {
			return err
		}
	}
	t, err := tree.Read(dir)
	if err != nil {
		return err
	}
	digest := sha256.New()
	for _, name := range t.Names() {
		node, sum := t.At(name), uint32(0)
		if strings.HasPrefix(name, receipt.Dir) {
			continue
		}
		if node.IsFile() {
			if sum, err = receipt.Checksum(node.Disk); err != nil {
				return err
			}
		}
		fmt.Fprintln(digest, name, node.IsDir, node.Mode, node.Link, node.Size, sum)
	}
	if sum := string(digest.Sum(nil)); *agreed == "" {
		*agreed = sum
	} else if *agreed != sum {
		return errors.New("its result differs from the others'; for a new layout, excludeList may need more patterns")
	}
	return nil
}

func diskSize(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error { // nothing there has no size
		if err == nil && entry.Type().IsRegular() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return err
	})
	return size
}
