package listing

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
	"github.com/rocm-prune/rocm-prune/rules"
)

// wheelFiles returns the file names for lines such as "10.1.0 core gfx1151", where "win" switches to Windows.
func wheelFiles(lines ...string) (names []string) {
	for _, line := range lines {
		words, platform := strings.Fields(line), "linux_x86_64"
		for _, word := range words[1:] {
			name := "rocm_sdk_" + strings.Replace(word, "gfx", "device_gfx", 1)
			switch word {
			case "win":
				platform = "win_amd64"
				continue
			case "profiler":
				name = "rocm_profiler"
			}
			names = append(names, fmt.Sprintf("%s-%s-py3-none-%s.whl", name, words[0], platform))
		}
	}
	return names
}

// A testIndex is a package index at /whl/, which records the pages that were asked for.
type testIndex struct {
	*httptest.Server
	files      []string
	linkPrefix string

	mu    sync.Mutex
	asked []string
}

func startIndex(t *testing.T, lines ...string) *testIndex {
	x := &testIndex{files: wheelFiles(lines...)}
	x.Server = httptest.NewServer(x)
	t.Cleanup(x.Close)
	return x
}

func (x *testIndex) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.asked = append(x.asked, r.URL.RequestURI())
	page := ""
	for _, file := range x.files {
		name := rules.PackageName(strings.Split(file, "-")[0])
		switch r.URL.Path {
		case "/whl/":
			page += fmt.Sprintf(`<a href="%s/">x</a>`, name)
		case "/whl/" + name + "/":
			page += fmt.Sprintf(`<a href="%s%s#sha256=00">x</a>`, x.linkPrefix, url.QueryEscape(file))
		}
	}
	if page == "" {
		w.WriteHeader(http.StatusForbidden)
	}
	fmt.Fprint(w, page)
}

// A wheelQuery is a Query that records what it says. "native" is gfx1036 and gfx1201.
type wheelQuery struct {
	Query
	warnings, notes []string
}

func newWheelQuery(t *testing.T, spec, targets string, policy rules.Policy) *wheelQuery {
	t.Helper()
	q := &wheelQuery{}
	q.Warn = func(s string) { q.warnings = append(q.warnings, s) }
	q.Note = func(s string) { q.notes = append(q.notes, s) }
	var errs [4]error
	q.Spec, errs[0] = ParseSpec(spec)
	q.Rules, errs[1] = rules.Parse(nil)
	native := func() ([]string, error) { return []string{"gfx1036", "gfx1201"}, nil }
	q.Selection, errs[2] = q.Rules.Select([]string{targets}, rules.SelectOptions{Native: native})
	q.Filter, errs[3] = q.Rules.NewFilter(policy)
	if err := errors.Join(errs[:]...); err != nil {
		t.Fatal(err)
	}
	clear(q.Rules.Channels) // no test may reach AMD
	return q
}

func (q *wheelQuery) find(t *testing.T, mirror string, platforms ...string) ([]WheelRelease, error) {
	client := fetch.NewClient(fetch.Options{Retries: -1})
	defer client.Close()
	q.Mirror = mirror
	if platforms == nil {
		platforms = []string{"linux"}
	}
	return q.FindWheels(t.Context(), client, platforms)
}

// describe returns the newest release in the form that wheelFiles takes, or the error.
func describe(releases []WheelRelease, err error) string {
	if err != nil {
		return err.Error()
	}
	words := []string{releases[0].Version.String()}
	for _, w := range releases[0].Wheels {
		words = append(words, w.Package[strings.LastIndex(w.Package, "-")+1:])
	}
	for _, target := range releases[0].Unserved {
		words = append(words, "-"+target)
	}
	return strings.Join(words, " ")
}

