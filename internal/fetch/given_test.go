package fetch

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
)

func TestShownHidesSecretsWithOrWithoutAScheme(t *testing.T) {
	for given, want := range map[string]string{
		"https://al:SECRET@example.com/r.tgz?t=SECRET": "https://example.com/r.tgz",
		"https://al:50%SECRET@example.com/r.tgz":       "a URL",
		"al:SECRET@example.com:8080/r.tgz?t=SECRET":    "example.com:8080/r.tgz",
		"al:SE/CR@ET?@mirror/r.tgz":                    "mirror/r.tgz",
		"al:SECRET@mirror":                             "mirror",
		"//al:SECRET@mirror/":                          "mirror/",
		"https//al:SECRET@mirror/":                     "mirror/",
		"SECRET@example.com/r.tgz":                     "example.com/r.tgz",
		"example.com/r.tgz?SECRET":                     "example.com/r.tgz",
		"mirror/r.tgz?mail=a@b&sig=SECRET":             "mirror/r.tgz",
		"stable@7.14":                                  "stable@7.14",
		"job@2/rocm.tar.gz":                            "job@2/rocm.tar.gz",
		`C:\job@2\rocm.tar.gz`:                         `C:\job@2\rocm.tar.gz`,
		"/srv/a:b@c/what?.tar":                         "/srv/a:b@c/what?.tar",
	} {
		if got := Shown(given); got != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestAMalformedProxyVariableIsNamed(t *testing.T) {
	server := origin.Start(origin.Config{Content: []byte("content")})
	defer server.Close()
	t.Setenv("HTTP_PROXY", "")
	for value, isGood := range map[string]bool{
		"http://bob:50%SECRET@127.0.0.1:1": false, "bob:SECRET#@127.0.0.1:1": false,
		"http://bob:12/SECRET@127.0.0.1:1": false,
		"htp://127.0.0.1:1":                false, "http://": false,
		"127.0.0.1:1": true, "http://bob:50%25@127.0.0.1:1/": true, "socks5://127.0.0.1:1": true,
	} {
		t.Setenv("http_proxy", value)
		_, err := download(server.URL, Options{}) // net/http uses no proxy for loopback
		if isGood != (err == nil) {
			t.Errorf("%s: got %v", value, err)
		} else if !isGood && (!strings.Contains(err.Error(), "http_proxy") || strings.Contains(err.Error(), "SECRET")) {
			t.Errorf("%s: the message is %v", value, err)
		}
	}
}

func TestARedirectNeverLeavesHTTPS(t *testing.T) {
	plain := origin.Start(origin.Config{Content: []byte("content")})
	defer plain.Close()
	secure := httptest.NewTLSServer(http.RedirectHandler(plain.URL+"/?SECRET", http.StatusFound))
	defer secure.Close()
	_, err := download(secure.URL, Options{HTTPClient: secure.Client()})
	if !errors.Is(err, errLeavesHTTPS) || errors.Is(err, ErrGaveUp) || strings.Contains(err.Error(), "SECRET") {
		t.Errorf("got %v", err)
	}
	if plain.Requests.Load() > 0 || fault.Hint(err) == "" {
		t.Errorf("%d plain requests, and the hint %q", plain.Requests.Load(), fault.Hint(err))
	}
}

func TestTheAdviceOnCertificatesSuitsTheSystem(t *testing.T) {
	for system, want := range map[string]string{"linux": "SSL_CERT_FILE", "windows": "certutil", "darwin": "keychain"} {
		if hint := certificateHint(system); !strings.Contains(hint, want) {
			t.Errorf("%s: got %s", system, hint)
		}
	}
}
