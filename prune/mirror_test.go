package prune_test

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rocm-prune/rocm-prune/prune"
)

// A mirror lists and serves files that a test may change, and counts the bytes that it sends.
type mirror struct {
	*httptest.Server
	files sync.Map // of []byte, by name
	sent  atomic.Int64
}

func startMirror(t *testing.T) *mirror {
	m := new(mirror)
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func tarballName(family, version string) string {
	return "therock-dist-linux-" + family + "-" + version + ".tar.gz"
}

func (m *mirror) publish(version string, tarball []byte) {
	m.files.Store(tarballName("multiarch", version), tarball)
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/" {
		for name := range m.files.Range {
			fmt.Fprintln(w, name)
		}
		return
	}
	stored, ok := m.files.Load(r.URL.Path[1:])
	if !ok {
		http.NotFound(w, r)
		return
	}
	content := stored.([]byte)
	w.Header().Set("ETag", fmt.Sprintf(`"%d"`, crc32.ChecksumIEEE(content)))
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, &countedReader{bytes.NewReader(content), &m.sent})
}

type countedReader struct {
	content *bytes.Reader
	count   *atomic.Int64
}

func (r *countedReader) Seek(offset int64, whence int) (int64, error) {
	return r.content.Seek(offset, whence)
}

func (r *countedReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	r.count.Add(int64(n))
	return n, err
}

// options returns those of an install of gfx1151 from the mirror.
func (m *mirror) options(source, dir string) prune.Options {
	return prune.Options{Source: source, Mirror: m.URL, Platform: "linux", Targets: []string{"gfx1151"}, Directory: dir}
}

func upgrade(t failer, dir string, change func(*prune.UpgradeOptions)) prune.Report {
	t.Helper()
	opts := prune.UpgradeOptions{Options: prune.Options{Directory: dir}}
	if change != nil {
		change(&opts)
	}
	opts.Options = withoutFlush(opts.Options)
	report, err := prune.Upgrade(context.Background(), opts)
	check(t, err)
	return report
}

func statusOf(t failer, dir string) prune.Installation {
	t.Helper()
	status, err := prune.Status(dir)
	check(t, err)
	return status
}
