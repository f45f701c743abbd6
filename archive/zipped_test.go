package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/origin"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

// served returns the source at a path of a new server.
func served(t *testing.T, path string, config origin.Config) (RangeSource, *origin.Server) {
	server := origin.Start(config)
	t.Cleanup(server.Close)
	source := must(OpenURL(server.URL+path, URLOptions{Retries: -1}))
	t.Cleanup(source.Close)
	return source, server
}

// contentsOf returns each entry's content or link target by its name.
func contentsOf(t testing.TB, source Source, opts ReadOptions) (map[string]string, Summary, error) {
	r, err := NewReader(t.Context(), source, opts)
	if err != nil {
		return nil, Summary{}, err
	}
	contents := map[string]string{}
	for e, err := range r.All() {
		if err != nil {
			return contents, r.Summary(), err
		}
		content, err := io.ReadAll(e)
		if err != nil {
			return contents, r.Summary(), err
		}
		contents[e.Name] = string(content) + e.Link
	}
	return contents, r.Summary(), nil
}

// A rawMember is a member whose header and data a test sets freely.
type rawMember struct {
	zip.FileHeader
	data []byte
}

func storedMember(name string, content []byte) rawMember {
	size := uint64(len(content))
	h := zip.FileHeader{Name: name, CRC32: crc32.ChecksumIEEE(content), CompressedSize64: size,
		UncompressedSize64: size}
	return rawMember{h, slices.Clone(content)}
}

func deflatedMember(name string, content []byte, level int) rawMember {
	var data bytes.Buffer
	w := must(flate.NewWriter(&data, level))
	must(w.Write(content))
	must(0, w.Close())
	m := storedMember(name, content)
	m.Method, m.data, m.CompressedSize64 = zip.Deflate, data.Bytes(), uint64(data.Len())
	return m
}

func rawZip(members ...rawMember) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, m := range members {
		must(must(w.CreateRaw(&m.FileHeader)).Write(m.data))
	}
	must(0, w.Close())
	return packed.Bytes()
}

func describeTree(root string) map[string]string {
	tree := map[string]string{}
	must(0, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		info, what := must(d.Info()), ""
		if info.Mode().IsRegular() {
			what = fmt.Sprint(crc32.ChecksumIEEE(must(os.ReadFile(path))), info.ModTime().Unix())
		} else if !info.IsDir() {
			what = must(os.Readlink(path))
		}
		tree[path[len(root):]] = fmt.Sprint(info.Mode(), what)
		return nil
	}))
	return tree
}

func TestZipsOfOtherProgramsGiveWhatUnzipGives(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "tar", "unzip")
	entries := sample.WithDirectories("", []sample.Entry{
		{Name: "bin/run", Data: []byte("#!/bin/sh\n"), Mode: 0o755}, sample.File("bin/empty", ""),
		{Name: "lib/large", Data: sample.Words(1, 2<<20)}, {Name: "lib/noise", Data: sample.Noise(2, 1<<20+1)},
		{Name: "lib/small", Data: sample.Words(3, 50<<10), Mode: 0o444}, {Name: "lib/link", Symlink: "small"},
		sample.File("a name with é/"+strings.Repeat("long", 50), "x"), sample.File(`back\slash`, "y"),
	})
	entries = append(entries, sample.Entry{Name: "nothing/", Mode: 0o700})
	tree := t.TempDir()
	oracle.Run(t, sample.Tar(entries...), "tar", "-xf", "-", "-C", tree)
	for maker, script := range map[string]string{
		"Info-ZIP":            `zip -qry1 "$0" .`,
		"Info-ZIP, stored":    `zip -qry0 "$0" .`,
		"Info-ZIP with zip64": `zip -qry1 -fz "$0" .`,
		"Info-ZIP to a pipe":  `zip -qry1 - . | cat >"$0"`,
		"Info-ZIP, commented": `zip -qry1 "$0" . && yes 'a comment' | head -n 4000 | zip -qz "$0"`,
		"bsdtar":              `bsdtar -caf "$0" *`,
		"bsdtar to a pipe":    `bsdtar --format zip --options zip64 -cf - * | cat >"$0"`,
		"Python":              `python3 -m zipfile -c "$0" *`,
		"Go":                  "",
	} {
		t.Run(maker, func(t *testing.T) {
			t.Parallel()
			path, got, want := filepath.Join(t.TempDir(), "a.zip"), t.TempDir(), t.TempDir()
			run := func(script string) {
				oracle.Run(t, nil, "env", "-C", tree, "TZ=UTC", "LC_ALL=C.UTF-8", "sh", "-ec", script, path, want)
			}
			if script == "" {
				must(0, os.WriteFile(path, sample.Zip(entries...), 0o644))
			} else {
				oracle.Need(t, strings.Fields(script)[0])
				run(script)
			}
			run(`unzip -q "$0" -d "$1"`)
			source := must(OpenFile(t.Context(), path))
			defer source.Close()
			sink := NewDirectoryWriter(t.Context(), got, DirectoryOptions{})
			defer sink.Close()
			must(0, putAll(sink, must(NewReader(t.Context(), source, ReadOptions{})).All()))
			must(sink.Commit())
			if got, want := describeTree(got), describeTree(want); len(want) != len(entries) || !maps.Equal(got, want) {
				t.Errorf("got  %v\nwant %v", got, want)
			}
		})
	}
}

