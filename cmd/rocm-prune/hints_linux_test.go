package main

import (
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/rocm-prune/rocm-prune/internal/rig/oracle"
)

// hintedCommand finds a command that a message offers: between double quotes, or at the end of a line.
var hintedCommand = regexp.MustCompile(`(?m)"(rocm-prune [^"\n]*)"|(?:: |-> )(rocm-prune [^\n]*|eval "\$\(rocm-prune [^\n]*)$`)

// lastHint returns the last command that some output offers.
func lastHint(t *testing.T, output string) string {
	t.Helper()
	matches := hintedCommand.FindAllStringSubmatch(output, -1)
	if matches == nil {
		t.Fatalf("no command is offered in:\n%s", output)
	}
	last := matches[len(matches)-1]
	return last[1] + last[2]
}

// Each case starts with an install of stable in a directory whose name needs quotes.
func TestTheCommandOfEachHintWorks(t *testing.T) {
	t.Parallel()
	oracle.Need(t, "gcc")
	built := buildAgainstROCm(t)
	tarball := []byte(read(t, built, "rocm.tar.gz"))
	mirror := startMirror(t, map[string][]byte{"multiarch-10.1.0": tarball, "multiarch-7.14.1": tarball})
	withdrawn := startMirror(t, map[string][]byte{"multiarch-10.2.0": tarball})
	const interrupt = `rocm-prune install new -t gfx90a; work=$D/.rocm-prune/work; mkdir "$work"; cp -a new "$work/stage"
		mv "$work/stage/.rocm-prune/receipt.json" "$work/next.json"; rm -r "$work/stage/.rocm-prune"`
	const check, loseFile = `rocm-prune check "$D"`, `rm "$D/lib/librocblas.so.1.0"`
	const askDoctor = `eval "$(rocm-prune env "$D")"; rocm-prune doctor $APP/app | grep -A1 'does not find'`
	const dropLibrary = `rocm-prune install "$D" --only blas --drop 'lib/librocblas*'`
	withdraw := "sed -i s,$ROCM_PRUNE_MIRROR," + withdrawn + `, "$D/.rocm-prune/receipt.json"; export ROCM_PRUNE_MIRROR=` + withdrawn
	for why, tt := range map[string]struct{ trouble, asks, isMended string }{
		"a lost file":               {loseFile, check, check},
		"an edited file":            {`echo x >>"$D/.info/version"`, check, check},
		"a damaged source":          {loseFile, `rocm-prune "$D" -o a.tar`, `rocm-prune "$D" -o a.tar`},
		"a bundle's damaged ROCm":   {`printf x | dd of="$D/.kpack/blas_lib_gfx1151.kpack" conv=notrunc`, `rocm-prune bundle $APP --rocm "$D" -C out`, `rocm-prune bundle $APP --rocm "$D" -C out`},
		"check lacks a target":      {":", check + " -t gfx1030", check + " -t gfx1030"},
		"bundle lacks a target":     {":", `rocm-prune bundle $APP --rocm "$D" -t gfx1030 -n`, `rocm-prune bundle $APP --rocm "$D" -t gfx1030 -n`},
		"bundle lacks packs":        {`rocm-prune install "$D" --kpack drop`, `rocm-prune bundle $APP --rocm "$D" --kpack blas -n`, `rocm-prune bundle $APP --rocm "$D" --kpack blas -n`},
		"bundle lacks a component":  {`rocm-prune install "$D" --only hip`, `rocm-prune bundle --only blas --rocm "$D" -n`, `rocm-prune bundle --only blas --rocm "$D" -n`},
		"doctor: another GPU":       {"gpus 100300", `rocm-prune doctor --rocm "$D" | grep -A1 install`, check + " -t gfx1030"},
		"doctor: no packs":          {`rocm-prune install "$D" --kpack drop`, `rocm-prune doctor --rocm "$D" | grep -A1 kpack`, `ls "$D"/.kpack/*gfx1151*`},
		"doctor: a lost file":       {loseFile, `rocm-prune doctor --rocm "$D" | grep -A1 'fails its'`, check},
		"doctor: a lost library":    {`rm "$D"/lib/librocblas.so*`, askDoctor, check},
		"doctor: a dropped library": {dropLibrary, askDoctor, `ls "$D"/lib/librocblas.so.1.0`},
		"bundle: a lost library":    {`rm "$D"/lib/librocblas.so*`, `rocm-prune bundle $APP --rocm "$D" -n`, check},
		"doctor: no variables":      {":", `rocm-prune doctor $APP/app --rocm "$D" | grep -A1 libraries`, "$APP/app"},
		"doctor: no install":        {":", `rocm-prune doctor | grep -A1 'no install'`, "rocm-prune check ~/rocm"},
		"how to use it":             {":", `rocm-prune install new`, "$APP/app"},
		"status of an update":       {interrupt, `rocm-prune status "$D"`, check + " -t gfx90a"},
		"check of an update":        {interrupt, check, check + " -t gfx90a"},
		"an update as a source":     {interrupt, `rocm-prune "$D" -o a.tar`, check + " -t gfx90a"},
		"the channel is left":       {":", `rocm-prune install "$D" 7.14.1 2>&1 | grep follows`, `rocm-prune status "$D" | grep 'version *10.1.0'`},
		"a pinned install":          {`rocm-prune install "$D" 7.14.1`, `rocm-prune upgrade "$D"`, `rocm-prune status "$D" | grep 'version *10.1.0'`},
		"a newer release":           {":", `rocm-prune install "$D"`, check},
		"a withdrawn release":       {loseFile + "; " + withdraw, `rocm-prune install "$D"`, check},
		"and a new GPU":             {withdraw, `rocm-prune install "$D" --add-target gfx1030`, check + " -t gfx1030"},
		"a tarball's URL":           {`rocm-prune install "$D" ${ROCM_PRUNE_MIRROR%/}/therock-dist-linux-multiarch-7.14.1.tar.gz; rocm-prune status "$D" | grep pinned`, `rocm-prune upgrade "$D"`, `rocm-prune status "$D" | grep 'version *10.1.0'`},
		"an install from a pipe":    {`rocm-prune -C "$D" <$APP/../rocm.tar.gz`, `rocm-prune upgrade "$D"`, `rocm-prune status "$D" | grep 'release *stable'`},
		"an unknown target":         {":", `rocm-prune install "$D" -t nonsense`, ":"},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			const name = `D=$'my rocm$'; `
			prepare := aMachine + name + "export HOME=$PWD APP=" + built + "/build ROCM_PRUNE_MIRROR=" + mirror + "\n"
			expect(t, dir, prepare+`rocm-prune install "$D"; `+tt.trouble+"\ndeclare -px >variables", 0)
			prepare = name + ". ./variables\n"
			output, _ := shell(t, dir, prepare+tt.asks)
			expect(t, dir, prepare+lastHint(t, output)+"\n"+tt.isMended, 0)
		})
	}
}

