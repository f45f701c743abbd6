package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/release"
	"github.com/rocm-prune/rocm-prune/prune"
)

type releaseRow struct {
	Version  string   `json:"version"`
	Channel  string   `json:"channel"`
	Platform string   `json:"platform"`
	Tarball  string   `json:"tarball"`
	URL      string   `json:"url"`
	Size     int64    `json:"size,omitempty"`
	Date     string   `json:"date,omitempty"`
	Tarballs []string `json:"tarballs"`
}

func newReleasesCommand(c *console) *cobra.Command {
	var (
		o       prune.Options
		headers []string
		limit   int
		asJSON  bool
	)
	command := &cobra.Command{
		Use:     "releases [SPEC]",
		Short:   "List releases, newest first, without downloading one",
		Long:    "SPEC is a release as in SOURCE, and defaults to stable. Each line has a version, a date and a URL.",
		Example: "  rocm-prune releases nightly --limit 1 --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			o.Source = cmp.Or(strings.Join(nonBlank(args), ""), release.Stable)
			if o.Header, err = parseHeaders(headers); err != nil {
				return err
			}
			found, err := findReleases(command.Context(), c, &o)
			if err != nil {
				return err
			} else if limit > 0 {
				found = found[:min(limit, len(found))]
			}
			return printReleases(found, asJSON)
		},
	}
	flags := command.Flags()
	flags.Var(number(&limit, 0), "limit", "list only the newest N")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.VarP(list(&o.Targets, "LIST"), "targets", "t", "show the tarball that a run for these GPUs would take (default: multiarch)")
	addLookupFlags(flags, &o)
	addNetworkFlags(flags, &o, &headers)
	addRulesFlag(flags, &o.RulesFile)
	return command
}

func findReleases(ctx context.Context, c *console, o *prune.Options) ([]release.Release, error) {
	spec, err := release.ParseSpec(o.Source)
	if err == nil && spec == nil {
		err = fault.Usage("%q is not a release", o.Source).WithHint("give stable, rc, nightly, dev, a line such as stable@7.14, or a version")
	}
	if err = cmp.Or(err, fetch.CheckHeader(o.Header)); err != nil {
		return nil, err
	}
	rs, selection, err := selectTargets(ctx, c, o)
	if err != nil {
		return nil, err
	}
	query := release.Query{
		Spec: spec, Rules: rs, Selection: selection,
		Mirror: mirror(o.Mirror), Platform: o.Platform, Tarball: o.Tarball, MaxAge: o.MaxAge, Warn: c.warn,
	}
	if err := query.Check(); err != nil {
		return nil, err
	}
	client := fetch.NewClient(fetch.Options{Header: o.Header, Retries: o.Retries, Stall: o.StallTimeout, Note: c.note})
	defer client.Close()
	return query.Find(ctx, client)
}

func printReleases(found []release.Release, asJSON bool) error {
	var rows []releaseRow
	var table [][]string
	for _, r := range found {
		row := releaseRow{r.Version.String(), r.Version.Channel(), r.Platform, r.Family, fetch.Redact(r.URL), r.Size, "", r.Families}
		if !r.Date().IsZero() {
			row.Date = r.Date().Format(time.DateOnly)
		}
		rows, table = append(rows, row), append(table, []string{row.Version, cmp.Or(row.Date, "-"), row.URL})
	}
	if asJSON {
		return printJSON(rows)
	}
	return printTable(table)
}
