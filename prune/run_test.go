package prune_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

func someROCm() []sample.Entry {
	return sample.ROCm("gfx90a", "gfx1030", "gfx1100", "gfx1151", "gfx1201")
}

func TestKeepsExactlyTheTargetsOwnBlocks(t *testing.T) {
	t.Parallel()
	entries := sample.ROCm(strings.Fields(sample.AllTargets)...)
	input := sample.FastGzip(sample.Tar(entries...))
	for _, targets := range [][]string{{"gfx90a"}, {"gfx1100", "gfx1103", "gfx1150", "gfx1250"}} {
		for _, kpack := range []prune.Kpack{prune.KpackDrop, prune.KpackBLAS, prune.KpackKeep} {
			kept, opts := sample.Kept(entries, string(kpack), targets...), prune.Options{Targets: targets, Kpack: kpack}
			out, report := mustRun(t, input, opts)
			if want := sample.Tar(kept...); !bytes.Equal(bytes.TrimRight(out, "\x00"), bytes.TrimRight(want, "\x00")) || len(out)%10240 != 0 {
				t.Errorf("%v with %s: the tar differs", targets, kpack)
			}
			if report.Kept.Entries != len(kept) || report.Dropped.Entries != len(entries)-len(kept) || len(report.Warnings) > 0 {
				t.Errorf("%v with %s: the report is %+v", targets, kpack, report)
			}
			opts.Directory = filepath.Join(t.TempDir(), "new", "rocm")
			mustRun(t, input, opts)
			sameTree(t, snapshot(t, opts.Directory), asTree(kept))
		}
	}
}

func TestKeepingAllGivesTheInputBack(t *testing.T) {
	t.Parallel()
	for _, padding := range []int{0, 7 * 512} {
		want := append(sample.Tar(someROCm()...), make([]byte, padding)...)
		if got, _ := mustRun(t, sample.Gzip(want), prune.Options{Targets: []string{"all"}, Kpack: prune.KpackKeep}); !bytes.Equal(got, want) {
			t.Errorf("with %d bytes of padding: got %d bytes, want %d", padding, len(got), len(want))
		}
	}
}

func TestEveryInputFormatToEveryOutputFormat(t *testing.T) {
	t.Parallel()
	plain := sample.Tar(someROCm()...)
	want, _ := mustRun(t, plain, prune.Options{})
	programs := map[prune.Format]string{prune.FormatGzip: "gzip", prune.FormatZstd: "zstd", prune.FormatXZ: "xz"}
	for _, encoder := range programs {
		for format, decoder := range programs {
			t.Run(encoder+" to "+decoder, func(t *testing.T) {
				input := oracle.Run(t, plain, encoder)
				file := filepath.Join(t.TempDir(), "OUT.TAR."+strings.ToUpper(string(format)))
				_, report := mustRun(t, input, prune.Options{OutputFile: file, Digests: true})
				if !bytes.Equal(oracle.Run(t, load(t, file), decoder, "-d"), want) {
					t.Errorf("%s to %s: the tar differs", encoder, format)
				}
				if report.InputSHA256 != fmt.Sprintf("%x", sha256.Sum256(input)) || report.OutputSHA256 != fmt.Sprintf("%x", sha256.Sum256(load(t, file))) {
					t.Errorf("%s to %s: wrong digests", encoder, format)
				}
			})
		}
	}
}

func TestBytesDoNotDependOnThreadsOrSource(t *testing.T) {
	t.Parallel()
	size := 9 << 20 // several parts for each encoder
	if testing.Short() {
		size = 3 << 20
	}
	input := sample.FastGzip(sample.Tar(append(someROCm(), sample.Entry{Name: "./lib/large", Data: sample.Words(1, size)})...))
	server := origin.Start(origin.Config{Content: input})
	defer server.Close()
	file := save(t, input)
	for _, opts := range []prune.Options{
		{Format: prune.FormatGzip}, {Format: prune.FormatGzip, Prefix: "opt/rocm"}, {Format: prune.FormatGzip, Level: 1},
		{Format: prune.FormatZstd}, {Format: prune.FormatZip, Level: 1},
	} {
		opts.Threads = 1
		want, _ := mustRun(t, input, opts)
		for threads, source := range map[int]string{2: file, 16: server.URL} {
			opts.Threads, opts.Source = threads, source
			if got, _ := mustRun(t, nil, opts); !bytes.Equal(got, want) {
				t.Errorf("%+v differs from stdin on one thread", opts)
			}
		}
	}
}

func TestZip(t *testing.T) {
	t.Parallel()
	input := save(t, withKernel(
		sample.Entry{Name: "./bin/"}, sample.Entry{Name: "./bin/tool", Data: []byte("x"), Mode: 0o755}, sample.File("empty", ""),
		sample.Entry{Name: "b", HardLink: "./bin/tool"}, sample.Entry{Name: "c", HardLink: "bin/tool"}, sample.Entry{Name: "l", Symlink: "b"}))
	out, _ := mustRun(t, nil, prune.Options{Source: input, Format: prune.FormatZip})
	z, err := zip.NewReader(bytes.NewReader(out), int64(len(out)))
	check(t, err)
	var got []string
	for _, f := range z.File[1:] {
		r, err := f.Open()
		check(t, err)
		content, err := io.ReadAll(r)
		check(t, err)
		got = append(got, fmt.Sprintf("%s %v %s", f.Name, f.Mode(), content))
	}
	want := "bin/ drwxr-xr-x ,bin/tool -rwxr-xr-x x,empty -rw-r--r-- ,l Lrwxrwxrwx b,b -rwxr-xr-x x,c -rwxr-xr-x x"
	if strings.Join(got, ",") != want {
		t.Errorf("got %q", got)
	}
	oracle.Run(t, nil, "unzip", "-t", save(t, out))
}

