package bundle_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/bundle"
)

// Install ROCm, prove it complete, and pack a program with what it needs of it.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	rocm := filepath.Join(dir, "rocm")
	if _, err := prune.Run(ctx, prune.Options{
		Source: "../../testdata/therock-dist-linux-multiarch-10.1.0.tar.gz", Targets: []string{"gfx1030"}, Kpack: prune.KpackBLAS, Directory: rocm,
	}); err != nil {
		log.Fatal(err)
	}

	checked, err := bundle.Check(ctx, rocm, bundle.CheckOptions{})
	fmt.Println(checked.Targets, err)

	// A real job names the directory of its build.
	made, err := bundle.Make(ctx, bundle.Options{
		Apps: []string{filepath.Join(rocm, "bin/hipcc")}, ROCm: rocm, OutputFile: filepath.Join(dir, "app.tar.gz"),
	})
	fmt.Println(made.Version, err)
	// Output:
	// [gfx1030] <nil>
	// 10.1.0 <nil>
}
