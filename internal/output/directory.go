package output

import (
	"github.com/rocm-prune/rocm-prune/internal/install"
	"github.com/rocm-prune/rocm-prune/internal/piece"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
)

// A Directory is the Output that unpacks.
type Directory struct {
	*install.Install
	size, limit int64
}

func openDirectory(s Spec) (Output, error) {
	in, err := install.Open(install.Options{
		Dir: s.Directory, Merge: s.Merge, StripWrapper: s.StripWrapper, IsBundle: s.IsBundle, Threads: s.Threads, Warn: s.Warn,
	})
	if err != nil {
		return nil, err
	}
	return &Directory{Install: in, limit: s.MaxSize}, nil
}

// Observe implements [Output].
func (*Directory) Observe(*piece.Piece, int64) {}

// Put implements [Output].
func (d *Directory) Put(e *tarstream.Entry, body *tarstream.Body) error {
	d.size += e.Size
	if err := checkSize(d.size, d.limit); err != nil {
		return err
	}
	return d.Install.Put(e, body)
}

// Commit implements [Output].
func (d *Directory) Commit(end End) (Result, error) {
	return Result{Size: d.size}, d.Install.Commit(end.Origin)
}