func TestWhichWheels(t *testing.T) {
	const whole = " core libraries devel gfx1201 gfx1200 gfx942"
	runtime := rules.Policy{Profile: "runtime", Only: []string{"blas"}}
	for _, tt := range []struct {
		why, spec, targets string
		policy             rules.Policy
		allowMissing       bool
		published          []string
		want, warning      string
	}{
		{
			why: "the order", targets: "gfx1201 gfx942",
			published: []string{"7.9.0" + whole, "10.0.0 profiler" + whole, "10.1.0rc0" + whole},
			want:      "10.0.0 core libraries gfx942 gfx1201 profiler devel",
		},
		{why: "runtime", policy: runtime, published: []string{"10.0.0 profiler" + whole},
			want: "10.0.0 core libraries gfx1201"},
		{why: "none", targets: "none", published: []string{"10.0.0 core libraries devel"},
			want: "10.0.0 core libraries devel"},
		{why: "all", targets: "all", published: []string{"10.0.0 gfx1399" + whole},
			want: "10.0.0 core libraries gfx942 gfx1200 gfx1201 gfx1399 devel"},
		{why: "all of nothing", targets: "all", published: []string{"10.0.0 core libraries devel"},
			want: "10.0.0 has no linux wheel for any target"},
		{why: "a family needs one member", targets: "dcgpu-all", published: []string{"10.0.0" + whole},
			want: "10.0.0 core libraries gfx942 devel"},
		{why: "an absent family", targets: "gfx110X", published: []string{"10.0.0" + whole},
			want: "10.0.0 has no linux wheel for gfx110X-all"},
		{why: "an absent target", targets: "gfx942 gfx1030", published: []string{"10.0.0" + whole},
			want: "10.0.0 has no linux wheel for gfx1030"},
		{why: "allowed", targets: "gfx942 gfx1030", allowMissing: true, published: []string{"10.0.0" + whole},
			want: "10.0.0 core libraries gfx942 devel"},
		{why: "one GPU of two", targets: "native", published: []string{"10.0.0" + whole},
			want: "10.0.0 core libraries gfx1201 devel -gfx1036"},
		{why: "neither GPU", targets: "native", published: []string{"10.0.0 core libraries devel"},
			want: "10.0.0 has no linux wheel for gfx1036, gfx1201"},
		{
			why: "no devel yet", published: []string{"10.0.0" + whole, "10.1.0 core libraries gfx1201"},
			want: "10.0.0 core libraries gfx1201 devel", warning: "10.1.0 has no linux wheel for rocm-sdk-devel",
		},
		{why: "devel is not needed", policy: runtime, published: []string{"10.0.0" + whole,
			"10.1.0 core libraries gfx1201"}, want: "10.1.0 core libraries gfx1201"},
		{
			why: "no profiler yet", published: []string{"10.0.0 profiler" + whole, "10.1.0" + whole},
			want:    "10.0.0 core libraries gfx1201 profiler devel",
			warning: "10.1.0 has no linux wheel for rocm-profiler",
		},
		{
			why: "a profiler that is named", policy: rules.Policy{Only: []string{"profiler"}},
			published: []string{"10.1.0" + whole}, want: "10.1.0 has no linux wheel for rocm-profiler",
		},
		{
			why: "no core yet", published: []string{"10.0.0" + whole, "10.1.0 gfx1201"},
			want: "10.0.0 core libraries gfx1201 devel", warning: "10.1.0 has no linux wheel for rocm-sdk-core",
		},
		{
			why: "half of a family", targets: "gfx120X",
			published: []string{"10.0.0" + whole, "10.1.0 core libraries devel gfx1200"},
			want:      "10.0.0 core libraries gfx1200 gfx1201 devel", warning: "10.1.0 has no linux wheel for gfx1201",
		},
		{
			why: "half of a family, pinned", spec: "10.1.0", targets: "gfx120X",
			published: []string{"10.0.0" + whole, "10.1.0 core libraries devel gfx1200"},
			want:      "10.1.0 core libraries gfx1200 devel",
		},
		{why: "pinned", spec: "10.1.0", published: []string{"10.0.0" + whole, "10.1.0 core libraries devel"},
			want: "10.1.0 has no linux wheel for gfx1201"},
		{why: "a line", spec: "stable@7", published: []string{"7.9.0" + whole, "7.14.0" + whole, "10.0.0" + whole},
			want: "7.14.0 core libraries gfx1201 devel"},
		{why: "another platform", published: []string{"10.0.0" + whole, "10.1.0 win" + whole},
			want: "10.0.0 core libraries gfx1201 devel"},
		{why: "an absent version", spec: "9.9.9", published: []string{"10.0.0" + whole},
			want: "9.9.9 is not published as wheels for linux at INDEX/whl/"},
	} {
		t.Run(tt.why, func(t *testing.T) {
			x := startIndex(t, tt.published...)
			q := newWheelQuery(t, cmp.Or(tt.spec, "stable"), cmp.Or(tt.targets, "gfx1201"), tt.policy)
			q.AllowMissing = tt.allowMissing
			releases, err := q.find(t, x.URL+"/whl/")
			if got := strings.ReplaceAll(describe(releases, err), x.URL, "INDEX"); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
			if err != nil && (!errors.Is(err, fault.ErrUnfit) || !errors.Is(err, ErrNotPublished) ||
				fault.Hint(err) == "") {
				t.Errorf("the error lacks its kinds or hint: %v", err)
			}
			if warned := strings.Join(q.warnings, "\n"); !strings.HasPrefix(warned, tt.warning) ||
				(warned == "") != (tt.warning == "") {
				t.Errorf("warned %q, want %q", warned, tt.warning)
			}
		})
	}
}

