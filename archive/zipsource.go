package archive

import (
	"context"
	"crypto/sha256"
	"io"
	"iter"
	"strings"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/archive/internal/zipfile"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Zip is a zip whose directory has been read. It is for a [Union]; to read a single zip,
// just give it to [NewReader].
type Zip struct {
	// SHA256 holds the digests of files by their names, as far as the caller knows them, such as
	// from a manifest. They are not verified. They only become the entries' [Checksums].
	SHA256 map[string][sha256.Size]byte

	source    RangeSource
	directory *zipfile.Directory
	bytesRead atomic.Int64 // what has been read outside of any Reader, and no Reader has counted yet
}

// A Member is a file, directory or symlink of a [Zip]. Its Offset and End are zero.
type Member struct {
	Header
	zip    *Zip
	stored *zipfile.Member
}

// OpenZip reads a zip's directory, and the targets of its symlinks. The caller still closes the source.
func OpenZip(ctx context.Context, source RangeSource) (*Zip, error) {
	probe, err := source.Probe(ctx)
	if err != nil {
		return nil, err
	}
	if !probe.HasRanges || probe.Size < 0 {
		return nil, fault.Failed("%s is a zip, which is read from its end, and its server does not serve byte ranges",
			source.Name()).WithHint("download it first, and give its path")
	}
	z := &Zip{source: source}
	if z.directory, err = zipfile.ReadDirectory(source.Name(), probe.Size, z.opener(ctx)); err != nil {
		return nil, err
	}
	if err := z.readLinks(ctx); err != nil {
		return nil, err
	}
	return z, nil
}

// Members yields the members in the order in which they are stored.
func (z *Zip) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		for i := range z.directory.Members {
			stored := &z.directory.Members[i]
			h := Header{Mode: stored.Mode, ModTime: stored.ModTime}
			h.Name, h.Link, h.Kind = stored.Name, stored.Link, Kind(stored.Kind)
			if h.Kind == File {
				h.Size = stored.Size
			}
			if !yield(Member{h, z, stored}) {
				return
			}
		}
	}
}

// ReadAll fetches the content of a File into memory, so check its Size first.
func (m Member) ReadAll(ctx context.Context) ([]byte, error) {
	contents, err := m.zip.readContents(ctx, []*zipfile.Member{m.stored})
	if err != nil {
		return nil, err
	}
	return contents[0], nil
}

// opener returns the function that reads one range. No range of a zip needs an ETag, since
// a member from another version of the file would fail the CRC in the directory.
func (z *Zip) opener(ctx context.Context) zipfile.Opener {
	return func(r Range) io.ReadCloser {
		z.bytesRead.Add(r.End - r.Start)
		return z.source.checkedRanges(ctx, []Range{r})
	}
}

// readLinks sets the targets of the symlinks, which a zip stores as their content.
func (z *Zip) readLinks(ctx context.Context) error {
	var links []*zipfile.Member
	var size int64
	for i := range z.directory.Members {
		if m := &z.directory.Members[i]; m.Kind == tarstream.Symlink {
			links, size = append(links, m), size+m.Size
		}
	}
	if size > tarstream.MaxNames {
		return fault.PastLimit("256 MiB for all names together")
	}
	targets, err := z.readContents(ctx, links)
	if err != nil {
		return err
	}
	for i, m := range links {
		m.Link = string(targets[i])
		if m.Link == "" || strings.ContainsRune(m.Link, 0) {
			return fault.Damaged("%s is damaged: its symlink %s has the target %q", z.source.Name(), m.Name, m.Link)
		}
	}
	return nil
}

// readContents returns the content of each member.
func (z *Zip) readContents(ctx context.Context, members []*zipfile.Member) (contents [][]byte, err error) {
	if len(members) == 0 {
		return nil, nil
	}
	ranges, positions := zipfile.Ranges(members)
	items := make([]zipfile.Item, len(members))
	for i, m := range members {
		if err := m.CheckReadable(); err != nil {
			return nil, err
		}
		items[i] = zipfile.Item{Member: m, Position: positions[i]}
	}
	ctx, interrupt := context.WithCancel(ctx)
	in := z.source.checkedRanges(ctx, ranges)
	defer in.Close()
	decoder := zipfile.NewReader(ctx, io.TeeReader(in, counter{&z.bytesRead}), items, 1)
	defer decoder.Close()
	defer interrupt() // first, since closing the decoder waits for any blocked Read
	contents = make([][]byte, len(members))
	for i, m := range members {
		if contents[i], err = decoder.ReadContent(m.Size); err != nil {
			return nil, err
		}
	}
	return contents, decoder.Finish()
}
