package osfile

import (
	"io"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Lstat returns the Status of a path, without following a symlink at its end.
func Lstat(path string) (Status, error) {
	// With the flags for a directory and for a link, and no right to read, any path opens.
	const flags = windows.FILE_FLAG_BACKUP_SEMANTICS | windows.FILE_FLAG_OPEN_REPARSE_POINT
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	info, err := os.Lstat(path)
	if err != nil {
		return Status{}, err
	}
	name, err := widePath(path)
	if err != nil {
		return Status{}, err
	}
	handle, err := windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, share, nil, windows.OPEN_EXISTING, flags, 0)
	if err != nil {
		return Status{}, err
	}
	defer windows.CloseHandle(handle)
	var file windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &file); err != nil {
		return Status{}, err
	}
	changeTime, err := changeTimeOf(handle)
	if err != nil {
		return Status{}, err
	}
	return Status{
		ID:   FileID{uint64(file.VolumeSerialNumber), uint64(file.FileIndexHigh)<<32 | uint64(file.FileIndexLow)},
		Size: info.Size(), ModTime: info.ModTime().UnixNano(), ChangeTime: changeTime,
		Mode: info.Mode(), Names: file.NumberOfLinks, Owner: int32(os.Geteuid()),
	}, nil
}

// fileBasicInfo is FILE_BASIC_INFO. Windows refuses it unless it is aligned to 8 bytes, while a
// Filetime alone is aligned to 4.
type fileBasicInfo struct {
	_                                   [0]atomic.Int64 // aligned to 8 bytes on every processor
	created, accessed, written, changed windows.Filetime
	attributes                          uint32
}

func changeTimeOf(handle windows.Handle) (int64, error) {
	var info fileBasicInfo
	buffer, size := (*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info))
	if err := windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, buffer, size); err != nil {
		return 0, err
	}
	if info.changed == (windows.Filetime{}) { // FAT records no such time
		return info.written.Nanoseconds(), nil
	}
	return info.changed.Nanoseconds(), nil
}

// Scan passes the content of a regular file to consume, one buffer at a time.
// For any other path it only returns the Status. The Status is taken before the
// file is read.
func Scan(path string, buffer []byte, consume func([]byte)) (Status, error) {
	status, err := Lstat(path)
	if err != nil || !status.Mode.IsRegular() {
		return status, err
	}
	f, err := os.Open(path)
	if err != nil {
		return status, err
	}
	defer f.Close()
	for {
		n, err := f.Read(buffer)
		if err == io.EOF {
			return status, nil
		} else if err != nil {
			return status, err
		}
		consume(buffer[:n])
	}
}
