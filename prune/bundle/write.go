package bundle

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/plan"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A packer puts the files of a bundle into its output. It reads each once, and
// takes its checksum on the way, so the bundle's list comes last.
type packer struct {
	*bundler
	output *setup.Output
	move   plan.Move
	list   install.Receipt
}

func (b *bundler) write(ctx context.Context, output *setup.Output, move plan.Move) error {
	policy := b.filter.Policy()
	p := &packer{bundler: b, output: output, move: move}
	p.list.Origin = install.Origin{Source: install.BundleSource, Version: b.report.Version, Options: install.Choices{
		Targets: b.report.Targets, Kpack: string(policy.Kpack), Keep: policy.Keep, System: b.demands.System,
	}}
	b.tree.Add(install.BundlePath, new(tree.Node))
	sizes := setup.Sizes{}
	for _, name := range b.tree.Names() {
		sizes.Add(name, b.tree.At(name).Size)
	}
	return sizes.Explain(p.putAll(ctx))
}

func (p *packer) putAll(ctx context.Context) error {
	for _, name := range p.tree.Names() {
		if name == install.BundlePath {
			continue
		}
		f, err := p.putNode(name, p.tree.At(name))
		if err != nil {
			return err
		}
		p.list.Files = append(p.list.Files, f)
		p.report.Entries, p.report.Bytes = p.report.Entries+1, p.report.Bytes+f.Size
	}
	var encoded bytes.Buffer
	if err := p.list.Encode(&encoded); err != nil {
		return err
	}
	if _, err := p.put(archive.Info{Name: install.BundlePath, Size: int64(encoded.Len())}, 0o644, &encoded); err != nil {
		return err
	}
	result, err := p.output.Commit(ctx, p.list.Origin)
	p.report.OutputBytes, p.report.OutputSHA256 = result.Size, result.SHA256
	return err
}

// putNode returns what the list says of a path. Modes are reduced to two, so that
// the builder's umask does not show.
func (p *packer) putNode(name string, node *tree.Node) (f install.File, err error) {
	f.Path = install.Name(name)
	switch {
	case node.IsDir:
		f.Type, f.Mode = install.Directory, 0o755
		_, err = p.put(archive.Info{Name: name, Kind: archive.Directory}, f.Mode, nil)
	case node.Link != "":
		f.Type, f.Link = install.Symlink, install.Name(node.Link)
		_, err = p.put(archive.Info{Name: name, Kind: archive.Symlink, Link: node.Link}, 0o777, nil)
	default:
		f.Type, f.Mode, f.Size = install.Regular, 0o644, node.Size
		if node.Mode&0o100 != 0 {
			f.Mode = 0o755
		}
		f.CRC32, err = p.putFile(name, node, f.Mode)
	}
	return f, err
}

func (p *packer) putFile(name string, node *tree.Node, mode os.FileMode) (uint32, error) {
	content, err := os.Open(node.Disk)
	if err != nil {
		return 0, fault.Failed("cannot read %s: %w", node.Disk, fault.Bare(err)).WithHint("check the file, and let the build finish first")
	}
	defer content.Close()
	sum, err := p.put(archive.Info{Name: name, Size: node.Size}, mode, content)
	if err != nil {
		return 0, err
	}
	if installed := p.rocm.Receipt.Find(p.sources[name]); installed != nil && installed.CRC32 != sum {
		return 0, fault.Unfit("%s has changed since ROCm was installed", node.Disk).WithHint("install it again")
	}
	return sum, nil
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