func TestOnlyNeededPagesAreFetchedAndLinksKeepTheMirrorsAccess(t *testing.T) {
	x := startIndex(t, "10.1.0+b.1 core libraries devel profiler gfx1201 gfx942", "10.1.0.post10+b.1 gfx1201",
		"10.1.0.post2+b.1 gfx1201")
	x.linkPrefix = "../"
	q := newWheelQuery(t, "stable", "gfx1201", rules.Policy{Profile: "runtime", Only: []string{"blas"}})
	withUser := strings.Replace(x.URL, "//", "//al:pw@", 1)
	releases, err := q.find(t, withUser+"/whl?token=t")
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(x.asked)
	if want := "/whl/rocm-sdk-core/?token=t /whl/rocm-sdk-device-gfx1201/?token=t " +
		"/whl/rocm-sdk-libraries/?token=t"; strings.Join(x.asked, " ") != want {
		t.Errorf("asked for %v", x.asked)
	}
	const file = "/whl/rocm_sdk_device_gfx1201-10.1.0.post10%2Bb.1-py3-none-linux_x86_64.whl"
	if device := releases[0].Wheels[2]; device.URL.String() != withUser+file+"?token=t" ||
		device.String() != x.URL+file {
		t.Errorf("got %s, shown as %s", device.URL, device)
	}
}

func TestAFailingPageIsNoAbsentWheel(t *testing.T) {
	x := startIndex(t, "10.1.0 core libraries devel profiler gfx1201")
	for _, failing := range []string{"profiler", "gfx1201", "core"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, failing) {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			x.ServeHTTP(w, r)
		}))
		_, err := newWheelQuery(t, "stable", "gfx1201", rules.Policy{}).find(t, server.URL+"/whl/")
		server.Close()
		if !strings.Contains(fmt.Sprint(err), "502") || errors.Is(err, fault.ErrUnfit) {
			t.Errorf("%s: got %v", failing, err)
		}
	}
	_, err := newWheelQuery(t, "stable", "gfx1201", rules.Policy{}).find(t, x.URL+"/tarballs/")
	if !strings.Contains(fault.Hint(err), "package index") {
		t.Errorf("got %v, with the hint %q", err, fault.Hint(err))
	}
}

func TestAWheelsLinkNeverLeavesHTTPS(t *testing.T) {
	server := httptest.NewTLSServer(&testIndex{files: wheelFiles("10.1.0 core libraries devel"),
		linkPrefix: "http://127.0.0.1:1/"})
	defer server.Close()
	q := newWheelQuery(t, "stable", "none", rules.Policy{})
	q.Mirror = server.URL + "/whl/"
	_, err := q.FindWheels(t.Context(), fetch.NewClient(fetch.Options{HTTPClient: server.Client()}), []string{"linux"})
	if !strings.Contains(fmt.Sprint(err), "from https to http") {
		t.Errorf("got %v", err)
	}
}

