package prune_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/rocm-prune/rocm-prune/prune"
)

// Install ROCm for one GPU. The source could as well be a URL, or "stable".
func ExampleRun() {
	dir, err := os.MkdirTemp("", "rocm")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	report, err := prune.Run(context.Background(), prune.Options{
		Source:    "../testdata/therock-dist-linux-multiarch-10.1.0.tar.gz",
		Targets:   []string{"gfx1151"},
		Kpack:     prune.KpackBLAS,
		Directory: dir,
	})
	fmt.Println(report.Version, report.Targets, err)
	// Output: 10.1.0 [gfx1151] <nil>
}

// See what an archive holds.
func ExampleRun_dryRun() {
	report, err := prune.Run(context.Background(), prune.Options{
		Source:  "../testdata/therock-dist-linux-multiarch-10.1.0.tar.gz",
		Targets: []string{"all"},
		DryRun:  true,
	})
	fmt.Println(report.InputTargets, err)
	// Output: [gfx90a gfx1030 gfx1100 gfx1151 gfx1201] <nil>
}

// Tell a wrong call from a failure, and show the remedy.
func ExampleHint() {
	_, err := prune.Run(context.Background(), prune.Options{
		Source:  "../testdata/therock-dist-linux-multiarch-10.1.0.tar.gz",
		Targets: []string{"1151"},
		Output:  io.Discard,
	})
	if errors.Is(err, prune.ErrUsage) {
		fmt.Println(err)
		fmt.Println(prune.Hint(err))
	}
	// Output:
	// unknown target "1151"
	// did you mean gfx1151?
}
