//go:build manual

package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"
)

// With the tag manual, the program writes its man pages into a directory instead,
// from the same text as --help. That keeps a Markdown converter out of the release.
func main() {
	root := newRootCommand(newConsole(), nil)
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "rocm-prune " + root.Version}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
