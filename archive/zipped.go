package archive

import (
	"cmp"
	"io"
	"slices"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/archive/internal/zipfile"
)

// A zipListing is what a Reader of a zip, or of a [Union], knows before it fetches any content.
type zipListing struct {
	members []Member // with their offsets; a folder that a Union has added is in no zip
	wanted  []chosenMember

	// hashed is the only zip, if all its bytes must be read for a digest. Otherwise it is nil.
	hashed *Zip
}

// A chosenMember is a member that a pass will yield.
type chosenMember struct {
	*Member
	isOmitted bool // not fetched, because ReadOptions.Has returned true
}

func (m chosenMember) isFetched() bool { return m.Kind == File && !m.isOmitted }

// chooseFromZip reads the directory of the source, and calls Want for each member.
func (r *Reader) chooseFromZip(source RangeSource) error {
	z, err := OpenZip(r.ctx, source)
	if err != nil {
		return err
	}
	r.bytesRead.Add(z.bytesRead.Swap(0))
	r.zips = &zipListing{members: slices.AppendSeq(make([]Member, 0, len(z.directory.Members)), z.Members())}
	// A digest that is merely wanted is not worth downloading the unwanted members.
	if r.opts.SHA256 != "" || r.opts.Digest && r.source.client() == nil {
		r.zips.hashed = z
	}
	r.summary.IsListed = true
	return r.chooseMembers()
}

// chooseMembers gives each member its offsets, and records which members to fetch.
func (r *Reader) chooseMembers() (err error) {
	var layout tarstream.Layout
	for i := range r.zips.members {
		m := &r.zips.members[i]
		if m.Offset, m.End, err = layout.Add(m.raw()); err != nil {
			return err
		}
	}
	for i := range r.zips.members {
		m := &r.zips.members[i]
		isWanted, err := r.opts.Want(m.Info)
		if err != nil {
			return err
		}
		if isWanted {
			r.zips.wanted = append(r.zips.wanted, r.choose(m))
		}
	}
	fetch, err := r.zips.planFetch(r.zips.wanted)
	r.summary.ToRead = fetch.size
	return err
}

func (r *Reader) choose(m *Member) chosenMember {
	return chosenMember{m, m.Checksums != nil && r.opts.Has != nil && r.opts.Has(m.Info)}
}

// membersAt returns the members that have one of the sorted offsets.
func (r *Reader) membersAt(offsets []int64) (chosen []chosenMember) {
	members := r.zips.members
	for _, offset := range offsets {
		i, found := slices.BinarySearchFunc(members, offset, func(m Member, offset int64) int {
			return cmp.Compare(m.Offset, offset)
		})
		if found {
			chosen = append(chosen, r.choose(&members[i]))
		}
	}
	return chosen
}

// A zipPass yields some members of zips, and fetches only the byte ranges of their files.
type zipPass struct {
	*pass
	reader  *Reader
	rest    []chosenMember
	current *zipfile.Member // the fetched member that was yielded last; may be nil
}

func (r *Reader) openMembers(chosen []chosenMember) (*pass, error) {
	fetch, err := r.zips.planFetch(chosen)
	if err != nil {
		return nil, err
	}
	p := &zipPass{pass: r.newPass(), reader: r, rest: chosen}
	in := p.use(r, fetch.open(p.ctx), func() int64 { return fetch.size })
	var digest *zipDigest
	if r.zips.hashed != nil {
		digest = newZipDigest(r.zips.hashed)
		in = io.TeeReader(in, digest)
	}
	contents := zipfile.NewReader(p.ctx, in, fetch.items, r.opts.Threads)
	p.scan(contents)
	p.next = p.nextChosen
	p.verify = func() error {
		if err := contents.Finish(); err != nil || digest == nil {
			return err
		}
		return digest.verify(r)
	}
	return p.pass, nil
}

func (p *zipPass) nextChosen() (*Entry, error) {
	if err := p.finishLast(); err != nil {
		return nil, err
	}
	if len(p.rest) == 0 {
		return nil, io.EOF
	}
	m := p.rest[0]
	p.rest = p.rest[1:]
	switch {
	case m.isOmitted:
		return omittedEntry(m.Header), nil
	case m.Kind != File:
		return NewEntry(m.Header, nil)
	}
	e, err := p.wrap(p.scanner.MakeAt(m.raw(), m.Mode, m.ModTime))
	if err != nil {
		return nil, err
	}
	e.Checksums, p.current = m.Checksums, m.stored
	return e, nil
}

// finishLast reads and verifies the rest of the file that was yielded last.
func (p *zipPass) finishLast() error {
	if p.current == nil {
		return nil
	}
	if err := p.scanner.SkipBody(); err != nil {
		return err
	}
	if summary := &p.reader.summary; summary.CanResume {
		summary.Resumable += p.current.Extent.End - p.current.Extent.Start
	}
	p.current = nil
	return nil
}
