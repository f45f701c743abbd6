package bundle

import (
	"bytes"
	"cmp"
	"context"
	"hash/crc32"
	"io"
	"os"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/object"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A packer writes the files of a bundle to the output. It reads each file once and computes the
// checksum while copying, so the bundle's list, which holds the checksums, is written last.
type packer struct {
	*bundler
	draft  *draft
	move   plan.Move
	format archive.Format
	list   receipt.Receipt
	output pipeline.Output
}

// count adds the directory of the bundle's list to the draft, and fills in the report's entry
// count and sizes.
func (p *packer) count() {
	if listDir := tree.Dir(receipt.BundlePath); p.draft.tree.At(listDir) == nil {
		p.draft.tree.Add(listDir, &tree.Node{IsDir: true})
	}
	sizes := pipeline.Sizes{}
	for _, name := range p.draft.tree.Names() {
		size := p.draft.tree.At(name).Size
		sizes.Add(name, size)
		p.report.Entries, p.report.Bytes = p.report.Entries+1, p.report.Bytes+size
	}
	p.report.Sizes = sizes
}

func (p *packer) write(ctx context.Context, destination pipeline.Destination) error {
	if destination.Directory != "" {
		return p.writeDirectory(ctx, destination)
	}
	out, err := destination.Create(ctx)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := p.putAll(out); err != nil {
		return err
	}
	result, err := out.Commit()
	p.report.OutputBytes, p.report.OutputSHA256 = result.Size, result.SHA256
	return err
}

func (p *packer) writeDirectory(ctx context.Context, destination pipeline.Destination) (err error) {
	dir, err := stage.Inspect(destination.Directory)
	if err != nil {
		return err
	}
	opts := stage.Options{
		IsBundle: true, Threads: destination.Threads, MaxSize: destination.MaxSize, Note: p.warn, Warn: p.warn,
	}
	if destination.Merge {
		opts.Merging = stage.MergeAndReplace
	}
	out, err := dir.NewWriter(ctx, opts, stage.Origin{})
	if err != nil {
		return err
	}
	defer func() { out.Stop(err, archive.Summary{}) }()
	if err := p.putAll(out); err != nil {
		return err
	}
	p.report.OutputBytes, err = out.Commit(p.list.Recipe, nil, nil)
	return err
}

// putAll writes the files of the draft, and then their list.
func (p *packer) putAll(out pipeline.Output) error {
	p.output = out
	for _, name := range p.draft.tree.Names() {
		f, err := p.putNode(name, p.draft.tree.At(name))
		if err != nil {
			return err
		}
		p.list.Files = append(p.list.Files, f)
	}
	var list bytes.Buffer
	if err := p.list.Encode(&list); err != nil {
		return err
	}
	if _, err := p.put(archive.Info{Name: receipt.BundlePath, Size: int64(list.Len())}, 0o644, &list); err != nil {
		return err
	}
	return p.refuseWarnings(p.report.Warnings) // warnings from writing the output
}

// putNode writes one path to the output, and returns its entry for the bundle's list. Files get
// the mode 644 or 755, so that the builder's umask does not affect the bundle.
func (p *packer) putNode(name string, node *tree.Node) (f receipt.File, err error) {
	f.Path = receipt.Name(name)
	switch {
	case node.IsDir:
		f.Type, f.Mode = receipt.Directory, 0o755
		_, err = p.put(archive.Info{Name: name, Kind: archive.Directory}, f.Mode, nil)
	case node.Link != "":
		f.Type, f.Link = receipt.Symlink, receipt.Name(node.Link)
		_, err = p.put(archive.Info{Name: name, Kind: archive.Symlink, Link: node.Link}, 0o777, nil)
	default:
		f.Type, f.Mode, f.Size = receipt.Regular, 0o644, node.Size
		// Upload steps lose the x bit, and a program without it cannot start.
		o, _ := p.draft.loader.Object(name)
		isProgram := o != nil && o.IsProgram && !o.Windows && !loader.IsLibraryFile(name)
		if isProgram || node.Mode&0o100 != 0 {
			f.Mode = 0o755
		}
		f.CRC32, err = p.putFile(name, node, f.Mode)
	}
	return f, err
}

func (p *packer) putFile(name string, node *tree.Node, mode os.FileMode) (uint32, error) {
	f, err := os.Open(node.Disk)
	if err != nil {
		return 0, fault.Failed("cannot read %s: %w", node.Disk, fault.Bare(err)).WithHint("check the file, and let the build finish first")
	}
	defer f.Close()
	var content io.Reader = f // a plain *os.File lets the kernel do the copy
	original := &summingReader{ReaderAt: f}
	if node.Patches != nil {
		content = object.Content(node, original)
	}
	sum, err := p.put(archive.Info{Name: name, Size: node.Size}, mode, content)
	if err != nil {
		return 0, err
	}
	if node.Patches == nil {
		original.sum = sum
	}
	installed := p.draft.rocm.Receipt.Find(p.draft.files[name].source)
	if installed != nil && installed.Type == receipt.Regular && installed.CRC32 != original.sum {
		return 0, fault.Unfit("%s has changed since ROCm was installed", node.Disk).WithHint("to repair it: %s", p.draft.rocm.Change())
	}
	return sum, nil
}

// A summingReader takes the checksum of a file that is read once, in order.
type summingReader struct {
	io.ReaderAt
	sum uint32
}

func (r *summingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	r.sum = crc32.Update(r.sum, crc32.IEEETable, p[:n])
	return n, err
}

func (p *packer) put(info archive.Info, mode os.FileMode, content io.Reader) (crc uint32, err error) {
	info.Name, _ = p.move.Name(info.Name)
	modTime := cmp.Or(p.ModTime, time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC))
	e, err := archive.NewEntry(archive.Header{Info: info, Mode: mode, ModTime: modTime}, content)
	if err != nil {
		return 0, err
	}
	err = p.output.Put(e)
	return e.CRC32(), err
}
