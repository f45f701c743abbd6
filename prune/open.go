package prune

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

// ends is what a job reads and writes.
type ends struct {
	job    *job
	input  *input
	index  *namedIndex
	output *setup.Output    // nil in a dry run
	old    *install.Receipt // of the install that the run would change; may be nil
}

// An input is an open source.
type input struct {
	source        archive.Source   // nil for a directory
	directory     *directorySource // nil for an archive
	name, version string
	fileName      string // of a tarball; empty for a stream
	isStream      bool
	isRemote      bool
	release       *release.Release // nil unless the source is one
	unserved      []string         // this machine's GPUs that the release is known to lack
}

// openEnds opens both ends. If that fails, so does the reader of a stream. old is what a dry
// run takes for the install.
func openEnds(ctx context.Context, j *job, old *install.Receipt) (*ends, error) {
	e := &ends{job: j, index: newNamedIndex(j), old: old}
	if err := e.open(ctx); err != nil {
		if e.output == nil {
			j.destination.Abort()
		}
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *ends) open(ctx context.Context) (err error) {
	// A wrong path is found before the destination is touched. A release needs the
	// network, and so waits until the destination has been accepted.
	j := e.job
	isRelease := release.IsSpec(j.opts.Source)
	if !isRelease {
		if e.input, err = e.openSource(ctx); err != nil {
			return err
		}
	}
	if !j.opts.DryRun {
		if e.output, err = j.destination.Open(ctx); err != nil {
			return err
		}
	}
	if in := e.install(); in != nil {
		e.old = in.Old()
	}
	if isRelease {
		e.input, err = e.openRelease(ctx)
	}
	return err
}

// install returns nil unless the run writes a directory.
func (e *ends) install() *install.Install {
	if e.output == nil {
		return nil
	}
	return e.output.Install
}

// hasDirectory reports whether the run concerns what is in one, if only as a dry run of an upgrade.
func (e *ends) hasDirectory() bool { return e.install() != nil || e.job.upgrade != nil }

func (e *ends) close() {
	if e.output != nil {
		e.output.Close()
	}
	if e.input != nil && e.input.source != nil {
		e.input.source.Close()
	}
	e.index.close()
}

func isStream(source string) bool {
	return source == "" || source == "-" || source == "/dev/stdin" || osfile.InPlace(source)
}

func (e *ends) openSource(ctx context.Context) (*input, error) {
	j := e.job
	name := j.opts.Source
	switch {
	case fetch.IsURL(name):
		if _, err := usableTargets(j, func(target string) bool { return !slices.Contains(j.rules.Unbuilt, target) }); err != nil {
			return nil, err
		}
		return e.openURL(name, name)
	case name != "" && name != "-":
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			return openDirectory(ctx, j, name)
		}
		return openPath(ctx, name)
	case j.opts.Input == nil:
		return nil, fault.Usage("there is no source").WithHint("give a path, a URL, a release or a reader")
	}
	source := archive.Stream(j.opts.Input)
	return &input{source: source, name: source.Name(), isStream: true}, nil
}

// openURL lets the user's headers go to the host of trusted.
func (e *ends) openURL(address, trusted string) (*input, error) {
	u, err := fetch.ParseURL(address)
	if err != nil {
		return nil, err
	}
	o := e.job.opts
	opts := archive.URLOptions{
		Retries: o.Retries, StallTimeout: o.StallTimeout, Connections: o.Connections, LimitRate: o.LimitRate, HTTPClient: o.HTTPClient, OnNote: e.job.note,
	}
	host, err := e.index.trust(trusted)
	if err != nil {
		return nil, err
	}
	if fetch.IsSameOrigin(u, host) {
		opts.Header = o.Header
	}
	source, err := archive.OpenURL(address, opts)
	if err != nil {
		return nil, err
	}
	name := path.Base(u.Path)
	return &input{source: source, name: source.Name(), fileName: name, version: release.VersionOf(name), isRemote: true}, nil
}

func openPath(ctx context.Context, name string) (*input, error) {
	source, err := archive.OpenFile(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && strings.Trim(name, "0123456789.") == "":
		return nil, fault.Usage("%w", err).WithHint("for the newest release of a line, write stable@%s", name)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.Usage("%w", err).WithHint("SOURCE is a path, a URL, or a release: stable, rc, nightly, dev, stable@7.14 or 7.14.1")
	case err != nil:
		return nil, err
	}
	in := &input{source: source, name: name, version: release.VersionOf(filepath.Base(name))}
	if _, canReread := source.(archive.RangeSource); canReread {
		in.fileName = filepath.Base(name)
	} else {
		in.isStream = true
	}
	return in, nil
}

// offeredSHA256 returns the digest that a release's listing has beside the tarball, or "".
func (in *input) offeredSHA256() string {
	if in.release == nil {
		return ""
	}
	return in.release.SHA256
}

// explain says what to do when a listing names a file that is not there, or not as it says.
func (in *input) explain(err error) error {
	if wrong, ok := errors.AsType[*archive.DigestError](err); ok && wrong.Want == in.offeredSHA256() {
		return fault.Failed("%s lacks the digest that its listing offers: %v", in.name, wrong).
			WithHint("run again; if that stays so, the mirror is damaged or is being updated")
	}
	if in.release == nil || !fetch.IsMissing(err) {
		return err
	}
	return fault.New(ErrNotPublished, "the %s tarball of %s is listed, but not published: %w", in.release.Tarball, in.release.Version, err).
		WithHint(`--tarball can be one of: %s; "rocm-prune releases" lists other versions`, strings.Join(in.release.Tarballs, ", "))
}
