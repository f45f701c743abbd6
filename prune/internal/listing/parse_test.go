package listing

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
)

func TestMain(m *testing.M) {
	oracle.Seed(100)
	m.Run()
}

const someDigest = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func TestVersionOrder(t *testing.T) {
	want := strings.Fields(`7.9.0rc20251006 7.10.0a20251124 7.10.0rc2 7.10.0rc10 7.10.0 7.15.0a20260728 7.150.0a20260101 10.0.0rc4 10.0.0
		10.1.0.dev0+abc 10.1.0a20260811 10.1.0a20260811+bkc.20260814 10.1.0a20260812 10.1.0rc0 10.1.0`)
	rapid.Check(t, func(t *rapid.T) {
		got := rapid.Permutation(want).Draw(t, "order")
		slices.SortFunc(got, func(a, b string) int {
			v, _ := parseVersion(a)
			w, _ := parseVersion(b)
			return v.Compare(w)
		})
		if !slices.Equal(got, want) {
			t.Fatalf("got %v", got)
		}
	})
}

func FuzzListing(f *testing.F) {
	const name = "therock-dist-linux-gfx110X-all-7.1.0a20260101+b.1.tar.gz"
	for _, page := range []string{
		`<script>const files = [{"name": "` + name + `", "mtime": 1700000000.5}];</script>`,
		`<A HREF='` + url.QueryEscape(name) + `'>x</a>`,
		`<ListBucketResult><Contents><Key>v4/` + name + `</Key><LastModified>2024-01-01T00:00:00.000Z</LastModified></Contents>` +
			`<IsTruncated>true</IsTruncated><NextContinuationToken>a+/=</NextContinuationToken></ListBucketResult>`,
	} {
		f.Add([]byte(page), "nightly@7.1")
	}
	f.Fuzz(func(t *testing.T, data []byte, source string) {
		p, _ := parsePage(data, &url.URL{Scheme: "http", Host: "mirror.example", Path: "/"})
		spec, _ := ParseSpec(source)
		for _, tarball := range newestFirst(p.tarballs) {
			if strings.Contains(tarball.URL.EscapedPath(), "+") {
				t.Errorf("%s has a bare plus", tarball.URL)
			}
			if spec != nil && spec.matches(tarball.Version) && tarball.Version.Compare(spec.ceiling()) > 0 {
				t.Errorf("%s matches %s, above its ceiling", spec, tarball.Version)
			}
		}
	})
}

func FuzzDigest(f *testing.F) {
	for _, file := range []string{"@", "\ufeff@ *a.tar.gz\r\n", "SHA256 (a.tar.gz) = @\n", "sha256:@", "\nSHA256  " + strings.ToUpper(someDigest) + "  C:\\a\n"} {
		file = strings.ReplaceAll(file, "@", someDigest)
		if got, err := parseDigest([]byte(file)); got != someDigest {
			f.Errorf("%q: got %q, %v", file, got, err)
		}
		f.Add([]byte(file))
	}
	for _, file := range []string{"", "@0", "@  a\n@  b\n", "@" + strings.Repeat(" ", maxDigestFile)} {
		if got, err := parseDigest([]byte(strings.ReplaceAll(file, "@", someDigest))); err == nil {
			f.Errorf("%.20q: got %q", file, got)
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if got, err := parseDigest(file); err == nil && len(got) != len(someDigest) {
			t.Errorf("got %q", got)
		}
	})
}
