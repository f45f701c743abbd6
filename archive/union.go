package archive

import (
	"context"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// A Union lays members of several zips, and then one tar, over each other as a single tree.
//
// Each folder gets exactly one entry. A path may come twice only with the same content, and the
// first then counts. Anything else is an error.
type Union struct {
	zips         []*Zip
	conflictHint string

	members []Member
	byPath  map[string]int   // the index in members
	layout  tarstream.Layout // enforces the limits while folders are added

	tar   RangeSource // may be nil
	place Placer
}

// A Placer returns the path that an entry of a tar has in a [Union], and its link target there.
// A path is as [Clean] returns it, and so is the target of a hard link. With the path "", the
// entry is left out. A Placer may be called several times for one entry.
type Placer func(Info) (path, link string, err error)

// unionPrefix starts every name in a Union, as it does in a tar that was made of ".".
const unionPrefix = "./"

// NewUnion returns an empty Union for members of the given zips. Its Readers count what was read
// to open those. conflictHint is the hint of the error for two inputs that disagree about a path.
func NewUnion(zips []*Zip, conflictHint string) *Union {
	return &Union{zips: zips, conflictHint: conflictHint, byPath: map[string]int{}}
}

// Add puts a member at a path, which is as [Clean] returns it. The members of one zip must be
// added together, and in the order of [Zip.Members].
func (u *Union) Add(m Member, path string) error {
	for folder := range foldersAbove(path) {
		if err := u.add(Member{Header: folderHeader(folder, m.ModTime), zip: m.zip}, folder); err != nil {
			return err
		}
	}
	m.Name = unionName(path, m.Kind)
	return u.add(m, path)
}

func (u *Union) add(m Member, path string) error {
	first, isTaken := u.at(path)
	if !isTaken {
		u.byPath[path] = len(u.members)
		u.members = append(u.members, m)
		_, _, err := u.layout.Add(m.raw())
		return err
	}
	if !first.hasShapeOf(m.Info) || m.Kind == File && m.stored.CRC32 != first.stored.CRC32 {
		return u.conflict(first, m.zip.source.Name(), path)
	}
	return nil
}

// SetTar makes the entries of a tar follow the members, at the paths that place gives them.
func (u *Union) SetTar(source RangeSource, place Placer) { u.tar, u.place = source, place }

func (u *Union) at(path string) (Member, bool) {
	i, found := u.byPath[path]
	if !found {
		return Member{}, false
	}
	return u.members[i], true
}

// hasShapeOf reports whether nothing but its content could tell another entry from the member.
func (m Member) hasShapeOf(other Info) bool {
	return m.Kind == other.Kind && m.Size == other.Size && m.Link == other.Link
}

func (u *Union) conflict(first Member, secondSource, path string) error {
	return fault.Failed("%s and %s disagree about %s", first.zip.source.Name(), secondSource, path).
		WithHint("%s", u.conflictHint)
}

// NewReader returns a Reader of the whole tree. It calls Want for every member, and for every
// entry of the tar that opts.Index has.
//
// Index, MakeIndex, IndexLog, Group and Summary.Index concern the tar alone. Has is also asked
// about files whose digest their [Zip] has. A Union has no digest, so Digest is ignored, and SHA256
// and Seek are refused.
func (u *Union) NewReader(ctx context.Context, opts ReadOptions) (*Reader, error) {
	if opts.SHA256 != "" || opts.Seek {
		return nil, fault.Usage("SHA256 and Seek apply only to a single archive")
	}
	opts.Digest = false
	r, err := newReader(ctx, opts)
	if err != nil {
		return nil, err
	}
	for _, z := range u.zips {
		r.bytesRead.Add(z.bytesRead.Swap(0))
		r.countArrivalsOf(z.source)
	}
	r.zips = &zipListing{members: slices.Clone(u.members)}
	for i := range r.zips.members {
		m := &r.zips.members[i]
		if m.Kind != File {
			continue
		}
		if digest, isKnown := m.zip.SHA256[m.stored.Name]; isKnown {
			m.Checksums = &Checksums{CRC32: m.stored.CRC32, SHA256: digest}
		}
	}
	r.summary.IsListed, r.summary.CanResume = true, true
	if err := r.chooseMembers(); err != nil {
		return nil, err
	}
	if u.tar != nil {
		if err := r.addTar(u); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// foldersAbove yields "a" and then "a/b" for "a/b/c".
func foldersAbove(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := 0; ; end++ {
			length := strings.IndexByte(path[end:], '/')
			if end += length; length < 0 || !yield(path[:end]) {
				return
			}
		}
	}
}

func unionName(path string, kind Kind) string {
	if kind == Directory {
		return unionPrefix + path + "/"
	}
	return unionPrefix + path
}

// folderHeader returns the entry for a folder that has none in its input.
func folderHeader(path string, modTime time.Time) Header {
	const mode fs.FileMode = 0o755
	return Header{Info: Info{Name: unionName(path, Directory), Kind: Directory}, Mode: mode, ModTime: modTime}
}
