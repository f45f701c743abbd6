package stage

import (
	"context"
	"io"
	"path/filepath"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

// An Origin describes where a Writer's entries come from. A bundle has the zero Origin.
type Origin struct {
	Recipe    receipt.Recipe // as far as it is known before the input is read
	FileName  string         // of the archive that an index describes; empty if there can be no index
	IsRemote  bool
	Seeks     bool
	IsOffline bool // all files come from the disk, so the run continues no download

	// ChecksEachFile is set if the input itself has a digest for each file, so that damage to one spares the others.
	ChecksEachFile bool

	Index     *archive.Index // the index used for reading; may be nil
	IndexPath string         // the file of Index, if it belongs to the download or the install
}

// hasDigests reports whether the input tells the content of its files before they are fetched. Files on disk can
// then be reused.
func (o Origin) hasDigests() bool { return o.Index != nil || o.ChecksEachFile }

// Resumes reports whether a run from this origin continues a stopped download. Any other run discards it.
func (o Origin) Resumes(earlier *Download) bool {
	isByItsIndex := filepath.Base(o.IndexPath) == indexName
	return isByItsIndex || o.hasDigests() && !o.IsOffline && earlier.Recipe.Source == o.Recipe.Source
}

// A Writer unpacks one run's entries into the stage, and reuses the files that are on disk. Call Commit to
// make the stage the install, and in any case Stop.
//
// A failure should not lose downloaded data. An earlier run's download is left untouched until this run has
// received an entry of its own, and Stop keeps what this run has fetched.
type Writer struct {
	*Transaction
	ctx    context.Context
	origin Origin
	start  time.Time

	earlier  *Download // an earlier run's download; nil if there is none, or once it is discarded
	hasBegun bool      // this run has taken over the download in the workspace
}

// NewWriter locks the directory, and starts an empty stage.
func (s *State) NewWriter(ctx context.Context, opts Options, origin Origin) (*Writer, error) {
	tx, err := s.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	if origin.hasDigests() {
		s.Survey.ReadForReuse(ctx, s.Download)
	}
	return &Writer{Transaction: tx, ctx: ctx, origin: origin, earlier: s.Download, start: time.Now()}, nil
}

// Has reports whether an entry can be put without being fetched.
func (w *Writer) Has(info archive.Info) bool { return w.origin.hasDigests() && w.Survey.Has(info) }

// NeedsCopy reports whether reusing an entry under a name takes more disk space.
func (w *Writer) NeedsCopy(name string, info archive.Info) bool {
	return w.Survey.NeedsCopy(name, info)
}

// Put adds an entry to the stage.
func (w *Writer) Put(e *archive.Entry) error {
	if e.IsOmitted() && e.Size > 0 {
		return w.reuse(e.Header)
	}
	if !e.IsOmitted() {
		if err := w.begin(); err != nil {
			return err
		}
	}
	return w.unpacker.Put(e)
}

// Remove takes an entry out of the stage again.
func (w *Writer) Remove(name string) error { return w.unpacker.Remove(name) }

// IndexLog returns the writer for the index that is built while reading, or nil if there can be none.
func (w *Writer) IndexLog() io.Writer {
	if w.origin.FileName == "" {
		return nil
	}
	return beginningLog{w}
}

// A beginningLog calls begin on its first Write. Put alone would be too late, since the first entries of a
// tarball may all be dropped.
type beginningLog struct{ writer *Writer }

func (l beginningLog) Write(p []byte) (int, error) {
	if err := l.writer.begin(); err != nil {
		return 0, err
	}
	return l.writer.log.Write(p)
}

// begin records this run as the owner of the download in the workspace, and discards an earlier download that
// this run cannot resume. It is called only after the source has delivered a real entry, so a bad server
// reply discards nothing.
func (w *Writer) begin() error {
	if w.hasBegun {
		return nil
	}
	w.hasBegun = true
	w.Survey.Wait()
	if w.earlier != nil && !w.origin.Resumes(w.earlier) {
		discarding := "discarding the stopped download of " + w.earlier.Describe()
		w.earlier = nil
		if w.origin.hasDigests() { // its files stay until the commit
			w.Note(discarding + ", apart from any files that this run can reuse")
		} else {
			w.Note(discarding + ", which this run cannot resume")
			w.discardDownload()
		}
	}
	if w.origin.Index != nil && w.origin.IndexPath == "" { // it is from --index, which the next run may not reach
		w.storeWithDownload(w.origin.Index)
	}
	return w.beginDownload(w.origin.Recipe)
}

// Commit makes the stage the install, if it passes prove. index is the input's complete index. Both may be
// nil. It returns the size of the files, and the State then has the new Receipt.
func (w *Writer) Commit(recipe receipt.Recipe, index *archive.Index, prove Proof) (size int64, err error) {
	if err := w.begin(); err != nil {
		return 0, err
	}
	toStore := tarballIndex{Tarball: w.origin.FileName, Index: index}
	if index == w.origin.Index {
		toStore.Path = w.origin.IndexPath
	}
	return w.commitStage(w.ctx, recipe, toStore, prove)
}
