package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune"
)

// The flags that several commands share. They fill in the library's options.

// list is a flag that can be repeated.
func list(into *[]string, kind string) pflag.Value {
	return parsed{kind, func(s string) error {
		*into = append(*into, s)
		return nil
	}}
}

func addRulesFlag(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "rules", "", "add the targets, stores and profiles in `FILE`")
}

func addAllowUnknownFlag(flags *pflag.FlagSet, allow *bool) {
	flags.BoolVar(allow, "allow-unknown", false, "accept a target that the rules do not know")
}

func addOutputFlags(flags *pflag.FlagSet, o *prune.Options) {
	flags.StringVarP(&o.OutputFile, "output", "o", "", "write an archive to `FILE`, its format by extension (default: tar on stdout)")
	flags.StringVarP(&o.Directory, "directory", "C", "", "unpack into `DIR`, which is new, empty, or an earlier install")
	flags.BoolVar(&o.Merge, "merge", false, "let DIR hold other things; only files of the same name are replaced")
	flags.StringVar((*string)(&o.Format), "format", "", "the archive's `FORMAT`: tar, gz, zst, xz or zip; xz takes minutes a gigabyte and 100 MB a thread")
	flags.Var(number(&o.Level, 1), "level", "compression level (default: 6, or 3 for zst; a gzip SOURCE keeps its own)")
	flags.StringVar(&o.Prefix, "prefix", "", "put all entries under `DIR`")
	flags.Var(byteSize(&o.MaxSize), "max-size", "fail if the result is larger, as in 2GiB")
}

// checkStdout refuses binary data on a terminal.
func checkStdout(o *prune.Options) error {
	if o.OutputFile == "-" {
		o.OutputFile = ""
	}
	o.Output = os.Stdout
	if usesStdout(o) && o.Format == "" {
		o.Format = formatOfStdout()
	}
	if usesStdout(o) && isTerminal(os.Stdout) {
		hint := "give -C DIR or -o FILE, or pipe it into tar"
		if info, err := os.Stat(o.Source); err == nil && info.IsDir() {
			hint += "; --in-place slims " + o.Source + " where it lies"
		}
		return fault.Usage("an archive cannot go to a terminal").WithHint("%s", hint)
	}
	return nil
}

// formatOfStdout returns the format in the name of the file that stdout is redirected to, as by
// > slim.tar.gz. It is "" if the name has none. Only Linux tells the name.
func formatOfStdout() prune.Format {
	name, err := os.Readlink("/proc/self/fd/1")
	if err != nil {
		return ""
	}
	format, _ := archive.WriteOptions{}.FormatFor(name)
	return format
}

func usesStdout(o *prune.Options) bool {
	return o.IsStream() && (o.OutputFile == "" || isStdout(o.OutputFile))
}

// abortStream makes the reader of a stream output fail. It is for a call that
// is refused before it reaches the library.
func abortStream(o *prune.Options) {
	if checkStdout(o) == nil {
		o.Abort()
	}
}

func addLookupFlags(flags *pflag.FlagSet, o *prune.Options) {
	flags.StringVar(&o.Mirror, "mirror", "", "look for releases at `URL` (default: $ROCM_PRUNE_MIRROR, else AMD's hosts)")
	flags.StringVar(&o.Platform, "platform", "", "the release's `SYSTEM`: linux or windows (default: this one); \"rocm-prune releases\" takes both")
	flags.StringVar(&o.Tarball, "tarball", "", "take multiarch or this `FAMILY` (default: the smallest with all targets)")
	flags.Var(duration(&o.MaxAge), "max-age", "fail if the release is older, as in 7d or 36h")
}

func mirror(flag string) string {
	return cmp.Or(flag, strings.TrimSpace(os.Getenv("ROCM_PRUNE_MIRROR")))
}

func addNetworkFlags(flags *pflag.FlagSet, o *prune.Options, headers *[]string) {
	flags.Var(retries(&o.Retries), "retries", "network failures in a row to survive (default: 6; once the download has begun, any number for five minutes)")
	flags.Var(duration(&o.StallTimeout), "stall-timeout", "reconnect after this much silence (default 30s)")
	flags.VarP(list(headers, "HEADER"), "header", "H", "send 'Name: value' to the source's host; repeatable")
}

func addQuietFlag(flags *pflag.FlagSet, quiet *bool) {
	flags.BoolVarP(quiet, "quiet", "q", false, "print only warnings and errors")
}
