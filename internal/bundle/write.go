package bundle

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/output"
	"github.com/rocm-prune/rocm-prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/tree"
)

// write makes a tar of the bundle, and passes it to the output like any other.
func (b *bundler) write(ctx context.Context, move tarstream.Move) error {
	manifest, err := b.manifest()
	if err != nil {
		return err
	}
	r, w := io.Pipe()
	var packing sync.WaitGroup
	packing.Go(func() { w.CloseWithError(b.pack(w, manifest)) })
	defer packing.Wait()
	defer r.Close()
	pieces, err := codec.Decode(ctx, r, 1)
	if err != nil {
		return err
	}
	defer pieces.Close()

	sizes := output.Sizes{}
	for _, f := range manifest.Files {
		sizes.Add(string(f.Path), f.Size)
		b.report.Entries, b.report.Bytes = b.report.Entries+1, b.report.Bytes+f.Size
	}
	for scanner := tarstream.NewScanner(pieces, b.out.Observe); err == nil; {
		e, body, next := scanner.Next()
		if err = next; err == nil {
			err = b.out.Put(move.Apply(e), body)
		}
	}
	if err == io.EOF {
		var result output.Result
		result, err = b.out.Commit(output.End{Origin: manifest.Origin})
		b.report.OutputBytes, b.report.OutputSHA256 = result.Size, result.SHA256
	}
	return sizes.Explain(err)
}

// manifest lists the bundle, so that a later check can tell what has been lost.
func (b *bundler) manifest() (*receipt.Receipt, error) {
	m := &receipt.Receipt{Origin: receipt.Origin{Source: receipt.BundleSource, Version: b.report.Version, Options: receipt.Options{
		Targets: b.report.Targets, Kpack: string(b.filter.Kpack), Keep: b.filter.Keep, System: b.System,
	}}}
	b.tree.Add(receipt.BundlePath, new(tree.Node))
	for _, name := range b.tree.Names() {
		node := b.tree.At(name)
		// Modes are reduced to two, so that the builder's umask does not show.
		f := receipt.File{Path: receipt.Name(name), Type: receipt.Regular, Mode: 0o644, Size: node.Size}
		switch {
		case name == receipt.BundlePath:
			continue
		case node.IsDir:
			f.Type, f.Mode = receipt.Directory, 0o755
		case node.Link != "":
			f.Type, f.Mode, f.Link = receipt.Symlink, 0, receipt.Name(node.Link)
		default:
			if node.Mode&0o100 != 0 {
				f.Mode = 0o755
			}
			var err error
			if f.CRC32, err = receipt.Checksum(node.Disk); err != nil {
				return nil, cannotRead(node, err)
			}
		}
		m.Files = append(m.Files, f)
	}
	return m, nil
}

func (b *bundler) pack(out io.Writer, manifest *receipt.Receipt) error {
	var encoded bytes.Buffer
	if err := manifest.Encode(&encoded); err != nil {
		return err
	}
	w := tar.NewWriter(out)
	for _, name := range b.tree.Names() {
		h := &tar.Header{Name: name, Mode: 0o644, Size: int64(encoded.Len()), ModTime: b.ModTime}
		f := manifest.Find(name)
		if f != nil {
			h.Mode, h.Size, h.Linkname = int64(f.Mode), f.Size, string(f.Link)
		}
		node := b.tree.At(name)
		if node.IsDir {
			h.Typeflag, h.Name = tar.TypeDir, name+"/"
		} else if node.Link != "" {
			h.Typeflag, h.Mode = tar.TypeSymlink, 0o777
		}
		err := w.WriteHeader(h)
		switch {
		case err == nil && f == nil:
			_, err = w.Write(encoded.Bytes())
		case err == nil && node.IsFile():
			err = copyFile(w, node)
		}
		if err != nil {
			return err
		}
	}
	return w.Close()
}

func copyFile(w io.Writer, node *tree.Node) error {
	f, err := os.Open(node.Disk)
	if err != nil {
		return cannotRead(node, err)
	}
	defer f.Close()
	n, err := io.Copy(w, f)
	if errors.Is(err, tar.ErrWriteTooLong) || err == nil && n != node.Size {
		err = errors.New("it changed while it was read")
	}
	if err != nil {
		return cannotRead(node, err)
	}
	return nil
}

func cannotRead(node *tree.Node, err error) error {
	return fault.Failed("cannot read %s: %w", node.Disk, fault.Bare(err)).WithHint("check the file, and let the build finish first")
}
