package sample

import (
	"encoding/binary"
	"fmt"
	"strings"
)

// OffloadBundle returns an uncompressed clang offload bundle, with one byte of code for each target.
func OffloadBundle(targets ...string) []byte {
	const magic, start, entrySize = "__CLANG_OFFLOAD_BUNDLE__", "hipv4-amdgcn-amd-amdhsa--", 24
	codeAt := len(magic) + 8 + len(targets)*(entrySize+len(start)) + len(strings.Join(targets, ""))
	bundle := binary.LittleEndian.AppendUint64([]byte(magic), uint64(len(targets)))
	for _, target := range targets {
		for _, number := range []int{codeAt, 1, len(start + target)} {
			bundle = binary.LittleEndian.AppendUint64(bundle, uint64(number))
		}
		bundle = append(bundle, start+target...)
	}
	return append(bundle, 1)
}

// PackReference returns the section by which a split library finds its pack.
func PackReference(path string) []byte {
	return Msgpack(map[string]any{"kernel_name": "lib/librocblas.so", "kpack_search_paths": []any{path}})
}

// InC returns C source that defines a named array in a section of its own.
func InC(name, section string, data []byte) string {
	numbers := strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", data), "[]"), " ", ",")
	return fmt.Sprintf("const unsigned char %s[] __attribute__((section(%q))) = {%s,0};\n", name, section, numbers)
}
