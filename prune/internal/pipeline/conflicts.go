package pipeline

import (
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
	"github.com/rocm-prune/rocm-prune/prune/internal/source"
)

// checkConflicts refuses values that are out of range, and options that do not go together.
func checkConflicts(s Settings, job Job) error {
	if err := checkLimits(job.Environment); err != nil {
		return err
	}
	if err := checkWheels(s, job.Source); err != nil {
		return err
	}
	hasDigest, index := job.Reading.SHA256 != "", job.Reading.Index
	switch flag := flagOfReleases(s, job.MaxAge); {
	case flag != "" && job.Source.Kind != source.Release:
		return fault.Usage("%s applies only when SOURCE is a release", flag).
			WithHint("leave it out, or name a release, such as stable or nightly")
	case s.Seek && hasDigest && !index.IsSet():
		return source.ErrSeekAndDigest()
	case job.Source.Kind == source.Directory && (hasDigest || index.IsSingle()):
		return fault.Usage("--sha256 and --index need an archive, and %s is a directory", s.Source).
			WithHint("leave them out")
	}

	own := osfile.Use{Path: s.Source}
	if out := job.Destination; job.Source.Kind == source.Directory && out.Use().IsSame(own) {
		return fault.Usage("the output is the input: SOURCE and %s are the same directory", out.Use().Role).
			WithHint("to slim it where it lies, give --in-place instead; or write to another name")
	}
	inputs := []osfile.Use{{Role: "--rules", Path: s.RulesFile}}
	if job.Source.Kind != source.Release {
		inputs = append(inputs, osfile.Use{Role: "SOURCE", Path: s.Source, Stream: job.Stdin})
	}
	return osfile.CheckDistinct(inputs, []osfile.Use{job.Destination.Use(), {Role: "--index", Path: index.File()}})
}

// checkWheels refuses a source that cannot have wheels, and the flags that are about one tarball.
func checkWheels(s Settings, from source.Source) error {
	conflict := func(flag string) error {
		return fault.Usage("%s is for a tarball, and does not go with --wheels", flag).
			WithHint("leave it out, as wheels fetch only what is kept anyway; " +
				"an install of wheels moves to a tarball with --wheels=false")
	}
	switch {
	case !s.Wheels:
		return nil
	case from.Kind == source.Stream, from.Kind == source.File, from.Kind == source.URL:
		return fault.Usage("with --wheels, SOURCE is a release or a folder of wheels").
			WithHint("name a release, such as stable; --mirror takes the URL of a package index")
	case s.SHA256 != "":
		return conflict("--sha256")
	case s.Seek:
		return conflict("--seek")
	case s.Tarball != "":
		return conflict("--tarball")
	case s.Index != "":
		return conflict("--index")
	}
	return nil
}

func checkLimits(env Environment) error {
	network, out := env.Network, env.Destination
	switch {
	case out.Threads < 0, network.Connections < 0, network.StallTimeout < 0, network.LimitRate < 0,
		env.MaxAge < 0, out.MaxSize < 0:
		return fault.Usage("--threads, --connections, --stall-timeout, --limit-rate, --max-age and --max-size " +
			"cannot be negative")
	case network.Connections > fetch.MaxConnections:
		return fault.Usage("--connections %d is past the limit of %d", network.Connections, fetch.MaxConnections)
	}
	return fetch.CheckHeader(network.Header)
}

// flagOfReleases returns a flag that is set and means something only for a release, or "".
func flagOfReleases(s Settings, maxAge time.Duration) string {
	switch {
	case s.Mirror != "":
		return "--mirror"
	case s.Platform != "" && !s.Wheels: // a folder may have the wheels of both platforms
		return "--platform"
	case s.Tarball != "":
		return "--tarball"
	case maxAge != 0:
		return "--max-age"
	}
	return ""
}
