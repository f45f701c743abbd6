package prune

import (
	"io"
	"net/http"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/prune/internal/install"
	"github.com/rocm-prune/rocm-prune/prune/internal/setup"
	"github.com/rocm-prune/rocm-prune/prune/internal/sink"
	"github.com/rocm-prune/rocm-prune/prune/release"
	"github.com/rocm-prune/rocm-prune/rules"
)

// Options says what to read, what to keep and where to put it. Only a source and
// a destination are required. Error messages name each field by its flag in the
// rocm-prune command.
//
// GPU_TARGETS, ROCM_PRUNE_INDEX and their like are the command's to read. Run
// reads only the proxy variables, and to find GPUs, HSA_OVERRIDE_GFX_VERSION and
// ROCM_PRUNE_SYSFS.
type Options struct {
	// Source is the path of an archive or a directory, an http(s) URL, or a release
	// such as "stable", "nightly@7.15" or "7.14.1". Empty or "-" means Input.
	Source string

	// Input is a tar, plain or compressed with gzip, zstd or xz. When a run ends
	// early, a Read that is waiting is interrupted if Input is an *os.File, or by
	// its SetReadDeadline or Close method. With none of those, Run waits for it.
	Input io.Reader

	// Targets lists the GPUs to keep, as in "gfx1100;gfx1151", "gfx110X", "all", "none"
	// or "native". Empty means this machine's GPUs; in a dry run without any, all.
	Targets []string

	// Only lists the components to keep, as in "blas,fft", with those that they need.
	// Empty or "all" means all. A file that no component claims stays.
	Only []string

	Kpack        Kpack        // empty means KpackDrop, with which most of ROCm cannot run; with Only, KpackKeep
	Profile      string       // "sdk", "runtime" or one from RulesFile; empty means "sdk"
	Keep, Drop   []string     // globs relative to ROCm's root; Keep beats all else
	RulesFile    string       // adds to the built-in rules; empty means none
	Rules        *rules.Rules // instead of RulesFile, as from [LoadRules]; an upgrade does not remember them
	AllowUnknown bool         // accept a well-formed target that the rules lack
	AllowMissing bool         // accept a target that the input lacks

	Output     io.Writer // gets the archive if OutputFile and Directory are empty
	OutputFile string    // an archive, whose extension tells its format
	Directory  string    // unpack there; it must be missing, empty or an earlier install
	Merge      bool      // Directory may hold other things
	DryRun     bool      // write no result, only the Report and the Index

	// KeepStopped leaves what a run into Directory has fetched if the run fails or is cancelled,
	// so that the next run resumes from there. [Remove] frees it.
	KeepStopped bool

	Format          Format // empty means by OutputFile's extension, or else FormatTar
	Level           int    // of compression; zero means the default, and lets gzip be spliced
	StripComponents int    // as in tar
	Prefix          string // a directory to put all entries under
	MaxSize         int64  // of the result in bytes; zero means any

	SHA256  string // in hex, that the input must have; empty skips the check
	Digests bool   // put the SHA-256 of input and output in the Report, which takes time

	// Index is the path or URL of an index of the source, or of a shelf: a directory, or
	// anything that ends in a slash, with the index of NAME in NAME.index. With an index that
	// fits, only the kept byte ranges are read. Otherwise a local one is written on the way.
	Index string

	// Seek skips large dropped files of a .tar.gz where that saves time, unless an index
	// fits. It gives up gzip's CRC and the input's digest.
	Seek bool

	Threads      int           // zero means the CPUs that the process may use
	Connections  int           // zero means as many as prove to help, up to 16
	Retries      int           // failures in a row to survive; negative means none; zero means 6, or five minutes' worth once bytes have come
	StallTimeout time.Duration // silence that forces a reconnect; zero means 30s
	LimitRate    int64         // bytes a second over all connections; zero means any
	Header       http.Header   // sent to the source's host, and to no other
	HTTPClient   *http.Client  // nil means one that honours the proxy variables

	// These apply when Source is a release, and are refused otherwise.
	Mirror   string        // a listing to use instead of AMD's
	Platform string        // "linux" or "windows"; empty means this machine's
	Tarball  string        // "multiarch" or a family; empty means the smallest that suits
	MaxAge   time.Duration // zero means any

	// These may be nil. No two are called at once, and none after Run has returned.
	// Their strings can hold any bytes that the input does. If seeking or an index
	// fails, a file or directory is made anew, and the calls start again.
	OnMessage  func(Message)
	OnEntry    func(Entry)
	OnProgress func(Progress) // at the start and the end of a reading, and ten times a second
}

func (o *Options) destination(warn func(string)) *sink.Destination {
	return &sink.Destination{
		Writer: o.Output, File: o.OutputFile, Directory: o.Directory, DryRun: o.DryRun,
		Merge: o.Merge, StripWrapper: o.StripComponents == 0 && o.Prefix == "",
		WriteOptions: archive.WriteOptions{
			Format: archive.Format(o.Format), Level: o.Level, Threads: o.Threads, MaxSize: o.MaxSize, Digest: o.Digests, OnWarning: warn,
		},
	}
}

// IsStream reports whether a reader would see the result as it is written: on
// Output, or in an OutputFile that is a FIFO or a device.
func (o *Options) IsStream() bool { return o.destination(nil).IsStream() }

// Abort makes the reader of such a stream fail, as a Run that fails does. It is for
// a caller that gives up before Run, since some tar programs accept an empty input.
func (o *Options) Abort() { o.destination(nil).Abort() }

// Kpack says which of the selected targets' .kpack files stay. They hold the GPU
// code of ROCm's libraries, other than Tensile's GEMM kernels.
type Kpack string

// The kpack policies.
const (
	KpackDrop Kpack = "drop" // none
	KpackBLAS Kpack = "blas" // those of BLAS, the solver and the sparse library
	KpackKeep Kpack = "keep" // all
)

// Format is a kind of archive.
type Format string

// The formats.
const (
	FormatTar  Format = "tar"
	FormatGzip Format = "gz"
	FormatZstd Format = "zst"
	FormatXZ   Format = "xz"
	FormatZip  Format = "zip"
)

// The kinds of error, for errors.Is. Any other error is a run that failed: the
// network, a damaged input, the disk, a limit, or the context's cause.
var (
	// ErrUsage is a wrong call, found before any data is read.
	ErrUsage = fault.ErrUsage

	// ErrUnfit is a result that would not serve: a target absent, a needed file or
	// link lost, too large or too old.
	ErrUnfit = fault.ErrUnfit
)

// Causes that a caller may want to tell apart, also for errors.Is.
var (
	ErrNoGPU        = setup.ErrNoGPU          // no targets were given, and this machine has none; also ErrUsage
	ErrNotEmpty     = install.ErrNotEmpty     // Directory holds something that is no install; also ErrUsage
	ErrNotInstalled = install.ErrNoReceipt    // a directory has no install and no stopped download; also ErrUsage
	ErrNotPublished = release.ErrNotPublished // there is no such release, or no such tarball of it
	ErrNoRoom       = archive.ErrNoRoom       // the disk is full, or would be
	ErrGaveUp       = archive.ErrGaveUp       // the network has failed for too long
)

// Causes with details, for errors.As.
type (
	// A StatusError is an HTTP reply that is not the file. Its field Code has the status.
	StatusError = archive.StatusError

	// A SizeError is a result that would pass MaxSize. It is also ErrUnfit.
	SizeError = archive.SizeError
)

// Hint returns the remedy for an error from this package or one below it, or "" if none is known.
func Hint(err error) string { return fault.Hint(err) }
