//go:build !linux

package unpack

// writeWhole creates a file from one slice.
func (f *file) writeWhole(data []byte) error {
	if err := f.open(); err != nil {
		return err
	}
	_, err := f.out.Write(data)
	return f.close(err)
}