func TestWheelsOfOldVersionsAreOnTheLegacyHost(t *testing.T) {
	const whole = " core libraries devel"
	current, legacy := startIndex(t, "10.0.0"+whole), startIndex(t, "7.14.1"+whole, "11.0.0"+whole)
	for spec, want := range map[string]*testIndex{"stable": current, "10.0.0": current, "stable@7": legacy,
		"7.14.1": legacy} {
		q := newWheelQuery(t, spec, "none", rules.Policy{})
		q.Rules.Channels["stable"] = rules.Channel{WheelsURL: current.URL + "/whl/",
			LegacyWheelsURL: legacy.URL + "/whl/", LegacyBelow: "10.0.0"}
		if releases, err := q.find(t, ""); err != nil || releases[0].Index.String() != want.URL+"/whl/" {
			t.Errorf("%s: got %v, %v", spec, releases, err)
		}
	}
}

func TestWheelsForTwoPlatformsAndTheirAge(t *testing.T) {
	const whole = " core libraries devel"
	nightly := func(days int) string { return "10.3.0a" + time.Now().UTC().AddDate(0, 0, -days).Format(dateLayout) }
	x := startIndex(t, nightly(1)+whole+" win core", nightly(5)+whole+" win"+whole)
	q := newWheelQuery(t, "nightly", "none", rules.Policy{})
	if releases, err := q.find(t, x.URL+"/whl/", "linux", "windows"); describe(releases, err) != nightly(5)+whole {
		t.Errorf("got %s", describe(releases, err))
	}
	q.MaxAge = 3 * day
	for platform, isTooOld := range map[string]bool{"linux": false, "windows": true} {
		if _, err := q.find(t, x.URL+"/whl/", platform); errors.Is(err, fault.ErrUnfit) != isTooOld {
			t.Errorf("%s: got %v", platform, err)
		}
	}
}

func TestWhatWheelsLack(t *testing.T) {
	x := startIndex(t, "10.1.0 core libraries devel")
	for _, tt := range []struct{ only, profile, want string }{
		{"", "", "(ck, rdc, rocalution, tensor)"}, {"miopen", "", "(ck)"}, {"blas", "", ""},
		{"blas", "runtime", "lack most licence files"},
	} {
		q := newWheelQuery(t, "stable", "none", rules.Policy{Only: []string{tt.only}, Profile: tt.profile})
		_, err := q.find(t, x.URL+"/whl/")
		if err != nil || len(q.notes) != min(1, len(tt.want)) || !strings.Contains(fmt.Sprint(q.notes), tt.want) {
			t.Errorf("%+v: got %q, %v", tt, q.notes, err)
		}
	}
	_, err := newWheelQuery(t, "stable", "none", rules.Policy{Only: []string{"blas,tensor"}}).find(t, x.URL+"/whl/")
	if !errors.Is(err, fault.ErrUnfit) || !strings.Contains(err.Error(), "lack tensor,") {
		t.Errorf("got %v", err)
	}
}

func TestAFolderOfWheels(t *testing.T) {
	for _, isFlat := range []bool{true, false} {
		top := t.TempDir()
		q := newWheelQuery(t, "", "all", rules.Policy{})
		if _, err := q.FindWheelsIn(top, []string{"linux"}); !errors.Is(err, fault.ErrUnfit) {
			t.Errorf("an empty folder: got %v", err)
		}
		for _, name := range wheelFiles("10.0.0 core libraries devel gfx942 gfx1100",
			"10.1.0rc1 core libraries devel gfx1100", "11.0.0 other") {
			folder := top
			if !isFlat {
				folder = filepath.Join(top, rules.PackageName(strings.Split(name, "-")[0]))
			}
			if err := errors.Join(os.MkdirAll(folder, 0o755),
				os.WriteFile(filepath.Join(folder, name), nil, 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		releases, err := q.FindWheelsIn(top, []string{"linux"})
		if got := describe(releases, err); got != "10.1.0rc1 core libraries gfx1100 devel" || q.warnings != nil {
			t.Fatalf("got %s, and warned %q", got, q.warnings)
		}
		if _, err := os.Stat(releases[0].Wheels[2].Path); err != nil {
			t.Error(err)
		}
	}
}

func FuzzWheelName(f *testing.F) {
	f.Add("rocm_sdk_core-10.1.0a20260811.post1+b.2-3x-py3-none-manylinux_2_28_x86_64.whl")
	f.Fuzz(func(t *testing.T, name string) {
		w, ok := parseWheelName(name)
		if ok && (strings.ContainsAny(name, `/\`) || w.Package == "" || w.build.version.text == "") {
			t.Errorf("%q gave %+v", name, w)
		}
	})
}
