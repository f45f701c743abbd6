package seek

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/rocm-prune/rocm-prune/archive/internal/tarstream"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
	"github.com/rocm-prune/rocm-prune/internal/rig/sample"
)

func TestMain(m *testing.M) {
	oracle.Seed(40)
	goleak.VerifyTestMain(m)
}

const megabyte = 1 << 20

// A memoryFile has a link with the given lag, and counts what is requested.
type memoryFile struct {
	content   []byte
	lag       float64
	requested int64
}

func (f *memoryFile) Size() int64 { return int64(len(f.content)) }

func (f *memoryFile) Link() (float64, time.Duration, int) {
	return f.lag, time.Second - decodingDelay, 16
}

func (f *memoryFile) From(_ context.Context, offset int64) Stream {
	return &memoryStream{io.NopCloser(bytes.NewReader(f.content[offset:])), f}
}

type memoryStream struct {
	io.ReadCloser
	file *memoryFile
}

func (s *memoryStream) Request(start, end int64) { s.file.requested += end - start }

func dropped(i int, parts ...[]byte) sample.Entry {
	return sample.Entry{Name: fmt.Sprint("dropped", i), Data: slices.Concat(parts...)}
}

func kept(i int, parts ...[]byte) sample.Entry {
	return sample.Entry{Name: fmt.Sprint("kept", i), Data: slices.Concat(parts...)}
}

// flyingOver returns entries in which a skip over the first flies over the given ones, and lands
// in the last as if that were the first.
func flyingOver(number int, missed ...sample.Entry) []sample.Entry {
	return slices.Concat([]sample.Entry{dropped(number, sample.Noise(1, megabyte), make([]byte, 2*megabyte))}, missed,
		[]sample.Entry{dropped(number+1, sample.Noise(2, 2*megabyte-16384))})
}

// An outcome is what a reading has given.
type outcome struct {
	order   []string          // of the kept entries
	files   map[string]string // as unpacking leaves them
	offsets []string          // each entry's name, and where it lies in the tar; sorted
	gaps    int
}

func (o *outcome) add(name, hardLink string, content io.Reader) error {
	data, err := io.ReadAll(content)
	o.order, o.files[name] = append(o.order, name), string(data)
	if hardLink != "" {
		o.files[name] = o.files[hardLink]
	}
	return err
}

func seekThrough(file *memoryFile, threads int) (*outcome, error) {
	o, given := &outcome{files: map[string]string{}}, map[int64]string{}
	r := Open(context.Background(), file, threads, func(e *tarstream.Info) (bool, error) {
		given[e.Offset] = e.Name
		return strings.HasPrefix(e.Name, "kept"), nil
	})
	defer r.Close()
	for {
		e, body, err := r.NextEntry()
		if err == io.EOF {
			break
		}
		if err == nil {
			err = o.add(e.Name, e.Link, e.Open(body))
		}
		if err != nil {
			return nil, err
		}
	}
	for offset, name := range given {
		o.offsets = append(o.offsets, fmt.Sprint(name, "@", r.Offsets().InTar(offset)))
	}
	slices.Sort(o.offsets)
	o.gaps = len(r.gaps)
	return o, nil
}

// readPlain is the oracle: archive/tar on the plain tar.
func readPlain(plain []byte) *outcome {
	o, in := &outcome{files: map[string]string{}}, bytes.NewReader(plain)
	for r, start := tar.NewReader(in), 0; ; {
		h, err := r.Next()
		if err != nil {
			slices.Sort(o.offsets)
			return o
		}
		o.offsets = append(o.offsets, fmt.Sprint(h.Name, "@", start))
		start = len(plain) - in.Len() + (int(h.Size)+511)&^511
		if strings.HasPrefix(h.Name, "kept") {
			_ = o.add(h.Name, h.Linkname, r) // the tar is sound
		}
	}
}

func (o *outcome) equals(other *outcome) bool {
	return maps.Equal(o.files, other.files) && slices.Equal(o.offsets, other.offsets)
}