func TestAZipFromWindows(t *testing.T) {
	t.Parallel()
	_, source := saved(t, rawZip(storedMember(`bin\`, nil), storedMember(`bin\a.dll`, []byte("a")),
		storedMember("caf\x82", nil)))
	var got []string
	for e, err := range must(NewReader(t.Context(), source, ReadOptions{})).All() {
		must(0, err)
		got = append(got, fmt.Sprintf("%s %o %v", e.Name, e.Mode, e.Kind == Directory))
	}
	if want := []string{"bin/ 755 true", "bin/a.dll 644 false", "café 644 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for _, name := range []string{`..\x`, `\x`, "a/../../x"} {
		_, source := saved(t, rawZip(storedMember(name, nil)))
		sink := NewDirectoryWriter(t.Context(), t.TempDir(), DirectoryOptions{})
		if err := putAll(sink, must(NewReader(t.Context(), source, ReadOptions{})).All()); !errors.Is(err, ErrEntry) {
			t.Errorf("%s gives %v", name, err)
		}
		sink.Close()
	}
}

func TestAnyMembersOfAZipMakeTheRightTarball(t *testing.T) {
	t.Parallel()
	pools := [][]byte{sample.Words(1, 1<<20+9000), sample.Noise(2, 1<<20+9000), make([]byte, 1<<20+9000)}
	sizes := []int{0, 1, 511, 512, 4096, 5000, 40_000, 70_000, 131_072, 300_001}
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var members []rawMember
		want := map[string]string{}
		for i := range rapid.IntRange(0, 8).Draw(t, "members") {
			size := rapid.SampledFrom(sizes).Draw(t, "size")
			if rapid.IntRange(0, 15).Draw(t, "large") == 7 {
				size = 1<<20 + rapid.SampledFrom([]int{0, 1, 512}).Draw(t, "more")
			}
			name, content := fmt.Sprint(i), rapid.SampledFrom(pools).Draw(t, "pool")[i:][:size]
			members = append(members, storedMember(name, content))
			if level := rapid.IntRange(-1, 2).Draw(t, "level"); level >= 0 {
				members[i] = deflatedMember(name, content, level)
			}
			if rapid.IntRange(0, 3).Draw(t, "drop") < 3 {
				want[name] = string(content)
			}
		}
		path := filepath.Join(dir, "a")
		must(0, os.WriteFile(path, rawZip(members...), 0o644))
		source := must(OpenFile(t.Context(), path))
		defer source.Close()
		out, _, err := filter(source, ReadOptions{
			Threads: rapid.IntRange(1, 3).Draw(t, "threads"), Digest: rapid.Bool().Draw(t, "digest"),
			Want: func(info Info) (bool, error) { _, ok := want[info.Name]; return ok, nil },
		}, WriteOptions{Format: FormatGzip})
		must(0, err)
		if got := untar(must(gzip.NewReader(bytes.NewReader(out)))); !maps.Equal(got, want) {
			t.Fatalf("got %d files, not the %d wanted", len(got), len(want))
		}
	})
}

func untar(in io.Reader) map[string]string {
	files, plain := map[string]string{}, must(io.ReadAll(in)) // so that gzip's CRC is checked
	for r := tar.NewReader(bytes.NewReader(plain)); ; {
		h, err := r.Next()
		if err == io.EOF {
			return files
		}
		files[must(h, err).Name] = string(must(io.ReadAll(r)))
	}
}

func TestMembersAreSplicedFromTheirFirstBlock(t *testing.T) {
	t.Parallel()
	members := []rawMember{
		deflatedMember("small", sample.Words(1, 8<<10), 1), deflatedMember("large", sample.Words(2, 2<<20), 1),
		deflatedMember("after", sample.Words(3, 300_001), 1),
	}
	_, source := saved(t, rawZip(members...))
	out, _, err := filter(source, ReadOptions{}, WriteOptions{Format: FormatGzip})
	for _, m := range members {
		if err != nil || !bytes.Contains(out, m.data[1:len(m.data)*3/4]) {
			t.Errorf("%s is not copied; %v", m.Name, err)
		}
	}
}

func TestAZipCostsItsWantedMembers(t *testing.T) {
	t.Parallel()
	var members []rawMember
	for i := range 1000 {
		members = append(members, storedMember(fmt.Sprintf("lib/rocblas/library/%d/%03d", i/250, i),
			sample.Noise(uint64(i), 3000)))
	}
	source, server := served(t, "/a.ZIP", origin.Config{Content: rawZip(members...)})
	offered, offsets := 0, map[string]int64{}
	r := must(NewReader(t.Context(), source, ReadOptions{Want: func(info Info) (bool, error) {
		offered, offsets[filepath.Base(info.Name)] = offered+1, info.Offset
		return !strings.Contains(info.Name, "/1/") && !strings.HasSuffix(info.Name, "500"), nil
	}}))
	listed := r.Summary()
	if offered != 1000 || !listed.IsListed || server.Requests.Load() > 4 || listed.ToRead < 749*3000 ||
		listed.ToRead > 749*3090 {
		t.Errorf("%d members were offered after %d requests: %+v", offered, server.Requests.Load(), listed)
	}
	for _, err := range r.All() {
		must(0, err)
	}
	// Two runs of neighbours take two requests, or a few more if a busy machine makes the link look slow.
	read := r.Summary()
	if read.BytesRead != listed.BytesRead+listed.ToRead || read.Arrived < read.BytesRead ||
		server.Requests.Load() > 20 {
		t.Errorf("after %d requests: %+v", server.Requests.Load(), read)
	}
	var again []byte
	for e, err := range r.Reread([]int64{offsets["300"]}) {
		again = must(io.ReadAll(must(e, err)))
	}
	if size := r.RereadSize([]int64{offsets["300"]}); !bytes.Equal(again, members[300].data) || size < 3000 ||
		size > 3100 {
		t.Errorf("Reread gives %d bytes, and is said to cost %d", len(again), size)
	}
}

func TestAZipIsKnownByItsContent(t *testing.T) {
	t.Parallel()
	file := sample.File("PKG-INFO", "content")
	zipped, tarball := sample.Zip(file), sample.Gzip(sample.Tar(file))
	for why, tt := range map[string]struct {
		path        string
		config      origin.Config
		opts        ReadOptions
		maxRequests int64
	}{
		"a tarball":                 {"/a.tar.gz", origin.Config{Content: tarball}, ReadOptions{}, 1},
		"a tar that starts with PK": {"/a", origin.Config{Content: sample.Tar(file)}, ReadOptions{}, 1},
		"a tarball named zip":       {"/a.zip", origin.Config{Content: tarball}, ReadOptions{}, 2},
		"the same without ranges": {"/a.zip", origin.Config{Content: tarball, IgnoreRange: true},
			ReadOptions{}, 5},
		"a zip without a name": {"/download?id=1", origin.Config{Content: zipped}, ReadOptions{}, 4},
		"a zip with Seek":      {"/a", origin.Config{Content: zipped}, ReadOptions{Seek: true}, 4},
		"a zip with MakeIndex and its log": {"/a.whl", origin.Config{Content: zipped},
			ReadOptions{MakeIndex: true, IndexLog: io.Discard}, 3},
	} {
		source, server := served(t, tt.path, tt.config)
		got, read, err := contentsOf(t, source, tt.opts)
		if err != nil || got["PKG-INFO"] != "content" || server.Requests.Load() > tt.maxRequests || read.Index != nil ||
			read.HasSkipped {
			t.Errorf("%s: %v after %d requests; %v", why, got, server.Requests.Load(), err)
		}
	}
	for _, content := range [][]byte{sample.Tar(file), zipped} {
		_, source := saved(t, content)
		if got, _, err := contentsOf(t, source, ReadOptions{}); got["PKG-INFO"] != "content" {
			t.Errorf("a file gives %v, %v", got, err)
		}
	}
}

func TestAZipThatCannotBeReadFromItsEnd(t *testing.T) {
	t.Parallel()
	zipped := sample.Zip(sample.File("a", "x"))
	named, _ := served(t, "/a.zip", origin.Config{Content: zipped, IgnoreRange: true})
	unnamed, _ := served(t, "/a", origin.Config{Content: zipped, IgnoreRange: true})
	for _, source := range []Source{named, unnamed, Stream(bytes.NewReader(zipped))} {
		_, _, err := contentsOf(t, source, ReadOptions{})
		if !strings.Contains(fmt.Sprint(err), "is a zip, which is read from its end") || errors.Is(err, ErrUsage) {
			t.Errorf("%s: %v", source.Name(), err)
		}
	}
}

func TestADigestCoversAllOfAZip(t *testing.T) {
	t.Parallel()
	entries := []sample.Entry{{Name: "a", Data: sample.Noise(1, 200_000)}, sample.File("b", "x"),
		{Name: "link", Symlink: "b"}}
	zipped := sample.Zip(entries...)
	digest := fmt.Sprintf("%x", sha256.Sum256(zipped))
	_, source := saved(t, zipped)
	got, read, err := contentsOf(t, source, ReadOptions{Digest: true, Want: without("a")})
	if err != nil || !maps.Equal(got, map[string]string{"b": "x", "link": "b"}) || read.SHA256 != digest ||
		read.ToRead != source.Size() {
		t.Errorf("got %v and %+v; %v", got, read, err)
	}

	server := origin.Start(origin.Config{Content: zipped})
	defer server.Close()
	remote := must(OpenURL(server.URL, URLOptions{}))
	defer remote.Close()
	_, read, err = contentsOf(t, remote, ReadOptions{Digest: true, Want: without("a")})
	if err != nil || read.SHA256 != "" || read.ToRead > 1000 {
		t.Errorf("from a server, got %+v; %v", read, err)
	}

	unwantedPartDiffers := slices.Clone(zipped)
	unwantedPartDiffers[1000]++
	_, source = saved(t, unwantedPartDiffers)
	if _, _, err := contentsOf(t, source, ReadOptions{SHA256: digest, Want: without("a")}); !errors.As(err,
		new(*DigestError)) {
		t.Errorf("another zip gives %v", err)
	}

}

// A zip's directory and links are read before the bytes that are hashed.
func TestADigestCoversWhatWasReadEarlier(t *testing.T) {
	t.Parallel()
	zipWith := func(target string, mode fs.FileMode) []byte {
		link, file := storedMember("link", []byte(target)), storedMember("file", sample.Noise(1, 50_000))
		link.SetMode(fs.ModeSymlink)
		file.SetMode(mode)
		return rawZip(link, file)
	}
	const target, sameCRC = "aaaaa", "\x20\x67\x10\xba\x60"
	pinned := zipWith(target, 0o644)
	for differing, earlier := range map[string][]byte{"nothing": pinned, "a mode": zipWith(target, 0o755),
		"a link": zipWith(sameCRC, 0o644)} {
		var isListed atomic.Bool
		source, _ := served(t, "/a.zip", origin.Config{Content: earlier, Fault: func(int, *http.Request) origin.Fault {
			if isListed.Load() {
				return origin.Fault{Content: pinned}
			}
			return origin.Fault{}
		}})
		_, _, err := contentsOf(t, source, ReadOptions{
			SHA256: fmt.Sprintf("%x", sha256.Sum256(pinned)),
			Want:   func(Info) (bool, error) { isListed.Store(true); return true, nil },
		})
		if (err == nil) != (differing == "nothing") {
			t.Errorf("where %s differs: %v", differing, err)
		}
	}
}

func TestADamagedMemberIsNeverYieldedWhole(t *testing.T) {
	t.Parallel()
	small, large := sample.Words(1, 50_000), sample.Words(2, 1<<20+1)
	kinds := []rawMember{storedMember("m", small), storedMember("m", large), deflatedMember("m", small, 1),
		deflatedMember("m", large, 1)}
	for why, damage := range map[string]func(*rawMember){
		"a flipped bit":  func(m *rawMember) { m.data[len(m.data)/2] ^= 4 },
		"another CRC":    func(m *rawMember) { m.CRC32++ },
		"a smaller size": func(m *rawMember) { m.UncompressedSize64-- },
		"a larger size":  func(m *rawMember) { m.UncompressedSize64++ },
		"a tiny size":    func(m *rawMember) { m.UncompressedSize64 = 0 },
		"less data": func(m *rawMember) {
			m.data, m.CompressedSize64 = m.data[:len(m.data)-1], m.CompressedSize64-1
		},
		"more data": func(m *rawMember) { m.data, m.CompressedSize64 = append(m.data, 0), m.CompressedSize64+1 },
	} {
		for kind, m := range kinds {
			m.data = slices.Clone(m.data)
			damage(&m)
			_, source := saved(t, rawZip(m, storedMember("next", small)))
			got, _, err := contentsOf(t, source, ReadOptions{})
			if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "member m ") ||
				got["m"]+got["next"] != "" {
				t.Errorf("%s, in kind %d: %d entries, and %v", why, kind, len(got), err)
			}
			if got, _, err := contentsOf(t, source, ReadOptions{Want: without("m")}); err != nil ||
				got["next"] != string(small) {
				t.Errorf("%s, in kind %d, harms another member: %v", why, kind, err)
			}
		}
	}
}

func TestBadZips(t *testing.T) {
	t.Parallel()
	with := func(change func(*rawMember)) []byte {
		m := storedMember("name", []byte("content"))
		change(&m)
		return rawZip(m, storedMember("next", []byte("content")))
	}
	good := with(func(*rawMember) {})
	sameStart := slices.Clone(good)
	clear(sameStart[bytes.LastIndex(good, []byte("next"))-4:][:4])
	for why, tt := range map[string]struct {
		zipped []byte
		kind   error
		words  string
	}{
		"cut short":             {good[:len(good)-5], ErrDamaged, "cut short"},
		"only its magic":        {good[:4], ErrDamaged, "cut short"},
		"two with one start":    {sameStart, ErrDamaged, "overlaps"},
		"one inside another":    {with(func(m *rawMember) { m.CompressedSize64++ }), ErrDamaged, "overlaps"},
		"two names":             {bytes.Replace(good, []byte("name"), []byte("nome"), 1), ErrDamaged, "member name"},
		"a NUL in a name":       {with(func(m *rawMember) { m.Name = "a\x00b" }), ErrDamaged, `"a\x00b"`},
		"a folder with content": {bytes.ReplaceAll(good, []byte("name"), []byte("nam/")), ErrDamaged, "has content"},
		"an empty symlink": {with(func(m *rawMember) { *m = storedMember("l", nil); m.SetMode(fs.ModeSymlink) }),
			ErrDamaged, "symlink"},
		"encrypted":   {with(func(m *rawMember) { m.Flags |= 1 }), nil, "encrypted"},
		"bzip2":       {with(func(m *rawMember) { m.Method = 12 }), nil, "method 12"},
		"a long name": {with(func(m *rawMember) { m.Name = strings.Repeat("a", 4097) }), ErrLimit, "4 KiB"},
		"a long link": {with(func(m *rawMember) {
			m.SetMode(fs.ModeSymlink)
			m.UncompressedSize64 = 1 << 30
		}), ErrLimit, "4 KiB"},
		"a huge member": {with(func(m *rawMember) { m.UncompressedSize64 = 1 << 63 }), ErrLimit, "64 GiB"},
	} {
		_, source := saved(t, tt.zipped)
		_, _, err := contentsOf(t, source, ReadOptions{})
		if !strings.Contains(fmt.Sprint(err), tt.words) || tt.kind != nil && !errors.Is(err, tt.kind) {
			t.Errorf("%s: %v", why, err)
		}
	}
}

func TestAZipThatChangesBetweenTwoRanges(t *testing.T) {
	t.Parallel()
	version := func(seed uint64, size int) []byte {
		return rawZip(storedMember("a", sample.Noise(seed, size)), storedMember("b", sample.Noise(seed+1, 50_000)))
	}
	for why, tt := range map[string]struct {
		later     []byte
		wantsFail bool
	}{"the same size": {version(5, 50_000), true}, "another size": {version(1, 50_001),
		true}, "only its ETag": {version(1, 50_000), false}} {
		var isLater atomic.Bool
		source, _ := served(t, "/a.zip", origin.Config{Content: version(1, 50_000),
			Fault: func(request int, _ *http.Request) origin.Fault {
				if isLater.Load() {
					return origin.Fault{Content: tt.later, ETag: fmt.Sprintf(`"%d"`, request)}
				}
				return origin.Fault{}
			}})
		got, _, err := contentsOf(t, source, ReadOptions{Want: func(Info) (bool,
			error) {
			isLater.Store(true)
			return true, nil
		}})
		if tt.wantsFail && (!strings.Contains(fmt.Sprint(err), "changed") || len(got) > 0) ||
			!tt.wantsFail && len(got) != 2 {
			t.Errorf("%s: %d entries, and %v", why, len(got), err)
		}
	}
}

func TestLeavingAZipEarlyEndsAStalledDownload(t *testing.T) {
	t.Parallel()
	large := sample.Noise(2, 3<<20)
	zipped := rawZip(storedMember("a", []byte("x")), deflatedMember("b", large, 0))
	source, _ := served(t, "/a.zip", origin.Config{Content: zipped, Fault: func(int, *http.Request) origin.Fault {
		return origin.Fault{Mishap: origin.Stall, After: 1 << 20}
	}})
	for e, err := range must(NewReader(t.Context(), source, ReadOptions{})).All() {
		if must(e, err).Name == "b" {
			return // TestMain finds any goroutine that is left
		}
	}
	t.Error("b was not yielded")
}

func TestAMemberAsGzip(t *testing.T) {
	t.Parallel()
	content := sample.Words(1, 2*65535+10)
	_, source := saved(t, rawZip(
		deflatedMember("deflated", content, 1), storedMember("stored", content),
		storedMember("whole blocks", content[:65535]), storedMember("empty", nil),
	))
	members := slices.Collect(must(OpenZip(t.Context(), source.(RangeSource))).Members())
	rapid.Check(t, func(t *rapid.T) {
		m := rapid.SampledFrom(members).Draw(t, "member")
		view := must(m.AsGzip(t.Context()))
		whole := must(io.ReadAll(view.Open(t.Context())))
		if got := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(whole))))); !bytes.Equal(got, content[:m.Size]) ||
			int64(len(whole)) != view.Size() {
			t.Fatalf("%s differs", m.Name)
		}
		var cuts []int64
		for range 4 {
			near := rapid.SampledFrom([]int64{0, 65550, view.Size()}).Draw(t, "near")
			cuts = append(cuts, min(max(0, near+rapid.Int64Range(-20, 20).Draw(t, "by")), view.Size()))
		}
		slices.Sort(cuts)
		got := must(io.ReadAll(view.Ranges(t.Context(),
			[]Range{{Start: cuts[0], End: cuts[1]}, {Start: cuts[2], End: cuts[3]}})))
		if !bytes.Equal(got, slices.Concat(whole[cuts[0]:cuts[1]], whole[cuts[2]:cuts[3]])) {
			t.Fatalf("the ranges %v of %s differ", cuts, m.Name)
		}
	})
}
