package object

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// sortSections moves the headers of the sections in the new segment to the end of the section
// table.
//
// This keeps the file safe for patchelf, which makes room at the start of a file by moving the
// first sections of the table, and stops at the first section that lies further on in the file. If
// a section of the new segment were still first in the table, patchelf would stop too early and
// overwrite the next section.
//
// Sections and symbols refer to sections by their index in the table, so sortSections renumbers
// those references, and returns the patches for the symbol tables.
func (g *growth) sortSections(load elf.Prog64) (patches []tree.Patch, err error) {
	order := make([]int, len(g.sections))
	for i := range order {
		order[i] = i
	}
	rank := func(i int) uint64 { // zero for a section that has not moved
		if s := g.sections[i]; s.Off >= load.Off && elf.SectionType(s.Type) != elf.SHT_NOBITS {
			return s.Off
		}
		return 0
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	newIndex, old := make([]uint32, len(order)), slices.Clone(g.sections)
	for now, before := range order {
		newIndex[before], g.sections[now] = uint32(now), old[before]
	}
	renumber := func(index uint32) uint32 {
		if index >= uint32(len(newIndex)) { // such as SHN_ABS
			return index
		}
		return newIndex[index]
	}
	g.header.Shstrndx = uint16(renumber(uint32(g.header.Shstrndx)))
	for i := range g.sections {
		s := &g.sections[i]
		s.Link = renumber(s.Link)
		switch kind := elf.SectionType(s.Type); {
		case kind == elf.SHT_RELA, kind == elf.SHT_REL, elf.SectionFlag(s.Flags)&elf.SHF_INFO_LINK != 0:
			s.Info = renumber(s.Info)
		case kind == elf.SHT_SYMTAB, kind == elf.SHT_DYNSYM:
			symbols, patch, err := g.editable(*s)
			if err != nil {
				return nil, err
			}
			const sectionAt = 6 // the offset of Shndx in an elf.Sym64
			for ; len(symbols) >= elf.Sym64Size; symbols = symbols[elf.Sym64Size:] {
				index := symbols[sectionAt:]
				binary.LittleEndian.PutUint16(index, uint16(renumber(uint32(binary.LittleEndian.Uint16(index)))))
			}
			patches = append(patches, patch...)
		}
	}
	return patches, nil
}

// editable returns a section's content in a buffer that the caller may change. For a section that
// has not moved, it also returns the patch that writes the buffer to the copy.
func (g *growth) editable(s elf.Section64) (content []byte, patches []tree.Patch, err error) {
	for _, table := range g.moved {
		if table.to.offset == s.Off {
			return table.content, nil, nil
		}
	}
	if s.Size > min(maxSymbolBytes, uint64(g.image.file.Size())) {
		return nil, nil, errManySymbols
	}
	content = make([]byte, s.Size)
	return content, []tree.Patch{{Offset: int64(s.Off), Bytes: content}}, wholeFile(g.image.file).read(s.Off, content)
}
