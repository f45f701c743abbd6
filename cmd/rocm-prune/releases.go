package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/prune"
	"github.com/rocm-prune/rocm-prune/prune/release"
)

type releaseRow struct {
	Version  string   `json:"version"`
	Channel  string   `json:"channel"`
	Platform string   `json:"platform"`
	Tarball  string   `json:"tarball,omitempty"`
	URL      string   `json:"url"`
	Size     int64    `json:"size,omitempty"`
	Date     string   `json:"date,omitempty"`
	Tarballs []string `json:"tarballs,omitempty"`
	Wheels   []string `json:"wheels,omitempty"`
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
		Args:    cobra.MatchAll(cobra.MaximumNArgs(1), noURLs),
		RunE: func(command *cobra.Command, args []string) (err error) {
			o.Source = cmp.Or(strings.Join(nonBlank(args), ""), "stable")
			o.Header, err = parseHeaders(headers)
			if err != nil {
				return err
			}
			found, err := listReleases(command.Context(), c, &o)
			if err != nil {
				return err
			}
			if limit > 0 {
				found = found[:min(limit, len(found))]
			}
			return printReleases(found, asJSON)
		},
	}
	flags := command.Flags()
	flags.Var(number(&limit, 0), "limit", "list only the newest N")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.VarP(list(&o.Targets, "LIST"), "targets", "t", "show the tarball that a run for these GPUs would take (default: multiarch)")
	flags.BoolVar(&o.Wheels, "wheels", false,
		"list the releases that have all needed wheels; --mirror is then a package index")
	addAllowUnknownFlag(flags, &o.AllowUnknown)
	addLookupFlags(flags, &o)
	addNetworkFlags(flags, &o, &headers)
	addRulesFlag(flags, &o.RulesFile)
	return command
}

func listReleases(ctx context.Context, c *console, o *prune.Options) ([]release.Release, error) {
	return release.List(ctx, o.Source, release.Options{
		Targets: o.Targets, RulesFile: o.RulesFile, AllowUnknown: o.AllowUnknown,
		Mirror: mirror(o.Mirror), Platform: o.Platform, Tarball: o.Tarball, MaxAge: o.MaxAge, Wheels: o.Wheels,
		Retries: o.Retries, StallTimeout: o.StallTimeout, Header: o.Header, OnNote: c.note, OnWarning: c.warn,
	})
}

func printReleases(found []release.Release, asJSON bool) error {
	var rows []releaseRow
	var table [][]string
	for _, r := range found {
		row := releaseRow{r.Version, r.Channel, r.Platform, r.Tarball, r.URL, r.Size, "", r.Tarballs, r.Wheels}
		if !r.Date.IsZero() {
			row.Date = r.Date.Format(time.DateOnly)
		}
		rows, table = append(rows, row), append(table, []string{row.Version, cmp.Or(row.Date, "-"), row.URL})
	}
	if asJSON {
		return printJSON(rows)
	}
	return printTable(table)
}
