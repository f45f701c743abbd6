package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

func linux(familyAndVersion string) string {
	return "therock-dist-linux-" + familyAndVersion + ".tar.gz"
}

// serve lists names in one of the three forms. A later name is a later upload.
func serve(form string, names ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var items []string
		switch query := r.URL.Query(); form {
		case "script":
			for i, name := range names {
				items = append(items, fmt.Sprintf(`{"name": %q, "mtime": %d.5}`, name, 1_700_000_000+i))
			}
			fmt.Fprintf(w, "<html><script>\r\nconst files = [%s];\r\nrender(files)</script>", strings.Join(items, ","))
		case "links":
			for _, name := range slices.Backward(names) {
				fmt.Fprintf(w, "<A HREF='%s'>x</a> <a href=\"./%s\">again</a>\n", url.QueryEscape(name), strings.ReplaceAll(name, "+", "&#43;"))
			}
		case "bucket":
			if r.URL.Path != "/" || query.Get("prefix") != "v4/tarball/" {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			first, _ := strconv.Atoi(strings.TrimPrefix(query.Get("continuation-token"), "a+/="))
			fmt.Fprint(w, `<?xml version="1.0"?><ListBucketResult xmlns="x">`)
			for i, name := range names[first:min(first+3, len(names))] {
				fmt.Fprintf(w, "<Contents><Key>v4/tarball/%s</Key><LastModified>2024-01-01T00:00:%02d.000Z</LastModified></Contents>", name, first+i)
			}
			fmt.Fprintf(w, "<IsTruncated>%v</IsTruncated><NextContinuationToken>a+/=%d</NextContinuationToken></ListBucketResult>", first+3 < len(names), first+3)
		}
	}
}

type found struct {
	Release
	path, warnings string
}

// find looks on loopback servers: one is a mirror, and two are the current and legacy hosts.
func find(t *testing.T, source, targets string, opts Options, hosts ...http.HandlerFunc) (f found, err error) {
	t.Helper()
	var bases []string
	for i, host := range hosts {
		server := httptest.NewServer(host)
		defer server.Close()
		bases = append(bases, server.URL+[]string{"/v4/tarball", "/legacy/tarball-multi-arch/"}[i])
	}
	channels := "version = 2\n"
	for _, name := range []string{"stable", "rc", "nightly", "dev"} {
		channels += fmt.Sprintf("[channels.%s]\nurl = %q\nlegacy_url = %q\n", name, bases[0], bases[len(bases)-1])
	}
	opts.RulesFile = filepath.Join(t.TempDir(), "rules.toml")
	if err := os.WriteFile(opts.RulesFile, []byte(channels), 0o644); err != nil {
		t.Fatal(err)
	}
	if len(hosts) == 1 {
		opts.Mirror = bases[0]
	}
	opts.Targets, opts.Retries, opts.Platform = []string{targets}, -1, cmp.Or(opts.Platform, "Linux")
	opts.OnWarning = func(s string) { f.warnings += s }
	f.Release, err = Find(context.Background(), source, opts)
	if u, _ := url.Parse(f.Download); u != nil {
		f.path = u.RequestURI()
	}
	return f, err
}