func TestAHopIsMadeOnlyWhereItOutweighsTheWait(t *testing.T) {
	t.Parallel()
	var entries []sample.Entry
	for i := range 5 {
		entries = append(entries, dropped(i, sample.Noise(uint64(i), 3*megabyte)), kept(i, sample.Noise(9, 100_000)))
	}
	plain := sample.Tar(entries...)
	packed := sample.FastGzip(plain)
	for lag, want := range map[float64]struct{ gaps, percent int }{0: {5, 30}, 600_000: {5, 75}, 1_100_000: {0, 100}} {
		file := &memoryFile{content: packed, lag: lag}
		got, err := seekThrough(file, 2)
		if err != nil || !got.equals(readPlain(plain)) || got.gaps != want.gaps || file.requested > file.Size()*int64(want.percent)/100 {
			t.Errorf("with a lag of %.0f: %v, after %d of %d bytes", lag, err, file.requested, file.Size())
		}
	}
}

func TestAReadingThatAsksFarAheadSlowsDownForAChance(t *testing.T) {
	t.Parallel()
	entries := []sample.Entry{kept(0, sample.Noise(0, 20*megabyte))}
	for i := range 8 {
		entries = append(entries, dropped(i, sample.Noise(uint64(i), 2*megabyte)))
	}
	got, err := seekThrough(&memoryFile{content: sample.FastGzip(sample.Tar(append(entries, kept(1, sample.Noise(1, megabyte)))...))}, 2)
	if err != nil || got.gaps < 4 || got.gaps > 6 {
		t.Errorf("got %v, with %d skips", err, got.gaps)
	}
}

func TestWhatAHopHasMissed(t *testing.T) {
	t.Parallel()
	last := kept(9, sample.Noise(3, 300_000))
	link := func(i, to int) sample.Entry { return sample.Entry{Name: kept(i).Name, HardLink: kept(to).Name} }
	for why, tt := range map[string]struct {
		before, missed, after []sample.Entry
		order                 string // empty if the reading must give up
	}{
		"comes last":                        {missed: []sample.Entry{kept(1), dropped(5), kept(2)}, order: "kept9 kept1 kept2"},
		"comes before its hard link":        {missed: []sample.Entry{kept(1, []byte("x"))}, after: []sample.Entry{link(2, 1)}, order: "kept9 kept1 kept2"},
		"may link to an earlier file":       {before: []sample.Entry{kept(1, []byte("x"))}, missed: []sample.Entry{link(2, 1)}, order: "kept1 kept9 kept2"},
		"was replaced by a later entry":     {missed: []sample.Entry{kept(1, []byte("old"))}, after: []sample.Entry{kept(1, []byte("new"))}},
		"replaces the file of a later link": {before: []sample.Entry{kept(1, []byte("old"))}, missed: []sample.Entry{kept(1, []byte("new"))}, after: []sample.Entry{link(2, 1)}},
		"links to a file that is replaced":  {before: []sample.Entry{kept(1, []byte("old"))}, missed: []sample.Entry{link(2, 1)}, after: []sample.Entry{kept(1, []byte("new"))}},
	} {
		plain := sample.Tar(slices.Concat(tt.before, flyingOver(1, tt.missed...), []sample.Entry{last}, tt.after)...)
		got, err := seekThrough(&memoryFile{content: sample.FastGzip(plain)}, 2)
		if tt.order == "" && !errors.Is(err, ErrMisled) || tt.order != "" && (err != nil || !got.equals(readPlain(plain)) || strings.Join(got.order, " ") != tt.order) {
			t.Errorf("what %s: got %v", why, err)
		}
	}
}

// The last trailer counts only its own member, so its length proves nothing. Here it is made to
// agree with the count once the first gap has been read, while the second still hides an entry.
func TestAMemberInAGapMakesAllGapsBeRead(t *testing.T) {
	t.Parallel()
	entries := slices.Concat(flyingOver(1, kept(1)), []sample.Entry{kept(8, sample.Noise(8, 300_000))}, flyingOver(3, kept(2)), []sample.Entry{kept(9, sample.Noise(9, 300_000))})
	plain := sample.Tar(entries...)
	for _, cut := range []int{2 * megabyte, 7*megabyte + 300_000} { // in either gap
		packed := append(sample.FastGzip(plain[:cut]), sample.FastGzip(plain[cut:])...)
		r := Open(context.Background(), &memoryFile{content: packed}, 2, func(e *tarstream.Info) (bool, error) { return e.Size == 0, nil })
		var late []string
		for {
			e, _, err := r.NextEntry()
			if err != nil {
				if err != io.EOF || len(late) != 2 || !r.recovery.hasMembers {
					t.Errorf("with a member from %d on: %v, after %q", cut, err, late)
				}
				break
			}
			late = append(late, e.Name)
		}
		r.Close()
	}
}

