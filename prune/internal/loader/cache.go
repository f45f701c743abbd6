package loader

import (
	"bytes"
	"encoding/binary"
)

// parseCache maps each library name in glibc's ld.so.cache to its paths, best first. Like glibc's
// loader, it skips entries that it cannot read.
func parseCache(data []byte) map[string][]string {
	const magic, countAt, headerSize, entrySize = "glibc-ld.so.cache1.1", 20, 48, 24
	paths := map[string][]string{}
	start := bytes.Index(data, []byte(magic)) // before glibc 2.32, an older table comes first
	if start < 0 || len(data)-start < headerSize {
		return paths
	}
	data = data[start:]
	stringAt := func(field []byte) string {
		const longest = 4096
		rest := data[min(uint64(binary.LittleEndian.Uint32(field)), uint64(len(data))):]
		s, _, _ := bytes.Cut(rest[:min(len(rest), longest)], []byte{0})
		return string(s)
	}
	entries := data[headerSize:]
	for count := binary.LittleEndian.Uint32(data[countAt:]); count > 0 && len(entries) >= entrySize; count-- {
		// An entry has flags, a name, a path, an unused word, and the CPU features that it needs.
		name, file, features := stringAt(entries[4:]), stringAt(entries[8:]), binary.LittleEndian.Uint64(entries[16:])
		if name != "" && file != "" && features == 0 {
			paths[name] = append(paths[name], file)
		}
		entries = entries[entrySize:]
	}
	return paths
}
