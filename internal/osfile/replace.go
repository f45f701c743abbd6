package osfile

import (
	"cmp"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
)

// Replace gives a file new content in one step, so that a reader sees all of the old or all of
// the new. It takes no lock: of several writers, the last wins. With isDurable, a power cut
// cannot leave an empty file.
func Replace(path string, isDurable bool, write func(io.Writer) error) error {
	path = followLinks(path)
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(path), "."+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL,
		0o644)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) // does nothing after the rename
	err = write(draft)
	if err == nil && isDurable {
		err = draft.Sync()
	}
	if err := cmp.Or(err, draft.Close()); err != nil {
		return err
	}
	return Rename(draft.Name(), path)
}

// Content returns a function for [Replace] that writes some bytes.
func Content(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}
