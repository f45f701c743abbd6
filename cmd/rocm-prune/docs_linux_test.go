package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
)

// Each page's sh blocks run in order in one directory, on a machine with a Strix
// Halo. A toml block is saved as my-rules.toml. Blocks of make commands are only
// tried with -n, since one of them is this test.
func TestCommandsInTheDocs(t *testing.T) {
	oracle.Need(t, "curl", "make")
	built := buildAgainstROCm(t)
	tarball := []byte(read(t, built, "rocm.tar.gz"))
	mirror := startMirror(t, map[string][]byte{
		"multiarch-10.1.0": tarball, "multiarch-7.14.1": tarball, "multiarch-10.3.0a" + time.Now().Format("20060102"): tarball,
	})
	pages, err := filepath.Glob(repository(t) + "/docs/*.md")
	must(t, err)
	ran := 0
	for _, page := range append(pages, repository(t)+"/README.md") {
		dir := t.TempDir()
		expect(t, dir, `node=sys/class/kfd/kfd/topology/nodes/1; mkdir -p $node build/bin; echo gfx_target_version 110501 >$node/properties
			cp `+built+`/build/app build/bin/`, 0)
		for _, block := range regexp.MustCompile("(?s)```(sh|toml)\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
			script, where := block[2], dir
			if block[1] == "toml" {
				must(t, os.WriteFile(filepath.Join(dir, "my-rules.toml"), []byte(script), 0o644))
				continue
			} else if strings.HasPrefix(script, "make ") {
				script, where = regexp.MustCompile(`(?m)^make `).ReplaceAllString(script, "make -n "), repository(t)
			}
			output, status := shell(t, where, script, "HOME="+dir, "ROCM_PRUNE_SYSFS=sys", "ROCM_PRUNE_MIRROR="+mirror,
				"URL="+mirror+"/therock-dist-linux-multiarch-10.1.0.tar.gz")
			if ran++; status != 0 {
				t.Errorf("%s:\n%s\n%s", page, script, output)
			}
		}
	}
	if ran < len(pages) {
		t.Errorf("only %d blocks were found", ran)
	}
}

func TestEveryFlagIsInTheReference(t *testing.T) {
	reference := read(t, repository(t), "docs/commands.md")
	root := newRootCommand(newConsole(), nil)
	for _, command := range append(root.Commands(), root) {
		command.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && !regexp.MustCompile("--"+f.Name+"[ `]").MatchString(reference) {
				t.Errorf("%s --%s is not", command.Name(), f.Name)
			}
		})
	}
}
