package prune

import (
	"cmp"
	"context"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// A directorySource is a tree on disk, as the entries that tar would make of it.
type directorySource struct {
	entries []directoryEntry
	size    int64 // of all files
}

type directoryEntry struct {
	archive.Header
	node *tree.Node
}

func (j *job) openDirectory(dir string) (*input, error) {
	if j.sha256 != "" || j.opts.Index != "" {
		return nil, fault.Usage("--sha256 and --index need an archive, and %s is a directory", dir).WithHint("leave them out")
	}
	if _, err := os.Stat(filepath.Join(dir, install.JournalPath)); err == nil {
		return nil, fault.Unfit("an update of %s was interrupted", dir).WithHint(`"rocm-prune upgrade" completes it`)
	}
	files, err := tree.Read(dir)
	if err != nil {
		return nil, err
	}
	if len(files.Special) > 0 {
		j.warn("devices, FIFOs and sockets are left out: " + text.List(files.Special, 5))
	}
	in := &input{name: dir, directory: listDirectory(files, j.opts.OutputFile+j.opts.Directory)}
	if receipt, err := install.LoadReceipt(dir, install.ReceiptPath); err != nil {
		j.warn(err.Error())
	} else if receipt != nil {
		in.version = receipt.Version
	}
	return in, nil
}

// listDirectory leaves out the tree's receipt, and the result of an earlier run in it.
func listDirectory(files *tree.Tree, output string) *directorySource {
	d := new(directorySource)
	skipped := []string{install.OwnDir + "/"}
	earlier, _ := os.Stat(output) // nil if there is none

	// Only files of one size and time can be names of one another.
	type look struct{ size, modTime int64 }
	alike := map[look][]directoryEntry{}
	var offset int64
	for _, name := range files.Names() {
		node := files.At(name)
		if earlier != nil && os.SameFile(earlier, node.Info) {
			skipped = append(skipped, name+"/")
		}
		if slices.ContainsFunc(skipped, func(prefix string) bool { return strings.HasPrefix(name+"/", prefix) }) {
			continue
		}
		e := directoryEntry{archive.Header{Info: archive.Info{Name: "./" + name, Offset: offset}, Mode: node.Mode, ModTime: node.ModTime}, node}
		key := look{node.Size, node.ModTime.UnixNano()}
		switch first := indexOfSameFile(alike[key], node); {
		case node.IsDir:
			e.Kind = archive.Directory
		case node.Link != "":
			e.Kind, e.Link = archive.Symlink, node.Link
		case first >= 0:
			e.Kind, e.Link = archive.HardLink, alike[key][first].Name
		default:
			if e.Size = node.Size; node.HasOtherNames() {
				alike[key] = append(alike[key], e)
			}
		}
		const block = 512
		offset += block + (e.Size+block-1)/block*block
		e.End = offset
		d.entries, d.size = append(d.entries, e), d.size+e.Size
	}
	return d
}

func indexOfSameFile(entries []directoryEntry, node *tree.Node) int {
	return slices.IndexFunc(entries, func(e directoryEntry) bool { return os.SameFile(e.node.Info, node.Info) })
}

// A directoryReader does for a directory what archive.Reader does for an archive.
type directoryReader struct {
	*directorySource
	ctx  context.Context
	opts archive.ReadOptions
	read int64
}

func (d *directorySource) reader(ctx context.Context, opts archive.ReadOptions) *directoryReader {
	return &directoryReader{directorySource: d, ctx: ctx, opts: opts}
}

func (r *directoryReader) Summary() archive.Summary { return archive.Summary{BytesRead: r.read} }

func (r *directoryReader) All() iter.Seq2[*archive.Entry, error] { return r.yieldAll(r.opts.Want) }

func (r *directoryReader) Reread(offsets []int64) iter.Seq2[*archive.Entry, error] {
	slices.Sort(offsets)
	return r.yieldAll(func(info archive.Info) (bool, error) {
		_, wanted := slices.BinarySearch(offsets, info.Offset)
		return wanted, nil
	})
}

func (r *directoryReader) yieldAll(want func(archive.Info) (bool, error)) iter.Seq2[*archive.Entry, error] {
	return func(yield func(*archive.Entry, error) bool) {
		progress, shown := archive.Progress{Total: r.size}, time.Time{}
		for i, e := range r.entries {
			goesOn, err := r.yieldOne(e, want, yield)
			if err != nil {
				yield(nil, err)
			}
			if err != nil || !goesOn {
				return
			}
			if progress.Done += e.Size; time.Since(shown) > 100*time.Millisecond || i == len(r.entries)-1 {
				shown = time.Now()
				r.opts.OnProgress(progress)
			}
		}
	}
}

func (r *directoryReader) yieldOne(e directoryEntry, want func(archive.Info) (bool, error), yield func(*archive.Entry, error) bool) (goesOn bool, err error) {
	if wanted, err := want(e.Info); err != nil || !wanted {
		return true, cmp.Or(err, context.Cause(r.ctx))
	}
	var content *os.File
	if e.Size > 0 {
		if content, err = os.Open(e.node.Disk); err != nil {
			return false, fault.Failed("cannot read %s: %w", e.node.Disk, fault.Bare(err)).WithHint("check its permissions")
		}
		defer content.Close()
	}
	entry, err := archive.NewEntry(e.Header, content)
	if err != nil || !yield(entry, nil) {
		return false, err
	}
	r.read += e.Size
	if now, err := content.Stat(); err == nil && !now.ModTime().Equal(e.ModTime) {
		return false, fault.Failed("%s changed while it was read", e.node.Disk).WithHint("run again when it is complete")
	}
	return true, nil
}
