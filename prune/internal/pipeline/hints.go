package pipeline

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Explain prepares an error for return from a public function. If ctx has
// ended, it returns the context's cause. Otherwise it adds a hint that names
// the command's flags, where it knows one.
func Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if remedy := remedyFor(err); remedy != "" {
		return fault.Failed("%w", err).WithHint("%s", remedy)
	}
	if remedy := networkRemedy(err); remedy != "" {
		return fault.OrHint(err, remedy)
	}
	return err
}

// remedyFor returns a hint that replaces the error's own, or "" to keep the
// error's own.
func remedyFor(err error) string {
	target, isTarget := errors.AsType[*rules.TargetError](err)
	_, isDigest := errors.AsType[*archive.DigestError](err)
	switch {
	case isTarget && target.WellFormed:
		return strings.TrimSpace(target.Hint() + " For a GPU newer than this release, add --allow-unknown")
	case isTarget && target.Nearest == "":
		return `"rocm-prune targets" lists them, and finds one by product name`
	case isDigest && fault.Hint(err) == "":
		return "the input is not the file that --sha256 pins; if that is intended, change the pin"
	case errors.Is(err, archive.ErrIndexMismatch):
		return "the tarball or the index is damaged or has changed; delete the index, or run without --index"
	case errors.Is(err, archive.ErrEntry):
		return "leave it out with --drop, or write a tar with -o"
	}
	return ""
}

func networkRemedy(err error) string {
	status, isStatus := errors.AsType[*fetch.StatusError](err)
	switch {
	case errors.Is(err, fetch.ErrGaveUp):
		return "check the network and any proxy, or raise --retries or --stall-timeout"
	case !isStatus:
		return ""
	case status.Code == http.StatusUnauthorized:
		return "give credentials, as with -H 'Authorization: Bearer TOKEN'"
	case status.Code == http.StatusForbidden:
		return `AMD's hosts answer 403 for a file that is not published: see "rocm-prune releases"; ` +
			`a private mirror may need -H`
	}
	return `check the URL; "rocm-prune releases" lists what is published`
}
