package sample

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tinylib/msgp/msgp"
)

// AllTargets lists the targets of a multi-arch tarball.
const AllTargets = "gfx900 gfx90c gfx906 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1011 gfx1012 gfx1030 gfx1031 gfx1032 " +
	"gfx1033 gfx1034 gfx1035 gfx1036 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1200 gfx1201 gfx1250"

// A Recipe generates the files that belong to single targets. The shares of targets and
// stores are estimates from published sizes.
type Recipe struct {
	Code, Packed []byte  // GPU code, plain and compressed, of which files get slices
	Scale        float64 // 1 is a tenth of the real tarball
	Shapes       int     // Tensile problem types of a small target

	entries        []Entry
	target         string
	codeAt, packAt int
}

// ROCm returns a small tree for some targets, in an order that tar might give it.
func ROCm(targets ...string) []Entry {
	r := Recipe{Code: Words(1, 1<<20), Packed: Noise(2, 1<<20), Scale: 0.002, Shapes: 1}
	return WithDirectories("./", append(r.Make(targets),
		Entry{Name: "bin/hipcc", Data: []byte("#!/bin/sh\n"), Mode: 0o755},
		Entry{Name: "lib/libamdhip64.so.7.0", Data: Words(3, 150_000)},
		Entry{Name: "lib/libamdhip64.so.7", Symlink: "libamdhip64.so.7.0"},
		Entry{Name: "lib/libamdhip64.so", Symlink: "libamdhip64.so.7"},
		Entry{Name: "llvm", Symlink: "lib/llvm"},
	))
}

// Make returns the targets' files, and some that only look like a target's.
func (r *Recipe) Make(targets []string) []Entry {
	r.entries = nil
	for _, r.target = range targets {
		weight := 1.0
		if r.isOneOf("gfx908", "gfx90a", "gfx94", "gfx95", "gfx125") {
			weight = 4.5
		}
		for i, kind := range []string{"blas", "fft", "rand", "rccl", "hiptensor"} {
			r.add(".kpack/"+kind+"_lib_@.kpack", r.slice(r.Packed, &r.packAt, weight*[]float64{4.3, 1, 1.2, 3, 1.5}[i]))
		}
		var shapes []string
		for i := range int(weight * float64(r.Shapes)) {
			shapes = append(shapes, fmt.Sprintf("Type_%s_Contraction_l_%s_Cijk_Dijk",
				[]string{"SS", "HH", "BB", "DD", "HS_HPA", "ZZ", "CC", "I8I_HPA"}[i/4], []string{"Ailk_Bjlk", "Ailk_Bljk", "Alik_Bjlk", "Alik_Bljk"}[i%4]))
		}
		r.addRocBLAS(shapes)
		if !r.isOneOf("gfx900", "gfx90c", "gfx906", "gfx101", "gfx103") {
			r.addHipBLASLt(shapes)
			r.add("lib/libMIOpenCKGroupedConv_@.so", r.code(4*weight))
			r.add("share/miopen/db/@40.HIP.fdb.txt", r.findDatabase())
		}
	}
	for _, name := range []string{
		".info/version", "include/ck_tile/wmma_gfx11.hpp", "include/rocm_kpack/kpack.h", "lib/rdc/hsaco/gfx942/search.hsaco",
		"lib/llvm/amdgcn/bitcode/oclc_isa_version_942.bc", "lib/rocblas/library/TensileLibrary_Type_SS_fallback.dat",
		"libexec/rocprofiler-compute/soc_gfx942.py", "share/doc/rocblas/LICENSE.md",
	} {
		r.entries = append(r.entries, File(name, name+"\n"))
	}
	return r.entries
}

func (r *Recipe) addRocBLAS(shapes []string) {
	dir, variants := "lib/rocblas/library/@/", []string{""}
	if r.isOneOf("gfx101", "gfx103", "gfx110", "gfx120") {
		dir = "lib/rocblas/library/"
	} else if r.target == "gfx90a" {
		variants = []string{"-xnack+", "-xnack-"}
	}
	var stems []string
	for _, shape := range shapes {
		tuned, fallback := "TensileLibrary_"+shape+"_"+r.target, "TensileLibrary_"+shape+"_fallback_"+r.target
		stems = append(stems, tuned, fallback)
		r.add(dir+tuned+".co", r.code(0.6))
		r.add(dir+tuned+".dat", Msgpack(map[string]any{"solutions": []any{tuned}}))
		r.add(dir+fallback+".dat", Msgpack(map[string]any{"solutions": []any{fallback}}))
		for _, variant := range variants {
			r.add(dir+fallback+variant+".hsaco", r.code(0.3))
		}
	}
	r.add(dir+"TensileLibrary_lazy_@.dat", LazyIndex(stems...))
	for _, variant := range variants {
		r.add(dir+"Kernels.so-000-@"+variant+".hsaco", r.code(0.3))
	}
}

