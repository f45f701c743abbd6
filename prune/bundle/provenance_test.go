package bundle

import "testing"

func TestOnlyTheFileNameOfASourceIsPublished(t *testing.T) {
	for source, want := range map[string]string{
		"https://me:secret@private.example/token/rocm.tar.gz?key=secret#part": "rocm.tar.gz",
		"https://private.example/token%2Frocm.tar.gz;session=secret":          "rocm.tar.gz",
		"https://private.example/token/":                                      "",
		"https://private.example":                                             "",
		"/home/me/rocm.tar.gz":                                                "rocm.tar.gz",
		`C:\Users\me\rocm.tar.gz`:                                             "rocm.tar.gz",
		"stdin":                                                               "stdin",
	} {
		if got := fileName(source); got != want {
			t.Errorf("%s gives %q, want %q", source, got, want)
		}
	}
}
