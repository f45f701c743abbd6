package fetch

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// IsURL reports whether s is meant as a URL rather than a path. That includes
// the typo "https:/host".
func IsURL(s string) bool {
	s = text.Fold(s)
	scheme, _, ok := strings.Cut(s, "://")
	return ok && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\.`) || strings.HasPrefix(s, "http:/") || strings.HasPrefix(s, "https:/")
}

// ParseURL checks a URL that a user gave. Its errors do not repeat the URL,
// which may hold a secret.
func ParseURL(s string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(s))
	switch {
	case err != nil && IsURL(s):
		return nil, fault.Usage("the URL is not well formed").WithHint("write special characters as %%XX, also in a password")
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return nil, fault.Usage("a URL must start with http:// or https:// and a host").
			WithHint("for another protocol, pipe the file in")
	}
	return u, nil
}

// Redact returns u without credentials and query, as it may be shown or stored.
func Redact(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// These find the secrets of a URL that was typed without its scheme. A name
// before an @ counts only with a password or a domain, since "job@2/file" is a
// plausible path.
var (
	bareCredentials = regexp.MustCompile(`^(?:\w*//)?(?:[^/\\:?]{2,}:.*@|` +
		`[^/\\:?]+@([\w.-]+\.(?:[A-Za-z]+|\d+\.\d+\.\d+)[:/]))`)
	bareQuery = regexp.MustCompile(`^([\w-]+[.:][^?]*/[^?]*)\?.+|\?.*=.*`)
)

// Shown returns what a user gave as a path or URL in a form that is safe to
// print. A URL loses its credentials and query, even if it lacks its scheme.
func Shown(given string) string {
	if !IsURL(given) {
		return bareQuery.ReplaceAllString(bareCredentials.ReplaceAllString(given, "$1"), "$1")
	}
	if u, err := ParseURL(given); err == nil {
		return Redact(u)
	}
	return "a URL"
}

// CheckHasScheme refuses a path that looks like a URL with secrets but without
// its scheme. Call it for a path that does not exist, before any message repeats it.
func CheckHasScheme(path string) error {
	if shown := Shown(path); shown != path {
		return fault.Usage("%s is neither a file nor a whole URL", shown).
			WithHint("a URL starts with https:// or http://")
	}
	return nil
}

// WithoutSecrets returns u as it may be stored for a later run, or "" if it needs credentials or a query.
func WithoutSecrets(u *url.URL) string {
	if u.User != nil || u.RawQuery != "" {
		return ""
	}
	return Redact(u)
}

var (
	headerName  = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")
	headerValue = regexp.MustCompile(`^[^\x00-\x08\x0a-\x1f\x7f]*$`)
)

// CheckHeader refuses a user's headers that cannot be sent, or that would change
// which bytes come back. Its errors do not repeat a value.
func CheckHeader(header http.Header) error {
	for name, values := range header {
		switch {
		case !headerName.MatchString(name), slices.ContainsFunc(values, func(v string) bool { return !headerValue.MatchString(v) }):
			return fault.Usage("a header has a character that HTTP does not allow").WithHint("write each on one line, as in 'Name: value'")
		case slices.Contains([]string{"Range", "If-Range", "Accept-Encoding"}, http.CanonicalHeaderKey(name)):
			return fault.Usage("the header %s is set by rocm-prune itself", name).WithHint("leave it out")
		}
	}
	return nil
}