func TestAWrongLengthIsDamage(t *testing.T) {
	t.Parallel()
	packed := sample.FastGzip(sample.Tar(dropped(1, sample.Noise(1, 2*megabyte)), kept(1, sample.Noise(2, 300_000))))
	packed[len(packed)-2]++
	if _, err := seekThrough(&memoryFile{content: packed}, 2); !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "length in its trailer") {
		t.Errorf("got %v", err)
	}
}

// drawTraps also says whether the entries hold a tar, which alone may mislead a reading.
func drawTraps(t *rapid.T) (entries []sample.Entry, hasInnerTar bool) {
	noise := func(least, most int) []byte {
		return sample.Noise(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(least, most).Draw(t, "size")&^rapid.SampledFrom([]int{0, 511}).Draw(t, "rounding"))
	}
	count := rapid.IntRange(2, 4).Draw(t, "count")
	for i := 0; i < 4*count; i += 4 {
		dense := noise(megabyte, 2*megabyte)
		inner := sample.Tar(kept(100+i, noise(1000, 50_000)), kept(i, []byte("inner")))
		tails := [][]byte{nil, nil, nil, make([]byte, megabyte), sample.Words(1, 300_000), sample.Gzip(inner), inner}
		tail := rapid.IntRange(0, len(tails)-1).Draw(t, "tail")
		entries, hasInnerTar = append(entries, dropped(i, dense, tails[tail])), hasInnerTar || tail == len(tails)-1
		switch rapid.IntRange(0, 5).Draw(t, "next") {
		case 0: // which refers back into the skipped file
			entries = append(entries, kept(i, dense[len(dense)-20_000:]))
		case 1:
			entries = append(entries, sample.File(fmt.Sprintf("kept%s%d", strings.Repeat("long", 50), i), "x"))
		case 2:
			entries = append(entries, sample.Entry{Name: kept(i).Name, HardLink: rapid.SampledFrom(entries).Draw(t, "linked").Name})
		case 3:
			entries = append(entries, flyingOver(i+1, kept(i, noise(0, 3000)))...)
		case 4:
			entries = append(entries, kept(i, noise(0, megabyte)))
		}
	}
	return append(entries, kept(999, noise(0, 300_000))), hasInnerTar
}

// A wrong guess may cost time, but never a file. Nor may a reading simply give up.
func TestSeekingGivesWhatAFullReadGives(t *testing.T) {
	t.Parallel()
	runs, withSkips, gaveUp := 0, 0, 0
	rapid.Check(t, func(t *rapid.T) {
		entries, hasInnerTar := drawTraps(t)
		plain := sample.Tar(entries...)
		cut := rapid.SampledFrom([]int{0, 0, int(rapid.Uint32().Draw(t, "member")*2654435761) % len(plain)}).Draw(t, "cut")
		packed := sample.FastGzip(plain[cut:])
		if cut > 0 {
			packed = append(sample.FastGzip(plain[:cut]), packed...)
		}
		threads := rapid.IntRange(1, 4).Draw(t, "threads")
		got, err := seekThrough(&memoryFile{content: packed}, threads)
		runs++
		switch {
		case errors.Is(err, ErrMisled) && (hasInnerTar || strings.Contains(err.Error(), "content for an entry")):
			gaveUp++
		case err != nil:
			t.Fatal(err)
		case !got.equals(readPlain(plain)):
			t.Fatalf("got %q at %q, want %q", got.order, got.offsets, readPlain(plain).offsets)
		case got.gaps > 0:
			withSkips++
		}
		if _, err := seekThrough(&memoryFile{content: packed[:len(packed)*rapid.IntRange(1, 99).Draw(t, "percent")/100]}, threads); err == nil {
			t.Fatal("a cut file passes")
		}
	})
	if withSkips < runs/2 || gaveUp > runs/8 {
		t.Errorf("of %d readings, %d have skipped and %d have given up", runs, withSkips, gaveUp)
	}
}
