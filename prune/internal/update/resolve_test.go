package update

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rocm-prune/rocm-prune/prune/internal/pipeline"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// installed returns the state of a directory whose receipt has been changed from that of a plain install of stable.
func installed(change func(*receipt.Recipe)) *stage.State {
	recipe := receipt.Recipe{
		Source: "https://mirror.example/therock-dist-linux-gfx1151-10.1.0.tar.gz", Version: "10.1.0",
		Options: receipt.Choices{Targets: []string{"gfx1151"}, Kpack: "keep", Profile: "sdk"},
		Request: &receipt.Request{Source: "stable", Targets: []string{"gfx1151"}, Kpack: "keep"},
	}
	if change != nil {
		change(&recipe)
	}
	return &stage.State{Dir: "rocm", Receipt: &receipt.Receipt{Recipe: recipe}}
}

// describeRequest lists what is set in a request, as name=value.
func describeRequest(r Request) []string {
	var words []string
	for _, part := range []reflect.Value{reflect.ValueOf(r.Settings), reflect.ValueOf(r)} {
		for field, value := range part.Fields() {
			if !field.Anonymous && !value.IsZero() {
				words = append(words, fmt.Sprintf("%s=%v", field.Name, strings.ReplaceAll(fmt.Sprint(value), " ", ",")))
			}
		}
	}
	return words
}

