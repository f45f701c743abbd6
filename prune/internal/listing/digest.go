package listing

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// maxDigestFile limits a .sha256 file, which should hold only one line.
const maxDigestFile = 4 << 10

var hexDigest = regexp.MustCompile(`(?:^|[\s:=])([0-9a-f]{64})(?:\s|$)`)

// ReadDigest returns the tarball's SHA-256 in hex, or "" if the listing offers
// none. A digest that is listed but cannot be read is an error.
func (t *Tarball) ReadDigest(ctx context.Context, client *fetch.Client) (string, error) {
	if t.Digest == nil {
		return "", nil
	}
	const remedy = "run again later, or give the tarball's digest with --sha256"
	data, _, err := client.Page(ctx, t.Digest, maxDigestFile)
	if err != nil {
		return "", fault.OrHint(fmt.Errorf("the listed digest cannot be read: %w", err), remedy)
	}
	digest, err := parseDigest(data)
	if err != nil {
		return "", fault.Failed("cannot use the listed digest %s: %w", fetch.Redact(t.Digest), err).WithHint(remedy)
	}
	return digest, nil
}

// parseDigest extracts the SHA-256 from the output of sha256sum, shasum or
// PowerShell. There must be exactly one.
func parseDigest(data []byte) (string, error) {
	data, err := text.Decode(data)
	if err != nil {
		return "", err
	}
	found := hexDigest.FindAllStringSubmatch(strings.ToLower(string(data)), 2)
	if len(found) != 1 || len(data) > maxDigestFile {
		return "", errors.New("it does not hold exactly one SHA-256")
	}
	return found[0][1], nil
}
