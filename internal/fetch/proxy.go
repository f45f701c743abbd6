package fetch

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
)

const proxyHint = "check HTTPS_PROXY and HTTP_PROXY; credentials go in as http://USER:PASSWORD@HOST:PORT"

// A proxyVariableError is the name of a variable that holds no proxy's URL. It
// leaves out the value, which may have a password.
type proxyVariableError string

func (e proxyVariableError) Error() string {
	return "the variable " + string(e) + " does not hold a well-formed URL of a proxy"
}

// proxyFor is http.ProxyFromEnvironment, but refuses a malformed variable.
// net/http would ignore it, and connect without the proxy.
func proxyFor(request *http.Request) (*url.URL, error) {
	name := strings.ToUpper(request.URL.Scheme) + "_PROXY"
	if os.Getenv(name) == "" {
		name = strings.ToLower(name)
	}
	if value := os.Getenv(name); value != "" && !isProxyURL(value) {
		return nil, proxyVariableError(name)
	}
	return http.ProxyFromEnvironment(request)
}

func isProxyURL(value string) bool {
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	u, err := url.Parse(value)
	if err != nil || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
		return false
	}
	// With a bare / or # in the password, as in "bob:12/34@host", the user's name is read as the host.
	hasLostItsHost := strings.Contains(value, "@") && u.User == nil
	return u.Hostname() != "" && !hasLostItsHost
}

// isProxyUnreachable reports whether no connection to the proxy could be made.
func isProxyUnreachable(cause error) bool {
	e, ok := errors.AsType[*net.OpError](cause)
	return ok && e.Op == "proxyconnect"
}
