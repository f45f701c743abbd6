package release

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
)

const someDigest = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func TestTheProposedNamesAndTheirDigests(t *testing.T) {
	const family = "rocm-sdk-gfx110X-10.3.0-linux.tar.gz"
	names := []string{
		family + ".sha256", "rocm-sdk-10.3.0-linux.tar.gz", "rocm-sdk-lite-10.4.0-linux.tar.gz", "rocm-sdk-10.4.0-windows.zip",
		family, "rocm-sdk-gfx1100-10.3.0-linux.tar.gz", "rocm-sdk-gfx1100-10.3.0-linux.tar.gz.sha256", linux("multiarch-10.2.0"),
	}
	for _, form := range []string{"script", "links", "bucket", "text"} {
		host := func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasSuffix(r.URL.Path, family+".sha256"):
				fmt.Fprintf(w, "%s  %s\n", someDigest, family)
			case strings.HasSuffix(r.URL.Path, ".sha256"):
				fmt.Fprint(w, "<html>sign in</html>")
			case form == "text":
				fmt.Fprint(w, strings.Join(names, "\n"))
			default:
				serve(form, names...)(w, r)
			}
		}
		for _, tt := range []struct{ targets, tarball, digest, failure string }{
			{"gfx1101", "gfx110X", someDigest, ""}, {"gfx942", "multiarch", "", ""}, {"gfx1100", "gfx1100", "", "does not hold exactly one SHA-256"},
		} {
			f, err := find(t, "stable", tt.targets, Options{}, host)
			if tt.failure != "" {
				if !strings.Contains(fmt.Sprint(err), tt.failure) {
					t.Errorf("%s, %s: got %v", form, tt.targets, err)
				}
			} else if err != nil || f.Version != "10.3.0" || f.Tarball != tt.tarball || f.SHA256 != tt.digest ||
				f.warnings != "" {
				t.Errorf("%s, %s: got %+v, %v", form, tt.targets, f, err)
			}
		}
	}
}

func TestNotPublishedIsToldFromAFailure(t *testing.T) {
	host := serve("links", linux("gfx1151-10.1.0"), "therock-dist-windows-gfx1151-10.2.0.tar.gz")
	for _, tt := range []struct{ source, targets string }{{"7.1.0", "gfx1151"}, {"stable", "gfx942"}} {
		if _, err := find(t, tt.source, tt.targets, Options{}, host); !errors.Is(err, ErrNotPublished) {
			t.Errorf("%v: got %v", tt, err)
		}
	}
	server := httptest.NewServer(host)
	defer server.Close()
	if _, err := List(t.Context(), "stable", Options{Mirror: server.URL, Platform: "linux,windows", Tarball: "gfx1151"}); !errors.Is(err, ErrNotPublished) {
		t.Errorf("for both systems: got %v", err)
	}
	if _, err := find(t, "stable", "", Options{}, http.NotFound); err == nil || errors.Is(err, ErrNotPublished) {
		t.Errorf("without a listing: got %v", err)
	}
}

func TestAnIntegratedGPUDoesNotCostTheLargeTarball(t *testing.T) {
	sysfs := t.TempDir()
	t.Setenv("ROCM_PRUNE_SYSFS", sysfs)
	oracle.Run(t, nil, "bash", "-ec", `cd "$0"; for version in 90012 120001; do
		node=class/kfd/kfd/topology/nodes/$version; mkdir -p $node; echo gfx_target_version $version >$node/properties; done`, sysfs)
	host := serve("links", linux("multiarch-10.1.0"), linux("gfx120X-all-10.1.0"))
	for targets, want := range map[string]string{"native": "gfx120X-all", "gfx90c,gfx1201": "multiarch"} {
		if f, err := find(t, "stable", targets, Options{}, host); err != nil || f.Tarball != want {
			t.Errorf("%s: got %+v, %v", targets, f, err)
		}
	}
}

func TestWaysToGiveRules(t *testing.T) {
	server := httptest.NewServer(serve("links", linux("multiarch-10.1.0"), linux("gfx131X-all-10.1.0"), linux("gfx1151-10.1.0")))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "rules.toml")
	if err := os.WriteFile(file, []byte("version = 2\n[targets]\ngfx1310 = { tarball = 'gfx131X-all' }"), 0o644); err != nil {
		t.Fatal(err)
	}
	for want, opts := range map[string]Options{
		"gfx131X-all": {RulesFile: file, Targets: []string{"gfx1310"}}, "gfx1151": {Targets: []string{"gfx1151"}},
	} {
		opts.Mirror, opts.Platform = server.URL, "linux"
		if found, err := Find(t.Context(), "stable", opts); err != nil || found.Tarball != want {
			t.Errorf("got %+v, %v, want %s", found, err, want)
		}
	}
}

func TestWheelsAreListedWithoutTheirSecrets(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.ReplaceAll(strings.Trim(r.URL.Path, "/"), "-", "_")
		for _, version := range []string{"7.14.1", "10.1.0"} {
			fmt.Fprintf(w, "<a href=%s-%s-py3-none-win_amd64.whl>x</a>", name, version)
		}
	}))
	defer server.Close()
	opts := Options{Wheels: true, Mirror: server.URL + "/?token=SECRET", Platform: "windows",
		Targets: []string{"gfx1151"}}
	found, err := List(t.Context(), "stable", opts)
	if err != nil || len(found) != 2 || found[0].Version != "10.1.0" || found[0].URL != server.URL+"/" ||
		len(found[0].Wheels) != 5 {
		t.Fatalf("got %+v, %v", found, err)
	}
	wheel := server.URL + "/rocm-sdk-device-gfx1151/rocm_sdk_device_gfx1151-10.1.0-py3-none-win_amd64.whl"
	if found[0].Wheels[2] != wheel {
		t.Errorf("got %s, want %s", found[0].Wheels[2], wheel)
	}
}
