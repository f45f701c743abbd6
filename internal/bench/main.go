//go:build linux

// Bench compares rocm-prune with the shell pipelines that do its job, in one run
// on one machine. Start with jobs.go, links.go, wheels.go and upkeep.go, which list the
// jobs as scripts. docs/performance.md has the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"
)

// A bench is the settings of a run, and the results that it expects.
type bench struct {
	cache, scratch string
	python         string // the interpreter itself, since a wrapper on PATH would slow pip and uv down
	isOnDisk       bool   // scratch is no tmpfs
	runs           int
	only           *regexp.Regexp
	withExtras     bool // also run the jobs that are too slow for a default run

	expected map[expectation]treeDigest
}

func main() {
	log.SetFlags(0)
	b := bench{expected: map[expectation]treeDigest{}}
	flag.StringVar(&b.cache, "cache", ".cache/bench", "where the stand-in tarballs are kept")
	flag.StringVar(&b.scratch, "scratch", "/dev/shm", "where outputs go; a tmpfs")
	flag.IntVar(&b.runs, "runs", 3, "runs of each pipeline, of which the median counts")
	all := flag.Bool("all", false, "also run the extra jobs, and use the stand-in's older packing too")
	only := flag.String("only", "", "run only the jobs, extra or not, that match this regular expression")
	docs := flag.String("docs", "", "write the figures and the chart into this directory")
	flag.Parse()
	if *only != "" && *docs != "" {
		log.Fatal("bench: published figures come from one whole run; leave out ONLY or PUBLISH")
	}
	b.only, b.withExtras = regexp.MustCompile(*only), *all || *only != ""
	inputs := flag.Args()
	if len(inputs) == 0 {
		current, older, err := standIns(b.cache)
		if err != nil {
			log.Fatal("bench: ", err)
		}
		if inputs = []string{current}; *all {
			inputs = append(inputs, older)
		}
	}
	if err := b.run(inputs, *docs); err != nil {
		log.Fatal("bench: ", err)
	}
}

func (b *bench) run(inputs []string, docs string) (err error) {
	if b.scratch, err = os.MkdirTemp(b.scratch, "rocm-prune-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		return fmt.Errorf("python3: %w", err)
	}
	b.python = string(python)

	r := results{Machine: machine(), Cores: runtime.NumCPU()}
	for i, input := range inputs {
		if input, err = filepath.Abs(input); err != nil {
			return err
		}
		measured, err := b.measureInput(input, jobs(), i == 0)
		if err != nil {
			return err
		}
		if i == 0 {
			if err := b.measureSpecialJobs(input, &measured); err != nil {
				return err
			}
		}
		r.Inputs = append(r.Inputs, measured)
	}
	if b.withExtras && b.only.MatchString(fullSizeJob) {
		if r.FullSize, err = b.measureFullSize(inputs[0]); err != nil {
			return err
		}
	}
	fmt.Print(r.allRows())
	if docs == "" {
		return nil
	}
	return r.publish(docs)
}

// measureSpecialJobs runs the jobs that do more than time a script.
func (b *bench) measureSpecialJobs(input string, in *inputResults) (err error) {
	if in.Stops, err = b.measureStops(); err != nil {
		return err
	}
	if b.only.MatchString(serialJob) {
		if in.Shares, err = b.measureShares(input); err != nil {
			return err
		}
	}
	if b.withExtras && b.only.MatchString(scaleJob) {
		measured, err := b.measureScale(input)
		if err != nil {
			return err
		}
		in.Jobs = append(in.Jobs, jobResults{scaleJob, measured})
	}
	return nil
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
	measured, err := onDisk.measureInput(input, []job{fullSizeDownload()}, true)
	return &measured, err
}

func machine() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // the model stays blank without it
	_, model, _ := strings.Cut(regexp.MustCompile(`model name.*`).FindString(string(info)), ": ")
	return fmt.Sprintf("%d cores of %s, %s, %s", runtime.NumCPU(), model, runtime.Version(), time.Now().Format(time.DateOnly))
}
