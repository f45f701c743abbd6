package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/gpu"
	"github.com/rocm-prune/rocm-prune/prune/internal/listing"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Settings is what to read and what to keep, as the user has typed it. prune.Options describes each field.
type Settings struct {
	Source                    string
	Targets, Only, Keep, Drop []string
	Kpack                     rules.Kpack
	Profile, RulesFile        string
	AllowUnknown              bool
	AllowMissing              bool
	StripComponents           int
	Prefix                    string

	SHA256                string
	Index, DefaultIndex   string
	Seek, Wheels          bool
	Mirror, DefaultMirror string
	Platform, Tarball     string
}

// Environment is the part of a job that needs no parsing: where the result goes, and how the work is done.
type Environment struct {
	Destination Destination
	Stdin       io.Reader
	Network     archive.URLOptions
	MaxAge      time.Duration
	Events

	// VetDirectory may refuse the tree of a directory source. It returns the tree's version, or "".
	VetDirectory func(ctx context.Context, root string, job Job) (version string, err error)
}

// Events is how a job tells what it does. No field may be nil.
type Events struct {
	Note, Warn func(string)
	Decided    func(plan.Decision)
	Progress   func(archive.Progress)
	Restarted  func() // the entries are about to be judged again, and their warnings raised again
}

// A Job is a call that has been checked and parsed. It has no methods, and a copy may be given other Events.
type Job struct {
	Environment
	Source  source.Source
	Reading source.Options
	Rules   *rules.Rules
	Filter  *rules.Filter
	Move    plan.Move
}

// NewJob parses the settings, and reports every usage error that can be found without reading the source.
func NewJob(ctx context.Context, s Settings, env Environment) (job Job, err error) {
	job.Environment = env
	if job.Source, err = source.Parse(s.Source); err != nil {
		return Job{}, err
	}
	if job.Reading, err = parseReading(s, job.Source, env); err != nil {
		return Job{}, err
	}
	if err := checkConflicts(s, job); err != nil {
		return Job{}, err
	}
	if job.Destination.Format, err = env.Destination.ResolveFormat(); err != nil {
		return Job{}, err
	}
	if job.Move, err = plan.NewMove(s.StripComponents, s.Prefix); err != nil {
		return Job{}, err
	}
	if job.Rules, err = rules.Load(ctx, s.RulesFile); err != nil {
		return Job{}, err
	}
	if job.Filter, err = newFilter(ctx, job.Rules, s, env.Warn); err != nil {
		return Job{}, err
	}

	job.Reading.Filter = job.Filter
	job.Reading.Query.Rules, job.Reading.Query.Selection = job.Rules, job.Filter.Policy().Selection
	job.Reading.VetDirectory = func(ctx context.Context, root string) (string, error) {
		return env.VetDirectory(ctx, root, job)
	}
	return job, nil
}

func newFilter(ctx context.Context, rs *rules.Rules, s Settings, warn func(string)) (*rules.Filter, error) {
	selection, err := gpu.Select(ctx, rs, s.Targets, s.AllowUnknown, warn)
	if err != nil {
		return nil, err
	}
	return rs.NewFilter(rules.Policy{
		Selection: selection, Kpack: s.Kpack, Profile: s.Profile, Only: s.Only, Keep: s.Keep, Drop: s.Drop,
	})
}

func parseReading(s Settings, from source.Source, env Environment) (source.Options, error) {
	if canHaveIndex := !s.Wheels && !from.IsStdin() && from.Kind != source.Directory; canHaveIndex {
		s.Index = cmp.Or(s.Index, s.DefaultIndex)
	}
	index, err := source.ParsePlace(s.Index)
	if err != nil {
		return source.Options{}, err
	}
	digest, err := parseDigest(s.SHA256)
	if err != nil {
		return source.Options{}, err
	}
	return source.Options{
		Query: listing.Query{
			Mirror: cmp.Or(s.Mirror, s.DefaultMirror), Tarball: strings.TrimSpace(s.Tarball),
			AllowUnknown: s.AllowUnknown, MaxAge: env.MaxAge, Warn: env.Warn,
		},
		Platform: s.Platform, AllowMissing: s.AllowMissing, SHA256: digest, Index: index, Seek: s.Seek,
		Wheels: s.Wheels, WantsSHA256: env.Destination.Digest && !s.Wheels, IsDryRun: env.Destination.DryRun,
		Output: env.Destination.File + env.Destination.Directory,
		Stdin:  env.Stdin, Network: env.Network, Note: env.Note, Warn: env.Warn,
	}, nil
}

// parseDigest returns a SHA-256 in lower-case hex. It also accepts a line of sha256sum's output, and the
// "sha256:" prefix of container registries.
func parseDigest(s string) (string, error) {
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(strings.TrimLeft(s, "\ufeff \t")), "sha256:"))
	if len(words) == 0 {
		return "", nil
	}
	if digest, err := hex.DecodeString(words[0]); err != nil || len(digest) != sha256.Size {
		return "", fault.Usage("the value of --sha256 is not a SHA-256").WithHint("it takes 64 hex digits")
	}
	return words[0], nil
}
