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
// Variables such as GPU_TARGETS and ROCM_PRUNE_INDEX are read by the command,
// not by this package. Run reads only the proxy variables and, to detect GPUs,
// HSA_OVERRIDE_GFX_VERSION and ROCM_PRUNE_SYSFS.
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

	// Only lists the components to keep, as in "blas,fft". Their dependencies are
	// kept too. Empty or "all" means all. A file that belongs to no component is
	// kept.
	Only []string

	Kpack        Kpack        // empty means KpackBLAS, or with Only, KpackKeep
	Profile      string       // "sdk", "runtime" or one from RulesFile; empty means "sdk"
	Keep, Drop   []string     // globs relative to ROCm's root; Keep beats all else
	RulesFile    string       // adds to the built-in rules; empty means none
	Rules        *rules.Rules // instead of RulesFile, as from [LoadRules]; not stored for an upgrade
	AllowUnknown bool         // accept a well-formed target that the rules lack
	AllowMissing bool         // accept a target that the input lacks

	Output     io.Writer // gets the archive if OutputFile and Directory are empty
	OutputFile string    // an archive, whose extension tells its format
	Directory  string    // unpack there; it must be missing, empty or an earlier install
	Merge      bool      // Directory may hold other things
	DryRun     bool      // write no result, only the Report and the Index

	// KeepStopped keeps the partial download if a run into Directory fails or is
	// cancelled, so that the next run can resume it. [Remove] deletes it.
	KeepStopped bool

	Format          Format // empty means by OutputFile's extension, or else FormatTar
	Level           int    // compression level; zero means the default, and lets gzip be spliced
	StripComponents int    // as in tar
	Prefix          string // a directory to put all entries under
	MaxSize         int64  // limit on the result in bytes; zero means no limit

	SHA256  string // the digest that the input must have, in hex; empty skips the check
	Digests bool   // put the SHA-256 of input and output in the Report, which takes time

	// Index is the path or URL of an index of the source, or of a shelf. A shelf
	// is a directory, or anything that ends in a slash, and holds the index of
	// tarball NAME as NAME.index. If the index matches the source, only the kept
	// byte ranges are read. Otherwise the whole source is read, and if Index is
	// local, a new index is written there.
	Index string

	// Seek skips large dropped files of a .tar.gz where that saves time. It has
	// no effect if an index matches. After a skip, neither gzip's CRC nor the
	// input's digest can be checked.
	Seek bool

	Threads      int           // zero means the CPUs that the process may use
	Connections  int           // zero adds connections while they raise the speed, up to 16
	Retries      int           // consecutive failures to retry; negative means none; zero means 6, or five minutes of retries once data has arrived
	StallTimeout time.Duration // silence that forces a reconnect; zero means 30s
	LimitRate    int64         // bytes a second over all connections; zero means no limit
	Header       http.Header   // sent to the source's host, and to no other
	HTTPClient   *http.Client  // nil means a client that honours the proxy variables

	// These apply when Source is a release, and are refused otherwise.
	Mirror   string        // a listing to use instead of AMD's
	Platform string        // "linux" or "windows"; empty means this machine's
	Tarball  string        // "multiarch" or a family; empty means the smallest that suits
	MaxAge   time.Duration // fail if the release is older; zero means no limit

	// These callbacks may be nil. No two are called at once, and none after Run
	// has returned. Their strings may hold any bytes from the input. If seeking
	// or an index fails while a file or directory is being written, the run
	// starts again, and so do the calls.
	OnMessage  func(Message)
	OnEntry    func(Entry)
	OnProgress func(Progress) // called when reading starts and ends, and ten times a second between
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

// Abort ends a stream output (see [Options.IsStream]) so that its reader fails,
// as a failed Run does. Call it if you fail before calling Run, because some
// tar programs accept an empty input as success.
func (o *Options) Abort() { o.destination(nil).Abort() }

// Kpack says which of the selected targets' .kpack files stay. They hold the GPU
// code of ROCm's libraries, other than Tensile's GEMM kernels.
type Kpack string

// The kpack policies.
const (
	KpackDrop Kpack = "drop" // keep no packs
	KpackBLAS Kpack = "blas" // keep the packs of BLAS, the solver and the sparse library
	KpackKeep Kpack = "keep" // keep all packs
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
	// ErrUsage marks invalid options, found before any data is read.
	ErrUsage = fault.ErrUsage

	// ErrUnfit marks a result that would be unusable: a target is missing, a
	// needed file or link was dropped, or the result is too large or too old.
	ErrUnfit = fault.ErrUnfit
)

// Causes that a caller may want to tell apart, also for errors.Is.
var (
	ErrNoGPU        = setup.ErrNoGPU          // no targets were given, and this machine has no AMD GPU; also ErrUsage
	ErrNotEmpty     = install.ErrNotEmpty     // Directory holds something other than an install; also ErrUsage
	ErrNotInstalled = install.ErrNoReceipt    // a directory has no install and no stopped download; also ErrUsage
	ErrNotPublished = release.ErrNotPublished // there is no such release, or no such tarball of it
	ErrNoRoom       = archive.ErrNoRoom       // the disk is full, or would be
	ErrGaveUp       = archive.ErrGaveUp       // the network has failed for too long
)

// Causes with details, for errors.As.
type (
	// A StatusError is an HTTP reply with an unexpected status, which is in its
	// field Code.
	StatusError = archive.StatusError

	// A SizeError reports that the result would exceed MaxSize. It is also
	// ErrUnfit.
	SizeError = archive.SizeError
)

// Hint returns the remedy for an error from this package or one below it, or "" if none is known.
func Hint(err error) string { return fault.Hint(err) }
