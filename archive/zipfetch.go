package archive

import (
	"context"
	"crypto/sha256"
	"hash"
	"io"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/archive/internal/zipfile"
)

// A zipFetch is the byte ranges of some members, in one zip after the other.
type zipFetch struct {
	parts []zipRanges
	items []zipfile.Item
	size  int64
}

// A zipRanges is the share of one zip in a zipFetch.
type zipRanges struct {
	source RangeSource
	ranges []Range
	start  int64 // the size of all parts before it
}

// planFetch works out what to fetch for the chosen members. It fails if one cannot be decoded.
func (l *zipListing) planFetch(chosen []chosenMember) (zipFetch, error) {
	var fetch zipFetch
	fetched := slices.DeleteFunc(slices.Clone(chosen), func(m chosenMember) bool {
		// The targets of symlinks were read with the directory, but a digest must cover them too.
		return !m.isFetched() && (l.hashed == nil || m.Kind != Symlink)
	})
	for _, m := range fetched {
		if err := m.stored.CheckReadable(); err != nil {
			return fetch, err
		}
	}
	fetch.items = make([]zipfile.Item, 0, len(fetched))
	if l.hashed != nil {
		fetch.addWhole(l.hashed, fetched)
		return fetch, nil
	}
	for len(fetched) > 0 {
		count := slices.IndexFunc(fetched, func(m chosenMember) bool { return m.zip != fetched[0].zip })
		if count < 0 {
			count = len(fetched)
		}
		fetch.addRanges(fetched[:count])
		fetched = fetched[count:]
	}
	return fetch, nil
}

// addRanges adds members of one zip.
func (f *zipFetch) addRanges(members []chosenMember) {
	stored := make([]*zipfile.Member, len(members))
	for i, m := range members {
		stored[i] = m.stored
	}
	ranges, positions := zipfile.Ranges(stored)
	for i, m := range members {
		f.addItem(m, positions[i])
	}
	f.addPart(members[0].zip, ranges)
}

// addWhole adds all bytes of a zip, of which only the given members are decoded.
func (f *zipFetch) addWhole(z *Zip, members []chosenMember) {
	for _, m := range members {
		f.addItem(m, m.stored.Extent.Start)
	}
	f.addPart(z, []Range{{End: z.source.Size()}})
}

func (f *zipFetch) addItem(m chosenMember, position int64) {
	item := zipfile.Item{Member: m.stored, Position: f.size + position, Offset: tarstream.BodyOffset(m.Offset)}
	f.items = append(f.items, item)
}

func (f *zipFetch) addPart(z *Zip, ranges []Range) {
	f.parts = append(f.parts, zipRanges{source: z.source, ranges: ranges, start: f.size})
	f.size += sizeOf(ranges)
}

func (f zipFetch) open(ctx context.Context) io.ReadCloser {
	return &zipChain{ctx: ctx, waiting: f.parts}
}

// A zipChain reads the parts of a zipFetch. It requests each part a little before the previous one
// ends, so that the network is not idle while a reply is on its way.
type zipChain struct {
	ctx      context.Context
	opened   []io.ReadCloser // the first is being read
	waiting  []zipRanges
	position int64
}

func (c *zipChain) Read(p []byte) (int, error) {
	for {
		for len(c.waiting) > 0 && (len(c.opened) == 0 || c.waiting[0].start-c.position <= c.waiting[0].lead()) {
			c.opened = append(c.opened, c.waiting[0].source.checkedRanges(c.ctx, c.waiting[0].ranges))
			c.waiting = c.waiting[1:]
		}
		if len(c.opened) == 0 {
			return 0, io.EOF
		}
		n, err := c.opened[0].Read(p)
		c.position += int64(n)
		if n > 0 || err != io.EOF {
			return n, err
		}
		_ = c.opened[0].Close() // it was only read
		c.opened = c.opened[1:]
	}
}

// lead returns how many bytes before its turn a part is requested: what arrives while a few
// replies are waited for.
func (p zipRanges) lead() int64 {
	server, ok := p.source.(*remote)
	if !ok {
		return 0
	}
	const replies, least, most = 3, 256 << 10, 16 << 20
	rate, delay, _ := server.Link()
	return min(max(int64(replies*rate*delay.Seconds()), least), most)
}

func (c *zipChain) Close() error {
	for _, in := range c.opened {
		_ = in.Close() // it was only read
	}
	return nil
}

// A zipDigest hashes all bytes of a zip. It also hashes the end of the zip by itself, to show
// that the directory, which was read earlier, is part of what the digest covers.
type zipDigest struct {
	zip         *Zip
	whole, tail hash.Hash
	beforeTail  int64 // how many bytes are still to come before the tail
}

func newZipDigest(z *Zip) *zipDigest {
	beforeTail := z.source.Size() - z.directory.TailSize
	return &zipDigest{zip: z, whole: sha256.New(), tail: sha256.New(), beforeTail: beforeTail}
}

func (d *zipDigest) Write(p []byte) (int, error) {
	skipped := min(d.beforeTail, int64(len(p)))
	d.beforeTail -= skipped
	d.tail.Write(p[skipped:])
	return d.whole.Write(p)
}

func (d *zipDigest) verify(r *Reader) error {
	if err := r.acceptDigest(d.whole.Sum(nil)); err != nil {
		return err
	}
	if [sha256.Size]byte(d.tail.Sum(nil)) != d.zip.directory.TailSHA256 {
		return changed(d.zip.source.Name())
	}
	return nil
}