func TestEverySourceInEveryListing(t *testing.T) {
	names := []string{
		linux("multiarch-7.14.0"), linux("multiarch-7.14.1"), linux("multiarch-10.2.0"), linux("gfx110X-all-10.2.0"), linux("gfx110X-dgpu-10.2.0"),
		linux("gfx1151-10.2.0"), linux("multiarch-tests-11.0.0"), linux("multiarch-ADHOCBUILD"), linux("multiarch-12.0.0") + ".sha256",
		"therock-dist-windows-multiarch-10.3.0.tar.gz", linux("multiarch-10.1.0rc0"), linux("multiarch-7.9.0rc20251006"),
		linux("multiarch-7.15.0a20260728"), linux("multiarch-7.150.0a20260729"), linux("multiarch-10.1.0a20260811+bkc.20260814"),
		linux("multiarch-10.1.0.dev0+ffff"), linux("multiarch-10.1.0.dev0+aaaa"),
	}
	for _, form := range []string{"script", "links", "bucket"} {
		for _, tt := range []struct {
			source, targets string
			query           Options
			want            string
		}{
			{"stable", "", Options{}, "linux-multiarch-10.2.0"},
			{" Stable@7.14 ", "", Options{}, "linux-multiarch-7.14.1"},
			{"7.14.0", "gfx1151", Options{}, "linux-multiarch-7.14.0"},
			{"rc", "", Options{}, "linux-multiarch-10.1.0rc0"},
			{"latest", "", Options{}, "linux-multiarch-10.1.0a20260811%2Bbkc.20260814"},
			{"nightly@7.15", "", Options{}, "linux-multiarch-7.15.0a20260728"},
			{"nightly@7.9", "", Options{}, "linux-multiarch-7.9.0rc20251006"},
			{"10.1.0.dev0+ffff", "", Options{}, "linux-multiarch-10.1.0.dev0%2Bffff"},
			{"dev", "", Options{}, "linux-multiarch-10.1.0.dev0%2B" + map[bool]string{true: "ffff", false: "aaaa"}[form == "links"]},
			{"stable", "", Options{Platform: "windows"}, "windows-multiarch-10.3.0"},
			{"stable", "gfx1151", Options{}, "linux-gfx1151-10.2.0"},
			{"stable", "none", Options{}, "linux-gfx1151-10.2.0"},
			{"7.14.1", "none", Options{}, "linux-multiarch-7.14.1"},
			{"stable", "gfx1100", Options{}, "linux-gfx110X-dgpu-10.2.0"},
			{"stable", "gfx1100 gfx1103", Options{}, "linux-gfx110X-all-10.2.0"},
			{"stable", "gfx1100 gfx1151", Options{}, "linux-multiarch-10.2.0"},
			{"stable", "gfx1151", Options{Tarball: "MultiArch"}, "linux-multiarch-10.2.0"},
			{"stable", "", Options{Tarball: "gfx110x"}, "linux-gfx110X-all-10.2.0"},
		} {
			got, err := find(t, tt.source, tt.targets, tt.query, serve(form, names...))
			if err != nil || got.path != "/v4/tarball/therock-dist-"+tt.want+".tar.gz" {
				t.Errorf("%s: %s for %q: got %v, %v", form, tt.source, tt.targets, got.URL, err)
			}
		}
	}
}

func TestChannelsChangedHostAtDifferentVersions(t *testing.T) {
	all := serve("script", linux("multiarch-7.14.1"), linux("multiarch-10.0.0rc4"), linux("multiarch-10.0.0"), linux("multiarch-10.1.0rc0"),
		linux("multiarch-10.1.0a20260822"), linux("multiarch-10.1.0a20260823"))
	for source, legacy := range map[string]bool{
		"7.14.1": true, "10.0.0rc4": true, "10.0.0": false, "10.1.0rc0": false, "10.1.0a20260822": true, "10.1.0a20260823": false,
		"stable@7": true, "rc@10": false, "nightly": false,
	} {
		if got, err := find(t, source, "", Options{}, all, all); err != nil || strings.HasPrefix(got.path, "/legacy") != legacy {
			t.Errorf("%s: got %v, %v", source, got.URL, err)
		}
	}
}

func TestTheOldestReleasesHaveAFolderOfTheirOwn(t *testing.T) {
	legacy := func(w http.ResponseWriter, r *http.Request) {
		name := map[string]string{"/legacy/tarball/": "gfx1151-7.11.0", "/legacy/tarball-multi-arch/": "multiarch-7.14.1"}[r.URL.Path]
		serve("script", linux(name))(w, r)
	}
	for _, source := range []string{"7.11.0", "stable@7.11"} {
		if got, err := find(t, source, "gfx1151", Options{}, serve("script"), legacy); err != nil || !strings.HasPrefix(got.path, "/legacy/tarball/") {
			t.Errorf("%s: got %s, %v", source, got.path, err)
		}
	}
}

func TestANewTargetTakesItsFamilyTarball(t *testing.T) {
	var names []string
	for _, family := range strings.Fields("multiarch gfx131X-all gfx110X-all gfx110X-dgpu gfx1399 gfx101X-dgpu gfx908-dcgpu") {
		names = append(names, linux(family+"-10.1.0"))
	}
	for target, want := range map[string]string{
		"gfx1310": "gfx131X-all", "gfx1104": "gfx110X-all", "gfx1399": "gfx1399", "gfx1320": "multiarch", "gfx1013": "multiarch", "gfx908": "gfx908-dcgpu",
	} {
		if got, err := find(t, "stable", target, Options{AllowUnknown: true}, serve("links", names...)); err != nil || got.Tarball != want {
			t.Errorf("%s: got %s, %v", target, got.Tarball, err)
		}
	}
}

