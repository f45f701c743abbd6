//go:build !linux

package unpack

// writeWhole makes a file from one stretch of bytes.
func (f *file) writeWhole(data []byte) error {
	if err := f.open(); err != nil {
		return err
	}
	_, err := f.out.Write(data)
	return f.close(err)
}
