package release

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

func TestAListingsLinksNeverLeaveHTTPS(t *testing.T) {
	name := linux("multiarch-10.1.0")
	for links, isRefused := range map[string]bool{
		"http://127.0.0.1:1/" + name:                     true,
		name + " http://127.0.0.1:1/" + name + ".sha256": true,
		// As a server behind a TLS proxy writes its own address.
		"http://HOST/" + name:                   false,
		name + " http://127.0.0.1:1/about.html": false,
	} {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for link := range strings.FieldsSeq(strings.ReplaceAll(links, "HOST", r.Host)) {
				fmt.Fprintf(w, "<a href=%q>x</a>", link)
			}
		}))
		found, err := Find(t.Context(), "stable",
			Options{Mirror: server.URL, Platform: "linux", HTTPClient: server.Client()})
		server.Close()
		if isRefused && !strings.Contains(fmt.Sprint(err), "from https to http") ||
			!isRefused && found.URL != server.URL+"/"+name {
			t.Errorf("%s: got %s, %v", links, found.URL, err)
		}
	}
}

func TestMaxAgeFailsWithoutADate(t *testing.T) {
	_, err := find(t, "stable", "", Options{MaxAge: time.Hour}, serve("links", linux("multiarch-10.1.0")))
	if !errors.Is(err, fault.ErrUnfit) {
		t.Errorf("got %v", err)
	}
}

func TestALookupKeepsTheHintOfItsCause(t *testing.T) {
	for status, want := range map[int]string{407: "HTTPS_PROXY", 401: "credentials", 503: "proxy", 404: "--mirror"} {
		_, err := find(t, "stable", "", Options{},
			func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		if !strings.Contains(fault.Hint(err), want) {
			t.Errorf("%d: got %v, with the hint %q", status, err, fault.Hint(err))
		}
	}
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	if _, err := Find(t.Context(), "stable", Options{Mirror: untrusted.URL}); !strings.Contains(fault.Hint(err),
		"certificate") {
		t.Errorf("got %v, with the hint %q", err, fault.Hint(err))
	}
}

func TestABucketNamedInThePathIsListed(t *testing.T) {
	name := linux("multiarch-10.1.0")
	got, err := find(t, "stable", "", Options{}, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/":
			fmt.Fprint(w, "<ListAllMyBucketsResult/>")
		case r.URL.Path == "/v4/" && r.URL.Query().Get("prefix") == "tarball/":
			fmt.Fprintf(w, "<ListBucketResult><Contents><Key>tarball/%s</Key></Contents></ListBucketResult>", name)
		default:
			http.NotFound(w, r)
		}
	})
	if err != nil || got.path != "/v4/tarball/"+name {
		t.Errorf("got %s, %v", got.path, err)
	}
}
