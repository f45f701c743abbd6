package sample

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"
)

// Zip packs files, directories and symlinks in their order, deflated and with Unix modes.
func Zip(entries ...Entry) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	compressor, err := flate.NewWriter(nil, flate.BestSpeed)
	must(0, err)
	w.RegisterCompressor(zip.Deflate, func(member io.Writer) (io.WriteCloser, error) {
		compressor.Reset(member)
		return compressor, nil
	})
	for _, e := range entries {
		h := &zip.FileHeader{Name: e.Name, Method: zip.Deflate, Modified: e.Header().ModTime.In(time.UTC)}
		h.SetMode(e.Header().FileInfo().Mode() & (fs.ModePerm | fs.ModeDir | fs.ModeSymlink))
		member, err := w.CreateHeader(h)
		must(0, err)
		must(member.Write(e.Data))
		must(io.WriteString(member, e.Symlink))
	}
	must(0, w.Close())
	return archive.Bytes()
}

// A Wheel is one of a release's Python wheels. A test may change it before it calls Pack.
type Wheel struct {
	Package string // such as "rocm-sdk-device-gfx1151"
	Version string
	Tag     string  // "linux_x86_64" or "win_amd64"
	Members []Entry // with their top folders, and without RECORD

	// Record replaces the right RECORD, unless it is nil.
	Record []byte
}

func (w Wheel) stem() string { return strings.ReplaceAll(w.Package, "-", "_") + "-" + w.Version }

// FileName returns the name that AMD gives the wheel.
func (w Wheel) FileName() string { return w.stem() + "-py3-none-" + w.Tag + ".whl" }

// Pack returns the wheel as a zip.
func (w Wheel) Pack() []byte {
	record := Entry{Name: w.stem() + ".dist-info/RECORD", Data: w.Record}
	if w.Record == nil {
		for _, e := range w.Members {
			digest := sha256.Sum256(e.Data)
			encoded := base64.RawURLEncoding.EncodeToString(digest[:])
			record.Data = fmt.Appendf(record.Data, "%s,sha256=%s,%d\n", e.Name, encoded, len(e.Data))
		}
		record.Data = fmt.Appendf(record.Data, "%s,,\n", record.Name)
	}
	return Zip(append(slices.Clone(w.Members), record)...)
}

var (
	libraryPath = regexp.MustCompile(`\.(so(\.[^/]*)?|dll)$`)
	mathPath    = regexp.MustCompile(`(?i)/(lib)?((roc|hip)(blas|solver|sparse|fft|rand)|MIOpen|rccl)[^/]*$`)
	storePath   = regexp.MustCompile(`^(\.kpack|(lib|bin)/(rocblas|hipblaslt)|share/miopen/db)/`)
	runtimePath = regexp.MustCompile(`^(\.info|bin|libexec|share/therock|include/hip|lib/llvm/(bin|amdgcn))/`)
)

const develPackage = "rocm-sdk-devel"

// packageOf returns the package and the top folder that AMD puts an entry in.
func packageOf(e Entry) (name, top string) {
	isLibrary := libraryPath.MatchString(e.Name)
	switch {
	case e.Symlink != "", strings.HasSuffix(e.Name, "/"):
	case e.Owner != "":
		return "rocm-sdk-device-" + e.Owner, "_rocm_sdk_libraries/"
	case storePath.MatchString(e.Name), isLibrary && mathPath.MatchString(e.Name):
		return "rocm-sdk-libraries", "_rocm_sdk_libraries/"
	case isLibrary, runtimePath.MatchString(e.Name):
		return "rocm-sdk-core", "_rocm_sdk_core/"
	}
	return develPackage, "_rocm_sdk_devel/"
}

// Wheels splits a tree into wheels for Linux, as AMD does: core, libraries, one for each Owner, and
// devel, in that order. Joined, they give the tree again, except that hard links become copies.
// All symlinks are in devel. Unlike AMD's, libraries keep their names.
func Wheels(version string, tree []Entry) []Wheel {
	members := map[string][]Entry{
		"rocm-sdk-core":      {File("rocm_sdk_core/__init__.py", ""), File("_rocm_sdk_core/__init__.py", "")},
		"rocm-sdk-libraries": {File("rocm_sdk_libraries/__init__.py", ""), File("_rocm_sdk_libraries/__init__.py", "")},
	}
	devel, contents := []Entry{File("_rocm_sdk_devel/__init__.py", "")}, map[string][]byte{}
	for _, e := range tree {
		if e.HardLink != "" {
			e.Data, e.HardLink = contents[path.Clean(e.HardLink)], ""
		}
		contents[path.Clean(e.Name)] = e.Data
		e.Name = strings.TrimPrefix(e.Name, "./")
		name, top := packageOf(e)
		if name != develPackage && e.Owner == "" {
			up := strings.Repeat("../", strings.Count(e.Name, "/")+1)
			devel = append(devel, Entry{Name: "_rocm_sdk_devel/" + e.Name, Symlink: up + top + e.Name})
		}
		if members[name] == nil && name != develPackage {
			members[name] = []Entry{File(top+"__init__.py", ""), File(top+".devel_links/"+e.Owner+".json", "{}")}
		}
		e.Name = top + e.Name
		if name != develPackage {
			members[name] = append(members[name], e)
		} else if e.Owner == "" || e.Symlink != "" { // a target's folders are only in its own wheel
			devel = append(devel, e)
		}
	}
	members[develPackage] = []Entry{
		File("rocm_sdk_devel/__init__.py", ""), {Name: "rocm_sdk_devel/_devel.tar", Data: Tar(devel...)},
	}

	rank := map[string]int{"rocm-sdk-core": -2, "rocm-sdk-libraries": -1, develPackage: 1}
	var wheels []Wheel
	for _, name := range slices.Sorted(maps.Keys(members)) {
		wheels = append(wheels, Wheel{Package: name, Version: version, Tag: "linux_x86_64", Members: members[name]})
	}
	slices.SortStableFunc(wheels, func(a, b Wheel) int { return cmp.Compare(rank[a.Package], rank[b.Package]) })
	return wheels
}

// PackageIndex returns the files of a Python package index by their URL paths: "/" and "/PACKAGE/"
// are pages of plain links, and "/PACKAGE/FILE.whl" are the wheels, which may be of several versions.
func PackageIndex(wheels ...Wheel) map[string][]byte {
	files := map[string][]byte{}
	addLink := func(page, target string) {
		if files[page] == nil {
			files[page] = []byte("<!DOCTYPE html>\n")
		}
		href := strings.ReplaceAll((&url.URL{Path: target}).EscapedPath(), "+", "%2B")
		files[page] = fmt.Appendf(files[page], "<a href=\"%s\">%s</a><br/>\n", href, target)
	}
	for _, w := range wheels {
		page := "/" + w.Package + "/"
		if files[page] == nil {
			addLink("/", w.Package+"/")
		}
		addLink(page, w.FileName())
		files[page+w.FileName()] = w.Pack()
	}
	return files
}