func TestStoresAreFoundUnderAnyRoot(t *testing.T) {
	t.Parallel()
	files := []sample.Entry{sample.Kernel("gfx1151"), sample.Kernel("gfx942"), sample.File("bin/rocblas/library/gfx942/k.co", "")}
	for root, installed := range map[string]string{"": "lib", "./": "lib", "therock-dist-windows-7.13.0rc2/": "lib", "./rocm-7/": "lib", "sdk/": "sdk/lib"} {
		dir := t.TempDir()
		_, report := mustRun(t, sample.Tar(sample.WithDirectories(root, files)...), prune.Options{Directory: dir})
		if report.Dropped.Entries != 3 || snapshot(t, dir)[installed] != "/" {
			t.Errorf("under %q: dropped %d, and made %v", root, report.Dropped.Entries, snapshot(t, dir))
		}
	}
}

func TestARootThatProvesWrongIsReported(t *testing.T) {
	t.Parallel()
	_, report := mustRun(t, sample.Tar(sample.File("extras/include/a.h", ""), sample.Kernel("gfx1151")), prune.Options{Drop: []string{"include"}})
	if !strings.Contains(fmt.Sprint(report.Warnings), `taken to be "./extras/"`) {
		t.Errorf("the warnings are %q", report.Warnings)
	}
}

func TestTargetsThatAreNotThere(t *testing.T) {
	t.Parallel()
	input := withKernel(sample.Kernel("gfx1299"), sample.Entry{Name: "lib/rocblas/library/gfx942/"},
		sample.File(".kpack/fft_lib_gfx942.kpack", ""))
	for _, tt := range []struct {
		opts           prune.Options
		unfit, warning string
	}{
		{prune.Options{}, "", "dropped the files of gfx1299"},
		{prune.Options{Targets: []string{"gfx942"}}, "no rocBLAS kernels for gfx942; it has gfx1151, gfx1299", ""},
		{prune.Options{Targets: []string{"gfx110X"}}, "gfx110X-all", ""},
		{prune.Options{Targets: []string{"gfx942"}, AllowMissing: true}, "", "no rocBLAS kernels for gfx942"},
		{prune.Options{Targets: []string{"gfx115X,gfx1299"}, AllowUnknown: true, Keep: []string{"nothing"}}, "", "--keep nothing matched nothing"},
	} {
		_, report, err := run(input, tt.opts)
		if tt.unfit != "" {
			wantError(t, err, tt.unfit)
		}
		if errors.Is(err, prune.ErrUnfit) != (tt.unfit != "") || tt.unfit == "" && err != nil || !hasWarning(report, tt.warning) {
			t.Errorf("%v: got %v and %q", tt.opts.Targets, err, report.Warnings)
		}
	}
	if _, report := mustRun(t, sample.Tar(sample.File("a", "")), prune.Options{Targets: []string{"all"}}); len(report.Warnings) != 1 {
		t.Errorf("all of no target: %q", report.Warnings)
	}
}

func TestMaxSize(t *testing.T) {
	t.Parallel()
	input := sample.Gzip(sample.Tar(someROCm()...))
	for _, format := range []prune.Format{prune.FormatTar, prune.FormatGzip, prune.FormatZip} {
		opts := prune.Options{OutputFile: filepath.Join(t.TempDir(), "out"), Format: format}
		_, report := mustRun(t, input, opts)
		opts.MaxSize = report.OutputBytes
		mustRun(t, input, opts)
		opts.MaxSize--
		if dry := opts; format == prune.FormatTar {
			dry.DryRun = true
			_, _, err := run(input, dry)
			wantError(t, err, "--max-size")
			dry.MaxSize++
			mustRun(t, input, dry)
		}
		for _, opts.OutputFile = range []string{opts.OutputFile, ""} {
			_, _, err := run(input, opts)
			if wantError(t, err, "lib/libamdhip64.so.7.0 (150 kB)"); !errors.Is(err, prune.ErrUnfit) {
				t.Errorf("%s: %v is not unfit", format, err)
			}
		}
	}
}

func TestOnlyATargetThatIsNewGetsAWarning(t *testing.T) {
	t.Parallel()
	for target, want := range map[string]bool{"gfx803": false, "gfx1299": true} {
		if _, report := mustRun(t, withKernel(sample.Kernel(target)), prune.Options{}); hasWarning(report, target) != want {
			t.Errorf("%s: the warnings are %q", target, report.Warnings)
		}
	}
}

func TestAllTargetsAreReportedByName(t *testing.T) {
	t.Parallel()
	_, report := mustRun(t, sample.Tar(sample.ROCm("gfx1100", "gfx1151")...), prune.Options{Targets: []string{"all"}})
	if !slices.Equal(report.Targets, []string{"gfx1100", "gfx1151"}) {
		t.Errorf("got %q", report.Targets)
	}
}
