package prune

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/release"
	"github.com/rocm-prune/rocm-prune/internal/source"
)

// openSource opens any source but a release, which needs the network and so
// waits until the destination has been accepted.
func (r *run) openSource() (err error) {
	o := &r.opts
	r.client = fetch.NewClient(fetch.Options{
		Header: o.Header, Retries: o.Retries, Stall: o.StallTimeout, Connections: o.Connections, Note: r.note,
	})
	switch {
	case r.query != nil:
		return nil
	case fetch.IsURL(o.Source):
		u, err := fetch.ParseURL(o.Source)
		if err == nil {
			r.client.Trust(u)
			r.useURL(u)
		}
		return err
	case o.Source != "" && o.Source != "-":
		if r.source, err = source.Local(o.Source); err != nil {
			return err
		}
		r.name(filepath.Base(o.Source))
	case o.Input == nil:
		return fault.Usage("there is no source").WithHint("give a path, a URL, a release or a reader")
	default:
		r.source = source.Stream(o.Input)
		r.name("")
	}
	return nil
}

func (r *run) useURL(u *url.URL) {
	r.source = source.Remote(r.client, u)
	r.name(path.Base(u.Path))
}

// name puts the source into the report.
func (r *run) name(fileName string) {
	r.report.Source = r.source.Name()
	if tarball, ok := release.ParseName(fileName); ok {
		r.report.Version = tarball.Version.String()
	}
}

// checkNotInput must come before anything is written, even the sign of a failure.
func (r *run) checkNotInput() error {
	stat := func(path string, stream any) (info fs.FileInfo) {
		if f, ok := stream.(*os.File); path != "" && path != "-" {
			info, _ = os.Stat(path) // nil if there is no such file
		} else if ok {
			info, _ = f.Stat()
		}
		return info
	}
	o := &r.opts
	in, out := stat(o.Source, o.Input), stat(o.OutputFile, o.Output)
	if in != nil && out != nil && in.Mode().IsRegular() && os.SameFile(in, out) && !o.DryRun && o.Directory == "" {
		return fault.Usage("the output is the input").WithHint("write to another name")
	}
	return nil
}

func (r *run) findRelease(ctx context.Context) error {
	if r.query == nil {
		return nil
	}
	releases, err := r.query.Find(ctx, r.client)
	if err != nil {
		return err
	}
	r.release = &releases[0]
	r.useURL(r.release.URL)
	r.note(fmt.Sprintf("%s is %s: %s", r.query.Spec, r.release.Version, r.source.Name()))
	if r.release.Family != release.Multiarch && r.query.Tarball == "" {
		r.note(fmt.Sprintf("the %s tarball has all the targets, and is a smaller download than multiarch", r.release.Family))
	}
	return nil
}

// explainMissing says what to do when a listing names a file that is not there.
func (r *run) explainMissing(err error) error {
	if r.release == nil || !fetch.IsMissing(err) {
		return err
	}
	return fault.Failed("the %s tarball of %s is listed, but not published: %w", r.release.Family, r.release.Version, err).
		WithHint(`--tarball can be one of: %s; "rocm-prune releases" lists other versions`, strings.Join(r.release.Families, ", "))
}
