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
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

// ends is what a job reads and writes.
type ends struct {
	client *fetch.Client
	input  *input
	output *setup.Output // nil in a dry run
}

// An input is an open source.
type input struct {
	source        archive.Source // nil for a directory
	directory     *directorySource
	name, version string
	release       *release.Release // nil unless the source is one
	unserved      []string         // this machine's GPUs that the release is known to lack
}

// open opens both ends. If that fails, so does the reader of a stream.
func (j *job) open(ctx context.Context) (*ends, error) {
	o := j.opts
	e := &ends{client: fetch.NewClient(fetch.Options{
		Header: o.Header, Retries: o.Retries, Stall: o.StallTimeout, Connections: o.Connections, Note: j.note,
	})}
	if err := j.openEnds(ctx, e); err != nil {
		if e.output == nil {
			j.destination.Abort()
		}
		e.close()
		return nil, err
	}
	return e, nil
}

func (j *job) openEnds(ctx context.Context, e *ends) (err error) {
	// A wrong path is found before the destination is touched. A release needs the
	// network, and so waits until the destination has been accepted.
	isRelease := release.IsSpec(j.opts.Source)
	if !isRelease {
		if e.input, err = j.openSource(ctx, e.client); err != nil {
			return err
		}
	}
	if !j.opts.DryRun {
		if e.output, err = j.destination.Open(ctx); err != nil {
			return err
		}
	}
	if isRelease {
		e.input, err = j.openRelease(ctx, e.client)
	}
	return err
}

func (e *ends) close() {
	if e.output != nil {
		e.output.Close()
	}
	if e.input != nil && e.input.source != nil {
		e.input.source.Close()
	}
	e.client.Close()
}

func (j *job) openSource(ctx context.Context, client *fetch.Client) (*input, error) {
	switch name := j.opts.Source; {
	case fetch.IsURL(name):
		if _, err := j.usableTargets(func(target string) bool { return !slices.Contains(j.rules.Unbuilt, target) }); err != nil {
			return nil, err
		}
		return j.openURL(client, name, name)
	case name != "" && name != "-":
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			return j.openDirectory(name)
		}
		return openPath(ctx, name)
	case j.opts.Input == nil:
		return nil, fault.Usage("there is no source").WithHint("give a path, a URL, a release or a reader")
	}
	source := archive.Stream(j.opts.Input)
	return &input{source: source, name: source.Name()}, nil
}

// openURL lets the user's headers go to the host of trusted.
func (j *job) openURL(client *fetch.Client, address, trusted string) (*input, error) {
	u, err := fetch.ParseURL(address)
	if err != nil {
		return nil, err
	}
	host, err := fetch.ParseURL(trusted)
	if err != nil {
		return nil, err
	}
	client.Trust(host)
	o := j.opts
	opts := archive.URLOptions{Retries: o.Retries, StallTimeout: o.StallTimeout, Connections: o.Connections, OnNote: j.note}
	if fetch.IsSameOrigin(u, host) {
		opts.Header = o.Header
	}
	source, err := archive.OpenURL(address, opts)
	return &input{source: source, name: fetch.Redact(u), version: release.VersionOf(path.Base(u.Path))}, err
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
	return &input{source: source, name: name, version: release.VersionOf(filepath.Base(name))}, nil
}

// explain says what to do when a listing names a file that is not there.
func (in *input) explain(err error) error {
	if in.release == nil || !fetch.IsMissing(err) {
		return err
	}
	return fault.Failed("the %s tarball of %s is listed, but not published: %w", in.release.Tarball, in.release.Version, err).
		WithHint(`--tarball can be one of: %s; "rocm-prune releases" lists other versions`, strings.Join(in.release.Tarballs, ", "))
}
