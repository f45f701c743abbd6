package prune_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
	"github.com/rocm-prune/rocm-prune/prune"
)

func TestATarballOverHTTPSTakesNoIndexOverHTTP(t *testing.T) {
	t.Parallel()
	tarball := sample.Gzip(sample.Tar(sample.ROCm("gfx1151")...))
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(tarball))
	}))
	defer secure.Close()
	shelf := origin.Start(origin.Config{})
	defer shelf.Close()
	report, err := prune.Run(t.Context(), prune.Options{
		Source: secure.URL + "/r.tar.gz", Index: shelf.URL + "/", HTTPClient: secure.Client(),
		Targets: []string{"gfx1151"}, OutputFile: filepath.Join(t.TempDir(), "out.tar"),
	})
	if err != nil || shelf.Requests.Load() > 0 || !strings.Contains(fmt.Sprint(report.Warnings), "from https to http") {
		t.Errorf("got %v, with %d requests to the shelf and the warnings %q", err, shelf.Requests.Load(),
			report.Warnings)
	}
}