func TestTheCommandsOfferedForAStoppedDownloadWork(t *testing.T) {
	t.Parallel()
	server, dir := startStoppable(t, largeRelease()), t.TempDir()
	server.stopAt(t, dir, "rocm-prune install 'my rocm' -t gfx1151 --connections 1 2>said "+server.URL, 12<<20, syscall.SIGINT)
	expect(t, dir, "cp -a '.my rocm.rocm-prune' stopped; "+lastHint(t, read(t, dir, "said"))+"; test ! -e '.my rocm.rocm-prune'", 0)
	must(t, os.Rename(filepath.Join(dir, "stopped"), filepath.Join(dir, ".my rocm.rocm-prune")))
	resume := lastHint(t, expect(t, dir, "rocm-prune check 'my rocm'", 3))
	expect(t, dir, "rocm-prune status 'my rocm'", 0, resume)
	expect(t, dir, "rocm-prune env 'my rocm'", 2, resume)
	expect(t, dir, resume+"; test -f 'my rocm/lib/hard'", 0, "a stopped run")
}

func TestTheCommandOfferedForAStoppedMergeWorks(t *testing.T) {
	t.Parallel()
	server, dir := startStoppable(t, largeRelease()), t.TempDir()
	expect(t, dir, "mkdir rocm; echo mine >rocm/notes", 0)
	server.stopAt(t, dir, "rocm-prune install rocm --merge -t gfx1151 --connections 1 "+server.URL, 12<<20, syscall.SIGINT)
	resume := lastHint(t, expect(t, dir, "rocm-prune env rocm", 2))
	expect(t, dir, "rocm-prune status rocm", 0, resume)
	expect(t, dir, resume+"; test -f rocm/lib/hard; cat rocm/notes", 0, "a stopped run", "mine")
}