func TestResolve(t *testing.T) {
	t.Parallel()
	type settings = pipeline.Settings
	empty := &stage.State{Dir: "rocm"}
	stopped := &stage.State{Dir: "rocm", Download: &stage.Download{Recipe: installed(nil).Receipt.Recipe}}
	oldDefault := installed(func(r *receipt.Recipe) { r.Options.Kpack, r.Request.Kpack = "drop", "" })
	pinned := installed(func(r *receipt.Recipe) { r.Request.SHA256, r.Request.Tarball = "abc", "gfx1151" })
	ownMirror := installed(func(r *receipt.Recipe) { r.Request.Mirror = "https://own.example/" })
	byVariable := installed(func(r *receipt.Recipe) { r.Request.DefaultMirror = "https://old.example/" })
	seeking := installed(func(r *receipt.Recipe) { r.Request.Seek, r.Request.Index = true, "https://shelf.example/" })
	ofWheels := installed(func(r *receipt.Recipe) { r.Request.Wheels = true })
	fromURL := installed(func(r *receipt.Recipe) { r.Request.Source = receipt.Name(r.Source) })
	firstRelease := installed(func(r *receipt.Recipe) {
		r.Request.Source, r.Request.IsReconstructed = receipt.Name(r.Source), true
	})
	fromPipe := installed(func(r *receipt.Recipe) { r.Request.Source = "" })
	interrupted := &stage.State{Dir: "rocm", Journal: fromPipe.Receipt}

	// In want, a word with = must be in the request, and !Name must not be set. An error is given by its words.
	for _, tt := range []struct {
		why         string
		dir         *stage.State
		mode        Mode
		given       Options
		want, fails string
	}{
		{why: "-C inherits nothing", dir: installed(nil), mode: Unpack, want: "!Source !Targets !Kpack !Inherits"},
		{why: "-C --merge adds", dir: empty, mode: Unpack, given: Options{Merge: true}, want: "Merging=1"},
		{why: "install --merge saves", dir: empty, mode: Install, given: Options{Merge: true}, want: "Merging=2"},
		{why: "a first install", dir: empty, mode: Install, want: "Source=stable Kpack=keep !Targets !KeepsVersion"},
		{
			why: "a variable's targets suit a first install", dir: empty, mode: Install,
			given: Options{DefaultTargets: []string{"gfx942"}}, want: "Targets=[gfx942]",
		},
		{
			why: "and no later one", dir: installed(nil), mode: Install,
			given: Options{DefaultTargets: []string{"gfx942"}}, want: "Targets=[gfx1151] InheritsTargets=true",
		},
		{why: "nothing to upgrade", dir: empty, mode: Upgrade, fails: "not an install"},
		{
			why: "install stays", dir: installed(nil), mode: Install,
			want: "Source=stable KeepsVersion=true Version=10.1.0",
		},
		{why: "so does a resume", dir: stopped, mode: Install, want: "KeepsVersion=true Targets=[gfx1151]"},
		{why: "upgrade moves", dir: installed(nil), mode: Upgrade, want: "Source=stable !KeepsVersion"},
		{
			why: "the same source, spelt otherwise", dir: installed(nil), mode: Install,
			given: Options{Settings: settings{Source: "STABLE"}}, want: "KeepsVersion=true",
		},
		{
			why: "another source", dir: pinned, mode: Install,
			given: Options{Settings: settings{Source: "nightly"}}, want: "Source=nightly !KeepsVersion !SHA256",
		},
		{why: "an old default stays", dir: oldDefault, mode: Upgrade, want: "Kpack=drop"},
		{
			why: "but a new --only has its own", dir: oldDefault, mode: Install,
			given: Options{Settings: settings{Only: []string{"fft"}}}, want: "!Kpack",
		},
		{
			why: "a second GPU may need another tarball", dir: pinned, mode: Install,
			given: Options{AddTargets: []string{"gfx942"}},
			want:  "Targets=[gfx1151,gfx942] !Tarball InheritsSHA256=true",
		},
		{why: "--forget", dir: pinned, mode: Install, given: Options{Clear: []string{"--SHA256"}}, want: "!SHA256"},
		{
			why: "a mistyped --forget", dir: pinned, mode: Install, given: Options{Clear: []string{"sha"}},
			fails: "remember",
		},
		{
			why: "the variable leaves an own mirror", dir: ownMirror, mode: Upgrade,
			given: Options{Settings: settings{DefaultMirror: "https://other.example/"}},
			want:  "Mirror=https://own.example/",
		},
		{
			why: "but gives it its password", dir: ownMirror, mode: Upgrade,
			given: Options{Settings: settings{DefaultMirror: "https://a:b@own.example/"}},
			want:  "Mirror=https://a:b@own.example/",
		},
		{why: "the variable is remembered", dir: byVariable, mode: Upgrade, want: "DefaultMirror=https://old.example/"},
		{
			why: "until it changes", dir: byVariable, mode: Upgrade,
			given: Options{Settings: settings{DefaultMirror: "https://new.example/"}},
			want:  "DefaultMirror=https://new.example/ !Mirror",
		},
		{
			why: "wheels leave a tarball's options behind", dir: seeking, mode: Install,
			given: Options{Settings: settings{Wheels: true}}, want: "Wheels=true !Seek !Index KeepsVersion=true",
		},
		{
			why: "a tarball's URL has no wheels", dir: fromURL, mode: Install,
			given: Options{Settings: settings{Wheels: true}}, want: "Source=10.1.0 Wheels=true",
		},
		{why: "wheels are remembered", dir: ofWheels, mode: Upgrade, want: "Wheels=true"},
		{
			why: "and forgotten", dir: ofWheels, mode: Install, given: Options{Clear: []string{"wheels"}},
			want: "!Wheels",
		},
		{
			why: "a URL is a tarball", dir: ofWheels, mode: Install,
			given: Options{Settings: settings{Source: "https://mirror.example/a.tar.gz"}}, want: "!Wheels",
		},
		{
			why: "a first receipt keeps its URL", dir: firstRelease, mode: Upgrade,
			want: "Source=" + fromURL.Receipt.Source,
		},
		{
			why: "while that serves", dir: firstRelease, mode: Upgrade,
			given: Options{AddTargets: []string{"gfx942"}}, want: "Source=10.1.0 Mirror=https://mirror.example/",
		},
		{why: "a pipe cannot be read again", dir: fromPipe, mode: Upgrade, fails: "cannot be read again"},
		{why: "but its update can be completed", dir: interrupted, mode: Upgrade, want: "KeepsVersion=true"},
		{
			why:  "a bundle",
			dir:  installed(func(r *receipt.Recipe) { r.Source, r.Request = receipt.BundleSource, nil }),
			mode: Install, fails: "is a bundle",
		},
	} {
		r, err := Resolve(tt.dir, tt.given, tt.mode)
		if (err != nil) != (tt.fails != "") || err != nil && !strings.Contains(err.Error(), tt.fails) {
			t.Errorf("%s: got the error %v", tt.why, err)
		}
		got := describeRequest(r)
		for word := range strings.FieldsSeq(tt.want) {
			name, mustBeUnset := strings.CutPrefix(word, "!")
			isSet := slices.ContainsFunc(got, func(g string) bool { return strings.HasPrefix(g, name+"=") })
			if mustBeUnset && isSet || !mustBeUnset && !slices.Contains(got, word) {
				t.Errorf("%s: want %s in %v", tt.why, word, got)
			}
		}
	}
}
