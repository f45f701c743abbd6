package prune_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// The releases and the server of the test of random lives.

// blobSize is large enough for an index to have a restart point between two files.
const blobSize = 70_000

func lifeTargets() []string { return []string{"gfx942", "gfx1151", "gfx1201"} }

// lifeNames are the paths that a release may have. From one release to the next, each can
// come, go, change, or become another kind of entry.
func lifeNames() []string {
	return []string{"bin/tool", "lib/a", "lib/b", "lib/c", "lib/librocfft.so", "include/h.h", "lib/rocblas/library/K_gfx942.co", "lib/rocblas/library/K_gfx1201.co"}
}

// A lifeRelease is one tarball, and a twin of the same size in which one byte differs.
type lifeRelease struct {
	tarball, twin []byte
	hasOneMember  bool
	tree          []sample.Entry // what the tarball holds, without its root
}

// drawRelease draws from few contents, so that files are often equal within and across releases.
func drawRelease(t *rapid.T) lifeRelease {
	root := rapid.SampledFrom([]string{"./", "./", "therock-dist-linux/"}).Draw(t, "root")
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	var tree []sample.Entry
	add := func(e sample.Entry, hours int) {
		tree = append(tree, e)
		if e.HardLink != "" {
			e.HardLink = root + e.HardLink
		}
		e.Name = root + e.Name
		h := e.Header()
		h.ModTime = h.ModTime.Add(time.Duration(hours) * time.Hour)
		check(t, w.WriteHeader(h))
		_, err := w.Write(e.Data)
		check(t, err)
	}
	for _, dir := range []string{"", "bin/", "include/", "lib/", "lib/rocblas/", "lib/rocblas/library/"} {
		add(sample.Entry{Name: dir}, 0)
	}
	add(sample.File("lib/mark", "original"), 0)
	for _, target := range lifeTargets() {
		add(sample.Kernel(target), 0)
	}
	var files []string // that a hard link may name
	addFile := func(name string) {
		e := sample.Entry{Name: name, Mode: rapid.SampledFrom([]int64{0o644, 0o755}).Draw(t, "mode")}
		if seed := rapid.Uint64Range(0, 5).Draw(t, "content"); seed < 5 {
			e.Data = sample.Noise(seed, blobSize)
		}
		add(e, rapid.IntRange(0, 1).Draw(t, "hours"))
		files = append(files, name)
	}
	for _, name := range rapid.Permutation(lifeNames()).Draw(t, "order") {
		switch kind := rapid.SampledFrom([]string{"file", "file", "file", "hard link", "hard link", "symlink", "folder", "absent"}).Draw(t, name); {
		case kind == "hard link" && len(files) > 0:
			add(sample.Entry{Name: name, HardLink: rapid.SampledFrom(files).Draw(t, "to")}, 0)
		case kind == "symlink":
			add(sample.Entry{Name: name, Symlink: strings.Repeat("../", strings.Count(name, "/")) + "lib/mark"}, 0)
		case kind == "folder":
			add(sample.Entry{Name: name + "/"}, 0)
			addFile(name + "/inner")
		case kind != "absent":
			addFile(name)
		}
	}
	if len(files) > 0 && rapid.Bool().Draw(t, "a name twice") {
		addFile(rapid.SampledFrom(files).Draw(t, "name"))
	}
	add(sample.Entry{Name: "lib/last", Data: sample.Noise(9, 2*blobSize)}, 0)
	check(t, w.Close())

	members := rapid.SampledFrom([]int{1, 1, 3}).Draw(t, "gzip members")
	pack := func(plain []byte) (tarball []byte) {
		for part := range slices.Chunk(plain, len(plain)/members+1) {
			tarball = append(tarball, sample.StoredGzip(part)...)
		}
		return tarball
	}
	twin := bytes.Replace(packed.Bytes(), []byte("original"), []byte("replaced"), 1)
	return lifeRelease{pack(packed.Bytes()), pack(twin), members == 1, tree}
}

// A lifeServer is a mirror that can be odd in several ways.
type lifeServer struct {
	*httptest.Server
	requests, sent atomic.Int64

	mu       sync.Mutex
	files    map[string][]byte
	quirk    string // lasts for all of a life
	oddReply string // is given to the requests for tarballs from oddFrom up to oddTo
	oddFrom  int64
	oddTo    int64
	cutAfter int64 // bytes of tarballs after which all replies break; zero means never
}

func (s *lifeServer) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *lifeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	content, isTarball := s.files[r.URL.Path[1:]]
	if !isTarball {
		for name := range s.files {
			if inFolder, ok := strings.CutPrefix("/"+name, r.URL.Path); ok {
				fmt.Fprintf(w, "<a href=%q>%[1]s</a>\n", inFolder)
			}
		}
		return
	}
	number := s.requests.Add(1)
	if isOdd := s.oddFrom <= number && number < s.oddTo; isOdd && s.oddReply == "a login page" {
		fmt.Fprintln(w, "<!DOCTYPE html><title>Sign in</title>")
		return
	} else if isOdd || number > 1000 {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	w.Header().Set("ETag", fmt.Sprintf(`"%d"`, crc32.ChecksumIEEE(content)))
	switch s.quirk {
	case "a changing ETag":
		w.Header().Set("ETag", fmt.Sprintf(`"node%d-%d"`, number%3, crc32.ChecksumIEEE(content)))
	case "one ETag for all":
		w.Header().Set("ETag", `"1"`)
	case "no ETag":
		w.Header().Del("ETag")
	case "no ranges":
		r.Header.Del("Range")
	}
	// The reply is made whole first, so that a client that does not read it blocks no other.
	reply := httptest.NewRecorder()
	reply.HeaderMap = w.Header() //nolint:staticcheck // the headers are to go straight to w
	http.ServeContent(reply, r, "", time.Unix(1, 0), bytes.NewReader(content))
	body := reply.Body.Bytes()
	if s.cutAfter > 0 {
		body = body[:max(0, min(int64(len(body)), s.cutAfter-s.sent.Load()))]
	}
	if isIgnoredProbe := reply.Code == http.StatusOK && (s.quirk == "no ranges" || r.Header.Get("Range") != ""); !isIgnoredProbe {
		s.sent.Add(int64(len(body)))
	}
	s.mu.Unlock()
	defer s.mu.Lock()
	w.WriteHeader(reply.Code)
	_, _ = w.Write(body) // the client may be gone
}
