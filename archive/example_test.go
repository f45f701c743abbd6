package archive_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
)

const tarball = "../testdata/therock-dist-linux-multiarch-10.1.0.tar.gz"

// Copy the headers of one tarball into another.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	fmt.Println(keepHeaders(context.Background(), tarball, filepath.Join(dir, "headers.tar.gz")))
	// Output:
	// ./include/ck_tile/wmma_gfx11.hpp
	// ./include/rocm_kpack/kpack.h
	// <nil>
}

func keepHeaders(ctx context.Context, from, to string) error {
	source, err := archive.OpenFile(ctx, from)
	if err != nil {
		return err
	}
	defer source.Close()
	r, err := archive.NewReader(ctx, source, archive.ReadOptions{})
	if err != nil {
		return err
	}
	w, err := archive.Create(ctx, to, archive.WriteOptions{})
	if err != nil {
		return err
	}
	defer w.Close()

	for e, err := range r.All() {
		if err != nil {
			return err
		}
		if e.Kind == archive.File && strings.HasPrefix(archive.Clean(e.Name), "include/") {
			fmt.Println(e.Name)
			if err := w.Put(e); err != nil {
				return err
			}
		}
	}
	_, err = w.Commit()
	return err
}