func TestAnOldLineIsNoFrozenIndex(t *testing.T) {
	both := serve("links", linux("multiarch-10.2.0a20260101"), linux("multiarch-10.3.0a"+time.Now().Format("20060102")))
	if got, err := find(t, "nightly@10.2", "", Options{}, both); err != nil || got.warnings != "" {
		t.Errorf("got %q, %v", got.warnings, err)
	}
}

func TestTheFrozenHostIsNoFallback(t *testing.T) {
	down := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }
	frozen := serve("script", linux("multiarch-10.1.0a20260822"))
	for source, current := range map[string]http.HandlerFunc{"nightly": down, "nightly@10.1": down, "latest": serve("script")} {
		if got, err := find(t, source, "", Options{}, current, frozen); err == nil {
			t.Errorf("%s: got %v", source, got.URL)
		}
	}
}

func TestAge(t *testing.T) {
	nightly := func(days int) http.HandlerFunc {
		return serve("links", linux("multiarch-10.3.0a"+time.Now().UTC().AddDate(0, 0, -days).Format("20060102")))
	}
	for days, stale := range map[int]bool{1: false, 6: false, 9: true, 30: true} {
		if got, err := find(t, "nightly", "", Options{}, nightly(days)); err != nil || strings.Contains(got.warnings, "STALE") != stale {
			t.Errorf("%d days: %q, %v", days, got.warnings, err)
		}
		if _, err := find(t, "nightly", "", Options{MaxAge: 8 * 24 * time.Hour}, nightly(days)); errors.Is(err, fault.ErrUnfit) != stale {
			t.Errorf("%d days with a limit: %v", days, err)
		}
	}
}

func TestFailuresSayWhatThereIs(t *testing.T) {
	some := serve("script", linux("multiarch-7.13.0"), linux("multiarch-7.14.1"), linux("gfx1151-10.0.0"))
	endless := func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated><NextMarker>m</NextMarker></ListBucketResult>")
	}
	huge := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat(" ", 32<<20+1)) }
	for _, tt := range []struct {
		source, tarball string
		host            http.HandlerFunc
		want            string
	}{
		{"7.14.0", "", some, "the nearest: 10.0.0, 7.14.1, 7.13.0"},
		{"10.0.0", "gfx90X-dcgpu", some, "not published --tarball can be one of: gfx1151"},
		{"stable@banana", "", some, "not a version"},
		{"stable@10.0.0rc1", "", some, "rc@10.0.0rc1"},
		{"stable", "", endless, "repeat"},
		{"stable", "", huge, "limit of 32 MiB"},
	} {
		if _, err := find(t, tt.source, "", Options{Tarball: tt.tarball}, tt.host); !strings.Contains(fmt.Sprint(err, " ", fault.Hint(err)), tt.want) {
			t.Errorf("%s: got %v (%s), want %s", tt.source, err, fault.Hint(err), tt.want)
		}
	}
	if got, err := find(t, "stable", "gfx942", Options{}, some); err != nil || !strings.Contains(got.warnings, "newest suitable release is 7.14.1") {
		t.Errorf("an older version was taken in silence: %q, %v", got.warnings, err)
	}
}

func TestVersionsThatBothSystemsHave(t *testing.T) {
	windows := func(name string) string { return strings.Replace(linux(name), "linux", "windows", 1) }
	server := httptest.NewServer(serve("links",
		linux("multiarch-10.0.0"), windows("multiarch-10.0.0"), windows("multiarch-10.1.0"), linux("multiarch-10.2.0")))
	defer server.Close()
	opts := Options{Mirror: server.URL, Platform: "Linux; windows"}
	if found, err := List(t.Context(), "stable", opts); err != nil || len(found) != 1 || found[0].Version != "10.0.0" || found[0].Platform != "linux" {
		t.Errorf("got %+v, %v", found, err)
	}
	if _, err := Find(t.Context(), "stable", opts); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("one tarball for two systems: %v", err)
	}
}

func TestAVariantNeverBeatsThePlainTarball(t *testing.T) {
	for families, want := range map[string]string{
		"multiarch gfx1151-debug gfx1151": "gfx1151", "multiarch gfx1151 gfx1151-asan": "gfx1151", "gfx1151-debug multiarch": "multiarch",
	} {
		var names []string
		for family := range strings.FieldsSeq(families) {
			names = append(names, linux(family+"-10.1.0"))
		}
		if got, err := find(t, "stable", "gfx1151", Options{}, serve("links", names...)); err != nil || got.Tarball != want {
			t.Errorf("of %s: got %s, %v", families, got.Tarball, err)
		}
	}
}
