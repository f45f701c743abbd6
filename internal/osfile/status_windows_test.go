package osfile

import (
	"os"
	"path/filepath"
	"testing"
	"time"
	"unsafe"
)

func TestTheChangeTimeIsRead(t *testing.T) {
	t.Parallel()
	if info := (fileBasicInfo{}); unsafe.Alignof(info) != 8 || unsafe.Sizeof(info) != 40 {
		t.Errorf("the buffer has the alignment %d and the size %d", unsafe.Alignof(info), unsafe.Sizeof(info))
	}
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	status, err := Lstat(path)
	if changed := time.Unix(0, status.ChangeTime); err != nil || time.Since(changed).Abs() > time.Hour {
		t.Errorf("a new file was changed at %v: %v", changed, err)
	}
}
