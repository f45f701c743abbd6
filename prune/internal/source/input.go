package source

import (
	"context"
	"net/url"
	"path"
	"path/filepath"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// An Input is one thing that a run could read, such as a tarball, a directory or the wheels of a release.
type Input struct {
	Kind    Kind
	Name    string // for messages and reports, and so without secrets
	Version string // the ROCm version; empty if it is not known

	// FileName names the archive that an index of the input describes. It is empty if there can be no
	// such index, as for a stream or a directory.
	FileName string

	Wheels   []string // the file names of the wheels, if that is what the input is made of
	Root     string   // for a Directory, where its tree really is
	Unserved []string // this machine's GPUs that the release is known to lack

	ChecksEachFile bool // it has a digest for each file, even without an index

	content content
	trusted *url.URL // the URL whose origin may receive the user's headers; nil unless the input is remote
	listed  *listed  // nil unless the input is a tarball of a release
	found   string   // tells the user which version a release has turned out to be; empty for other sources
}

// A content yields the entries of one kind of Input.
type content interface {
	// open returns the archive that an index of the input describes, or nil if there is none. It stays
	// open until close.
	open(context.Context) (archive.Source, error)

	read(context.Context, archive.ReadOptions) (*archive.Reader, error)

	// close also forgets a server's replies, so that the next open starts afresh.
	close()
}

// OfflineInput returns an input that is known only by its name. All of its entries must come from an index, and
// all of their content from the disk.
func OfflineInput(name, version string) *Input {
	fileName := filepath.Base(name)
	if u, err := fetch.ParseURL(name); err == nil {
		fileName = path.Base(u.Path)
	}
	return &Input{Kind: Offline, Name: name, Version: version, FileName: fileName, content: noContent{}}
}

type noContent struct{}

func (noContent) open(context.Context) (archive.Source, error) { return nil, nil }
func (noContent) close()                                       {}

func (noContent) read(ctx context.Context, opts archive.ReadOptions) (*archive.Reader, error) {
	return archive.NewReader(ctx, nil, opts)
}

// IsRemote reports whether the input lies on a server.
func (in *Input) IsRemote() bool { return in.trusted != nil }

// Open makes sure that the input is there. Call it before touching the destination, so that a wrong path
// leaves that as it was.
func (in *Input) Open(ctx context.Context) error {
	_, err := in.content.open(ctx)
	return err
}

// probe returns the size of the input's archive, and whether it has byte ranges. The size of a stream is -1.
func (in *Input) probe(ctx context.Context) (archive.Probe, error) {
	opened, err := in.content.open(ctx)
	if err != nil {
		return archive.Probe{}, err
	}
	if ranged, ok := opened.(archive.RangeSource); ok {
		return ranged.Probe(ctx)
	}
	return archive.Probe{Size: -1}, nil
}

// DownloadSize returns the size of the whole input, or zero if that is not known. It asks the server only if
// no listing has told it.
func (in *Input) DownloadSize(ctx context.Context) (int64, error) {
	if in.listed != nil && in.listed.Size > 0 {
		return in.listed.Size, nil
	}
	probe, err := in.probe(ctx)
	return max(0, probe.Size), err
}
