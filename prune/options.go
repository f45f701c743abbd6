package prune

import (
	"io"
	"net/http"
	"time"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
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

	// Wheels takes a release from AMD's wheels, of which only the kept files are fetched. Source is then a release or
	// a folder of wheels, and Mirror a package index. It does not go with SHA256, Seek, Tarball or Index.
	Wheels bool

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

	Kpack        Kpack    // empty means KpackBLAS, or with Only, KpackKeep
	Profile      string   // "sdk", "runtime" or one from RulesFile; empty means "sdk"
	Keep, Drop   []string // globs relative to ROCm's root; Keep beats all else
	RulesFile    string   // adds to the built-in rules; empty means none
	AllowUnknown bool     // accept a well-formed target that the rules lack
	AllowMissing bool     // accept a target that the input lacks

	Output     io.Writer // gets the archive if OutputFile and Directory are empty
	OutputFile string    // an archive, whose extension tells its format
	Directory  string    // unpack there; it must be missing, empty or an earlier install
	Merge      bool      // Directory may hold other things

	// InPlace deletes from the directory Source what a copy would have left out, and writes nothing. That cannot be
	// undone, so Targets must name the GPUs, and an empty Kpack means KpackKeep.
	InPlace bool

	DryRun bool // write no result, only the Report and the Index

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
	Retries      int           // failures in a row to retry; negative means none; zero means the default of --retries
	StallTimeout time.Duration // silence that forces a reconnect; zero means 30s
	LimitRate    int64         // bytes a second over all connections; zero means no limit
	Header       http.Header   // sent to the source's host, and to no other
	HTTPClient   *http.Client  // nil means a client that honours the proxy variables

	// These apply when Source is a release, and are refused otherwise.
	Mirror   string        // a listing to use instead of AMD's
	Platform string        // "linux" or "windows"; empty means this machine's
	Tarball  string        // "multiarch" or a family; empty means the smallest that suits
	MaxAge   time.Duration // fail if the release is older; zero means no limit

	// These suit values that the user did not give for this call, such as those from the environment. They are
	// ignored where they do not apply to the source.
	DefaultMirror string // used if neither Mirror nor the install names a mirror
	DefaultIndex  string // used if Index is empty

	// These callbacks may be nil. No two are called at once, and none after Run
	// has returned. Their strings may hold any bytes from the input. If seeking
	// or an index fails while a file or directory is being written, the run
	// starts again, and so do the calls.
	OnMessage  func(Message)
	OnEntry    func(Entry)
	OnProgress func(Progress) // called when reading starts and ends, and ten times a second between

	hooks stage.Hooks // set only by tests
}

func (o *Options) settings() pipeline.Settings {
	return pipeline.Settings{
		Source: o.Source, Targets: o.Targets, Only: o.Only, Keep: o.Keep, Drop: o.Drop,
		Kpack: o.Kpack, Profile: o.Profile, RulesFile: o.RulesFile,
		AllowUnknown: o.AllowUnknown, AllowMissing: o.AllowMissing,
		StripComponents: o.StripComponents, Prefix: o.Prefix,
		SHA256: o.SHA256, Index: o.Index, DefaultIndex: o.DefaultIndex, Seek: o.Seek, Wheels: o.Wheels,
		Mirror: o.Mirror, DefaultMirror: o.DefaultMirror, Platform: o.Platform, Tarball: o.Tarball,
	}
}

func (o *Options) destination(warn func(string)) pipeline.Destination {
	return pipeline.Destination{
		Writer: o.Output, File: o.OutputFile, Directory: o.Directory, DryRun: o.DryRun, Merge: o.Merge,
		WriteOptions: archive.WriteOptions{
			Format: o.Format, Level: o.Level, Threads: o.Threads, MaxSize: o.MaxSize, Digest: o.Digests,
			OnWarning: warn,
		},
	}
}

// IsStream reports whether a reader would see the result as it is written: on
// Output, or in an OutputFile that is a FIFO or a device.
func (o *Options) IsStream() bool { return !o.InPlace && o.destination(nil).IsStream() }

// Abort ends a stream output (see [Options.IsStream]) so that its reader fails,
// as a failed Run does. Call it if you fail before calling Run, because some
// tar programs accept an empty input as success.
func (o *Options) Abort() {
	if o.IsStream() {
		o.destination(nil).Abort()
	}
}

// Kpack says which of the selected targets' .kpack files stay. They hold the GPU
// code of ROCm's libraries, other than Tensile's GEMM kernels.
type Kpack = rules.Kpack

// The kpack policies.
const (
	KpackDrop = rules.KpackDrop // keep no packs, in any folder
	KpackBLAS = rules.KpackBLAS // keep the packs of BLAS, the solver and the sparse library
	KpackKeep = rules.KpackKeep // keep all packs
)

// Format is a kind of archive.
type Format = archive.Format

// The formats.
const (
	FormatTar  = archive.FormatTar
	FormatGzip = archive.FormatGzip
	FormatZstd = archive.FormatZstd
	FormatXZ   = archive.FormatXZ
	FormatZip  = archive.FormatZip
)
