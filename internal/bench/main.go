//go:build linux

// Bench compares rocm-prune with the shell pipelines that do its job, in one run
// on one machine. docs/performance.md has the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"
)

// A bench is the settings of a run.
type bench struct {
	cache, scratch string
	isOnDisk       bool // scratch is no tmpfs
	runs           int
	only           *regexp.Regexp
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.cache, "cache", ".cache/bench", "where the stand-in tarballs are kept")
	flag.StringVar(&b.scratch, "scratch", "/dev/shm", "where outputs go; a tmpfs")
	flag.IntVar(&b.runs, "runs", 3, "runs of each pipeline, of which the median counts")
	only := flag.String("only", "", "run only the jobs that match this regular expression")
	docs := flag.String("docs", "", "write the figures and the chart into this directory")
	flag.Parse()
	b.only = regexp.MustCompile(*only)
	if err := b.run(flag.Args(), *docs); err != nil {
		log.Fatal("bench: ", err)
	}
}

func (b *bench) run(inputs []string, docs string) (err error) {
	if len(inputs) == 0 {
		if inputs, err = standIns(b.cache); err != nil {
			return err
		}
	}
	if b.scratch, err = os.MkdirTemp(b.scratch, "rocm-prune-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	r := results{Machine: machine()}
	if b.only.MatchString(fullSizeJob) {
		if r.FullSize, err = b.measureFullSize(inputs[0]); err != nil {
			return err
		}
	}
	for i, input := range inputs {
		if input, err = filepath.Abs(input); err != nil {
			return err
		}
		measured, err := b.measureInput(input, jobs(), i == 0)
		if err != nil {
			return err
		}
		r.Inputs = append(r.Inputs, measured)
	}
	fmt.Print(r.markdown())
	if docs == "" {
		return nil
	}
	return r.publish(docs)
}

// measureFullSize takes an input that has the real size as it is, and enlarges any other.
func (b *bench) measureFullSize(input string) (_ *inputResults, err error) {
	if diskSize(input) <= maxScaledInput {
		if input, err = fullSize(b.cache, input); err != nil {
			return nil, err
		}
	}
	onDisk := *b
	onDisk.isOnDisk, onDisk.scratch = true, filepath.Join(b.cache, "scratch")
	if err := errors.Join(os.RemoveAll(onDisk.scratch), os.MkdirAll(onDisk.scratch, 0o755)); err != nil {
		return nil, err
	}
	defer os.RemoveAll(onDisk.scratch)
	measured, err := onDisk.measureInput(input, fullSizeJobs(), false)
	return &measured, err
}

func machine() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // the model stays blank without it
	_, model, _ := strings.Cut(regexp.MustCompile(`model name.*`).FindString(string(info)), ": ")
	return fmt.Sprintf("%d cores of %s, %s, %s", runtime.NumCPU(), model, runtime.Version(), time.Now().Format(time.DateOnly))
}
