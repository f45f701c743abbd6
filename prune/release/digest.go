package release

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// maxDigestFile is far above a line of sha256sum.
const maxDigestFile = 4 << 10

var hexDigest = regexp.MustCompile(`(?:^|[\s:=])([0-9a-f]{64})(?:\s|$)`)

func readDigest(ctx context.Context, client *fetch.Client, u *url.URL) (string, error) {
	data, _, err := client.Page(ctx, u, maxDigestFile)
	if err != nil {
		return "", err
	}
	return parseDigest(data)
}

// parseDigest finds the one SHA-256 in what sha256sum, shasum or PowerShell has written.
func parseDigest(data []byte) (string, error) {
	data, err := text.Decode(data)
	if err != nil {
		return "", err
	}
	found := hexDigest.FindAllStringSubmatch(strings.ToLower(string(data)), 2)
	if len(found) != 1 || len(data) > maxDigestFile {
		return "", errors.New("it does not hold one SHA-256")
	}
	return found[0][1], nil
}
