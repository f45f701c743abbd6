package osfile

import (
	"io/fs"
	"time"
)

// A FileID tells the files on disk apart, whatever their names.
type FileID struct{ device, inode uint64 }

// A Status is what the system records about a path. Any write to a file changes its Status,
// unless the file system's clock has not ticked since the write before: see [Status.IsRecent].
type Status struct {
	ID         FileID
	Size       int64
	ModTime    int64 // in nanoseconds since 1970
	ChangeTime int64 // likewise; it cannot be set, and also moves with a new name or mode
	Mode       fs.FileMode
	Names      uint32 // its number of hard links
	Owner      int32  // as os.Geteuid gives it
}

// IsRecent reports whether a file was changed so shortly before a moment that a write just after
// that moment could leave its Status the same.
func (s Status) IsRecent(moment time.Time) bool {
	tick := 50 * time.Millisecond
	if s.ChangeTime%int64(time.Second) == 0 {
		tick = 2 * time.Second // as on FAT
	}
	isNear := func(t int64) bool { return time.Duration(moment.UnixNano()-t).Abs() < tick }
	return isNear(s.ChangeTime) || isNear(s.ModTime)
}