func (r *Recipe) addHipBLASLt(shapes []string) {
	const dir = "lib/hipblaslt/library/@/"
	var stems []string
	mapping := msgp.AppendMapHeader(nil, uint32(len(shapes)))
	for i, shape := range shapes {
		stem := "TensileLibrary_BB_BB_HA_Bias_SAV_UA_" + shape + "_" + r.target
		stems, mapping = append(stems, stem), msgp.AppendString(msgp.AppendInt(mapping, i), stem)
		r.add(dir+stem+".co", r.slice(r.Packed, &r.packAt, 0.7))
		r.add(dir+stem+".dat.zlib", Zlib(Msgpack(map[string]any{"solutions": []any{stem}})))
	}
	r.add(dir+"TensileLibrary_lazy_@.dat.zlib", Zlib(LazyIndex(stems...)))
	r.add(dir+"TensileLiteLibrary_lazy_@_Mapping.dat.zlib", Zlib(mapping))
	r.add(dir+"hipblasltExtOpLibrary_@.dat.zlib", Zlib(Msgpack(map[string]any{r.target: "extop_" + r.target + ".co"})))
	for _, name := range []string{"extop_@.co", "hipblasltTransform_@.hsaco", "Kernels.so-000-@.hsaco"} {
		r.add(dir+name, r.code(0.1))
	}
}

func (r *Recipe) findDatabase() (rows []byte) {
	for i := range int(25_000 * r.Scale) {
		rows = fmt.Appendf(rows, "%d-%d-3x3-NCHW-FP16-F=ConvDirect%d:%d\n", i%384, i%61, i%11, i*6151%9973)
	}
	return rows
}

// add adds a file, in whose name @ stands for the target.
func (r *Recipe) add(name string, data []byte) {
	r.entries = append(r.entries, Entry{Name: strings.ReplaceAll(name, "@", r.target), Data: data, Owner: r.target})
}

func (r *Recipe) isOneOf(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(r.target, prefix) })
}

func (r *Recipe) code(mebibytes float64) []byte { return r.slice(r.Code, &r.codeAt, mebibytes) }

func (r *Recipe) slice(pool []byte, at *int, mebibytes float64) []byte {
	size := int(mebibytes * r.Scale * (1 << 20))
	if *at+size > len(pool) {
		*at = 0
	}
	*at += size
	return pool[*at-size : *at]
}

// WithDirectories sorts entries, adds their directories, and puts root before all.
func WithDirectories(root string, entries []Entry) []Entry {
	all, seen := slices.Clone(entries), map[string]bool{}
	for _, e := range entries {
		for dir := path.Dir(e.Name); dir != "." && !seen[dir]; dir = path.Dir(dir) {
			seen[dir], all = true, append(all, Entry{Name: dir + "/"})
			if path.Base(dir) == e.Owner {
				all[len(all)-1].Owner = e.Owner
			}
		}
	}
	if root != "" {
		all = append(all, Entry{})
	}
	for i := range all {
		all[i].Name = root + all[i].Name
	}
	slices.SortFunc(all, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// LazyIndex returns a Tensile index that names the stems.
func LazyIndex(stems ...string) []byte {
	index := msgp.AppendString(msgp.AppendMapHeader(nil, 1), "library")
	index = msgp.AppendArrayHeader(msgp.AppendString(msgp.AppendMapHeader(index, 1), "rows"), uint32(len(stems)))
	for _, stem := range stems {
		index = msgp.AppendMapHeader(msgp.AppendString(msgp.AppendMapHeader(index, 1), "library"), 2)
		for _, word := range []string{"type", "Placeholder", "value", stem} {
			index = msgp.AppendString(index, word)
		}
	}
	return index
}

// Msgpack encodes a value.
func Msgpack(value any) []byte {
	encoded, err := msgp.AppendIntf(nil, value)
	must(0, err)
	return encoded
}

// Zlib compresses as for a .dat.zlib file.
func Zlib(data []byte) []byte {
	var packed bytes.Buffer
	writeAll(zlib.NewWriter(&packed), data)
	return packed.Bytes()
}
