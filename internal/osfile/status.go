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
	ChangeTime int64 // ctime, in the same unit; it cannot be set, and also changes with a rename or chmod
	Mode       fs.FileMode
	Names      uint32 // its number of hard links
	Owner      int32  // as os.Geteuid gives it
}

// IsRecent reports whether the file was changed within one timestamp tick of
// moment. A write just after moment could then leave its Status unchanged.
func (s Status) IsRecent(moment time.Time) bool {
	tick := 50 * time.Millisecond
	if s.ChangeTime%int64(time.Second) == 0 {
		tick = 2 * time.Second // as on FAT
	}
	isNear := func(t int64) bool { return time.Duration(moment.UnixNano()-t).Abs() < tick }
	return isNear(s.ChangeTime) || isNear(s.ModTime)
}
