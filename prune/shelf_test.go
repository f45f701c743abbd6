package prune_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rocm-prune/rocm-prune/prune"
)

func stock(t failer, m *mirror, version, shelf string) prune.Report {
	t.Helper()
	opts := m.options(version, "")
	opts.Targets, opts.DryRun, opts.Index = []string{"all"}, true, shelf
	_, report := mustRun(t, nil, opts)
	return report
}

func TestSeveralRunsStockOneShelf(t *testing.T) {
	t.Parallel()
	m, shelf := startMirror(t), filepath.Join(t.TempDir(), "new", "shelf")+"/"
	m.publish("10.0.0", numberedRelease(0))
	m.publish("10.1.0", numberedRelease(1))
	var running sync.WaitGroup
	for i := range 6 {
		running.Go(func() {
			if report := stock(t, m, []string{"10.0.0", "10.1.0"}[i%2], shelf); !hasWarning(report, "") {
				t.Errorf("the warnings are %q", report.Warnings)
			}
		})
	}
	running.Wait()
	if found := snapshot(t, filepath.Clean(shelf)); len(found) != 2 || found[tarballName("multiarch", "10.1.0")+".index"] == "" {
		t.Errorf("the shelf has %d files", len(found))
	}
	if report := stock(t, m, "stable", filepath.Clean(shelf)); !report.Indexed || report.InputBytes > 0 {
		t.Errorf("stocking it again read %d bytes", report.InputBytes)
	}
}

func TestARemoteShelf(t *testing.T) {
	t.Parallel()
	m, remote, local := startMirror(t), startMirror(t), t.TempDir()
	m.publish("10.0.0", numberedRelease(0))
	m.files.Store(tarballName("gfx1151", "10.0.0"), smallRelease("a=1"))
	stock(t, m, "stable", local)
	name := tarballName("multiarch", "10.0.0") + ".index"
	index := load(t, filepath.Join(local, name))
	for why, tt := range map[string]struct {
		content       []byte
		tarball, said string
	}{
		"it has multiarch's": {index, "multiarch", "an index of this tarball lets"},
		"it has none":        {nil, "gfx1151", "the shelf has no " + remote.URL + "/" + tarballName("gfx1151", "10.0.0") + ".index"},
		"it is damaged":      {index[:len(index)-1], "gfx1151", "the shelf has no"},
	} {
		remote.files.Clear()
		if tt.content != nil {
			remote.files.Store(name, tt.content)
		}
		opts, said := m.options("stable", t.TempDir()), ""
		opts.Index, opts.OnMessage = remote.URL+"/?key=secret", func(m prune.Message) { said += m.Text }
		_, report := mustRun(t, nil, opts)
		if !strings.HasSuffix(report.Source, tarballName(tt.tarball, "10.0.0")) || report.Indexed != (tt.tarball == "multiarch") || !strings.Contains(said, tt.said) || !hasWarning(report, "") {
			t.Errorf("%s: it said %q", why, said)
		}
		if strings.Contains(said+string(load(t, filepath.Join(opts.Directory, ".rocm-prune/receipt.json"))), "secret") {
			t.Errorf("%s: the secret was shown or stored", why)
		}
	}
}

func TestTheNextReleaseCostsWhatHasChanged(t *testing.T) {
	t.Parallel()
	m, dir, shelf := startMirror(t), t.TempDir(), t.TempDir()
	m.publish("10.0.0", numberedRelease(0))
	opts := m.options("stable", dir)
	opts.Index = shelf
	mustRun(t, nil, opts)
	m.publish("10.2.0", numberedRelease(2))
	stock(t, m, "stable", shelf)
	if report := upgrade(t, dir, nil); report.InputBytes > fileSize+200_000 || report.InputSHA256 == "" {
		t.Errorf("it read %d bytes, with the digest %q", report.InputBytes, report.InputSHA256)
	}

	// The install's own index stocks a shelf that has lost it.
	check(t, os.RemoveAll(shelf))
	report := upgrade(t, dir, func(o *prune.UpgradeOptions) { o.Profile = "runtime" })
	if report.InputBytes > 0 || !stock(t, m, "stable", shelf).Indexed {
		t.Errorf("it read %d bytes, or has not written the index", report.InputBytes)
	}
}

func TestAShelfThatCannotBeWrittenStopsOnlyTheRunThatIsForIt(t *testing.T) {
	t.Parallel()
	shelf := filepath.Join(t.TempDir(), "dangling")
	check(t, os.Symlink("nowhere/at/all", shelf))
	opts := prune.Options{Source: save(t, smallRelease("a=1")), Index: shelf + "/", Directory: t.TempDir()}
	if _, report := mustRun(t, nil, opts); !hasWarning(report, "no index is written") {
		t.Errorf("the warnings are %q", report.Warnings)
	}
	opts.DryRun = true
	_, _, err := run(nil, opts)
	wantError(t, err, "cannot write")
}

func TestAShelfChoosesMultiarchOnlyWithRanges(t *testing.T) {
	t.Parallel()
	const version = "7.15.0.dev0+abc123"
	m, shelf := startMirror(t), t.TempDir()
	m.publish(version, numberedRelease(0))
	m.files.Store(tarballName("gfx1151", version), smallRelease("a=1"))
	stock(t, m, version, shelf)
	likeS3 := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, _ := url.QueryUnescape(r.RequestURI) // which makes a blank of a bare +
		http.ServeFile(w, r, filepath.Join(shelf, name))
	}))
	defer likeS3.Close()
	withoutRanges := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Range")
		m.ServeHTTP(w, r)
	}))
	defer withoutRanges.Close()
	for mirror, family := range map[string]string{m.URL: "multiarch", withoutRanges.URL: "gfx1151"} {
		opts := m.options(version, t.TempDir())
		opts.Mirror, opts.Index = mirror, likeS3.URL+"/"
		if _, report := mustRun(t, nil, opts); !strings.Contains(report.Source, family) || report.Indexed != (family == "multiarch") {
			t.Errorf("it took %s and not %s; indexed: %v", report.Source, family, report.Indexed)
		}
	}
}

func TestAMissingTarballIsNotBlamedOnRanges(t *testing.T) {
	t.Parallel()
	m, shelf := startMirror(t), t.TempDir()
	m.publish("10.0.0", numberedRelease(0))
	source := stock(t, m, "stable", shelf).Source
	m.files.Clear()
	_, report, err := run(nil, prune.Options{Source: source, Index: shelf})
	if wantError(t, err, "404"); hasWarning(report, "ranges") {
		t.Errorf("the warnings are %q", report.Warnings)
	}
}
