package release_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/rocm-prune/rocm-prune/prune/release"
)

// Find the smallest tarball of the newest stable release for one GPU. Without
// Mirror, AMD's hosts are asked.
func ExampleFind() {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, name := range []string{"multiarch-7.14.1", "multiarch-10.1.0", "gfx110X-all-10.1.0"} {
			fmt.Fprintf(w, `<a href="therock-dist-linux-%s.tar.gz">`, name)
		}
	}))
	defer mirror.Close()

	found, err := release.Find(context.Background(), "stable", release.Options{
		Targets: []string{"gfx1100"}, Platform: "linux", Mirror: mirror.URL,
	})
	fmt.Println(found.Version, found.Tarball, err)
	// Output: 10.1.0 gfx110X-all <nil>
}
