package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// This file adds a segment to an ELF file, for a run path that does not fit in place. The new
// segment lies at the end of the file, above all other addresses. It holds the tables that have
// outgrown their place. No code or data moves.
//
// The segment needs one more program header. GNU strip expects the program headers at the start of
// the file, so they grow in place, and the tables right behind them move too:
//
//	before   headers | .interp | notes | .dynstr | code, data
//	after    headers, one more | notes | unused  | code, data | .interp .dynstr
//
// If data that cannot move lies behind the program headers, the new header replaces the header of
// a note. If no note's header can be spared, or if the file has no section table, all program
// headers move to the new segment.

const (
	progSize = 56
	dynSize  = 16

	pageSize     = 4 << 10
	maxAlignment = 1 << 30
	maxAddress   = 1 << 48

	// tableAlignment is the largest alignment that a moved table may require.
	tableAlignment = 64

	// maxGap limits the zero padding before program headers that have moved.
	maxGap = 1 << 30

	maxAppended = 256 << 20

	shtRELR elf.SectionType = 19
	dtRELR  elf.DynTag      = 36
)

var errOddLayout = errors.New("its headers leave no way to add a segment")

// A movedTable is a part of the file that gets a place in the new segment.
type movedTable struct {
	from    segment
	to      segment
	content []byte
}

// A growth holds a file's ELF headers while they are edited to add a segment.
type growth struct {
	image    *image
	header   elf.Header64
	progs    []elf.Prog64
	sections []elf.Section64
	tags     dynamicTags
	moved    []*movedTable
}

// addSegment returns the patches that give the object the string table names and the dynamic tags
// in tags.
func (o *Object) addSegment(m *image, names []byte, tags dynamicTags) ([]tree.Patch, error) {
	g := &growth{image: m, tags: tags}
	if err := g.readHeaders(); err != nil {
		return nil, err
	}
	appended, err := g.readAppended()
	if err != nil {
		return nil, err
	}
	g.move(segment{o.elf.strings, extent{m.locate(o.elf.strings).offset, o.elf.stringsSize}}, names)
	isInPlace, err := g.makeRoomForHeader()
	if err != nil {
		return nil, err
	}
	var headers *movedTable
	if !isInPlace && !g.dropNoteHeader() {
		headers = g.move(segment{}, make([]byte, (len(g.progs)+1)*progSize))
	}

	// The loader writes to the dynamic section. If it fits, that section stays in place, where it
	// is write-protected after loading. Otherwise the new segment must be writable.
	flags, tagsSize := elf.PF_R, (len(tags)+1)*dynSize
	dynamic := g.movedAt(o.elf.dynamic.address)
	if dynamic == nil && uint64(tagsSize) > o.elf.dynamic.size {
		dynamic = g.move(o.elf.dynamic, nil)
	}
	if dynamic != nil {
		flags, dynamic.content = elf.PF_R|elf.PF_W, make([]byte, tagsSize)
	}

	load, err := g.placeTables(flags, headers != nil)
	if err != nil {
		return nil, err
	}
	g.followTables()
	g.dropIfEmpty(o.elf.strings)
	g.insertLoad(load, headers)
	patches, err := g.sortSections(load)
	if err != nil {
		return nil, err
	}
	for _, table := range g.moved {
		patches = append(patches, patchAt(table.to.offset, table.content))
	}
	tagsAt := o.elf.dynamic.offset
	if dynamic != nil {
		tagsAt = dynamic.to.offset
	}
	if g.sections != nil { // always move the section table, which Go's linker puts right behind the program headers
		g.header.Shoff = roundUp(load.Off+load.Filesz, tableAlignment)
		patches = append(patches, patchAt(g.header.Shoff, g.sections))
	}
	if len(appended) > 0 {
		patches = append(patches, patchAt(g.header.Shoff+uint64(binary.Size(g.sections)), appended))
	}
	return append(patches, patchAt(tagsAt, append(g.tags, elf.Dyn64{})), patchAt(g.header.Phoff, g.progs), patchAt(0, g.header)), nil
}

func patchAt(offset uint64, value any) tree.Patch {
	encoded, _ := binary.Append(nil, binary.LittleEndian, value) // cannot fail, since value has a fixed size
	return tree.Patch{Offset: int64(offset), Bytes: encoded}
}

// readAppended returns any data that follows the file's ELF content. A program such as a
// self-extractor may look for that data at the end of its own file, so addSegment repeats the data
// at the new end. Without a section table, appended data cannot be told from ELF content, and the
// result is nil.
func (g *growth) readAppended() ([]byte, error) {
	if g.sections == nil {
		return nil, nil
	}
	end, size := g.header.Shoff+uint64(binary.Size(g.sections)), uint64(g.image.file.Size())
	for _, p := range g.progs {
		end = max(end, p.Off+p.Filesz)
	}
	for _, s := range g.sections {
		if elf.SectionType(s.Type) != elf.SHT_NOBITS {
			end = max(end, s.Off+s.Size)
		}
	}
	if end >= size {
		return nil, nil
	}
	if size-end > maxAppended {
		return nil, errors.New("the data at its end is past the limit of 256 MiB")
	}
	appended := make([]byte, size-end)
	return appended, wholeFile(g.image.file).read(end, appended)
}

func (g *growth) readHeaders() error {
	whole := wholeFile(g.image.file)
	if err := whole.read(0, &g.header); err != nil {
		return err
	}
	if g.header.Phentsize != progSize || g.header.Phnum >= maxSegments {
		return errOddLayout
	}
	g.progs, g.sections = make([]elf.Prog64, g.header.Phnum), readSectionTable(whole, &g.header)
	return whole.read(g.header.Phoff, g.progs)
}

func (g *growth) move(from segment, content []byte) *movedTable {
	table := &movedTable{from: from, content: content}
	g.moved = append(g.moved, table)
	return table
}

// movedAt returns the table that moves away from an address, or nil.
func (g *growth) movedAt(address uint64) *movedTable {
	for _, table := range g.moved {
		if table.from.holds(address) {
			return table
		}
	}
	return nil
}

// makeRoomForHeader moves the tables that lie where one more program header would.
// It reports false, and moves nothing, if something else lies there.
func (g *growth) makeRoomForHeader() (ok bool, err error) {
	room := extent{g.header.Phoff + uint64(len(g.progs))*progSize, progSize}
	isLoaded := slices.ContainsFunc(g.image.segments, func(s segment) bool {
		return s.offset <= g.header.Phoff && room.end() <= s.end()
	})
	if g.sections == nil || !isLoaded {
		return false, nil
	}
	var inTheWay []segment
	for _, s := range g.sections {
		table := segment{s.Addr, extent{s.Off, s.Size}}
		if elf.SectionType(s.Type) == elf.SHT_NOBITS || !room.overlaps(table.extent) {
			continue
		}
		if !g.canMove(s) {
			return false, nil
		}
		inTheWay = append(inTheWay, g.withItsNeighbours(table))
	}
	for _, table := range inTheWay {
		if g.movedAt(table.address) != nil {
			continue
		}
		if table.size > min(maxSymbolBytes, g.image.locate(table.address).size) {
			return false, errOddLayout
		}
		if err := g.image.read(table.address, g.move(table, make([]byte, table.size)).content); err != nil {
			return false, err
		}
	}
	return true, nil
}

// dropNoteHeader removes the program header of a note, which no loader needs, and reports whether
// it did. Tools still find the note by its section. The note with the build ID keeps its header,
// because crash reporters find the ID through that header.
func (g *growth) dropNoteHeader() bool {
	i := slices.IndexFunc(g.progs, func(p elf.Prog64) bool { return elf.ProgType(p.Type) == elf.PT_NOTE && !g.holdsBuildID(p) })
	if i < 0 || g.sections == nil {
		return false
	}
	g.progs = slices.Delete(g.progs, i, i+1)
	return true
}

func (g *growth) holdsBuildID(notes elf.Prog64) bool {
	const maxNotes, typeAndOwner = 4 << 10, "\x03\x00\x00\x00GNU\x00"
	content := make([]byte, min(notes.Filesz, maxNotes))
	return wholeFile(g.image.file).read(notes.Off, content) != nil || bytes.Contains(content, []byte(typeAndOwner))
}

// canMove reports whether a section can move, which is so if only program headers and dynamic tags
// refer to its address.
func (g *growth) canMove(s elf.Section64) bool {
	if elf.SectionFlag(s.Flags)&elf.SHF_ALLOC == 0 || s.Addralign > tableAlignment {
		return false
	}
	switch elf.SectionType(s.Type) {
	case elf.SHT_NOTE, elf.SHT_HASH, elf.SHT_GNU_HASH, elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_DYNAMIC,
		elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERNEED, elf.SHT_GNU_VERDEF, shtRELR:
		return true
	}
	return slices.ContainsFunc(g.progs, func(p elf.Prog64) bool { return elf.ProgType(p.Type) == elf.PT_INTERP && p.Off == s.Off })
}

// withItsNeighbours extends a note to cover all notes that share its program header, since they
// must move together.
func (g *growth) withItsNeighbours(table segment) segment {
	for _, p := range g.progs {
		notes := segment{p.Vaddr, extent{p.Off, p.Filesz}}
		if elf.ProgType(p.Type) == elf.PT_NOTE && notes.holds(table.address) && notes.size > table.size {
			table = notes
		}
	}
	return table
}

// placeTables gives each table its new place, and returns the header of their segment.
func (g *growth) placeTables(flags elf.ProgFlag, holdsHeaders bool) (elf.Prog64, error) {
	load := elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(flags), Align: pageSize}
	var top uint64
	for _, p := range g.progs {
		if elf.ProgType(p.Type) != elf.PT_LOAD {
			continue
		}
		if p.Vaddr > maxAddress || p.Memsz > maxAddress || p.Align > maxAlignment {
			return load, errOddLayout
		}
		top, load.Align = max(top, p.Vaddr+max(p.Memsz, p.Filesz)), max(load.Align, p.Align)
	}
	fileSize := uint64(g.image.file.Size())
	load.Off = roundUp(fileSize, pageSize)
	load.Vaddr = roundUp(top, load.Align) + load.Off%load.Align
	if holdsHeaders {
		// Before Linux 5.18, the kernel takes the headers to lie as far from the first
		// segment in memory as they do in the file.
		base := g.image.segments[0].address - g.image.segments[0].offset
		load.Off = max(load.Off, load.Vaddr-base)
		load.Vaddr = base + load.Off
	}
	if load.Off-fileSize > maxGap || load.Vaddr < top {
		return load, errOddLayout
	}
	for _, table := range g.moved {
		// Keeping the low bits of its address keeps each part of it aligned.
		at := roundUp(load.Filesz, tableAlignment) + table.from.address%tableAlignment
		table.to = segment{load.Vaddr + at, extent{load.Off + at, uint64(len(table.content))}}
		load.Filesz = at + table.to.size
	}
	load.Paddr, load.Memsz = load.Vaddr, load.Filesz
	return load, nil
}

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }

// newPlace returns the new location of the bytes at address, if they belong to a moved table.
func (g *growth) newPlace(address, size uint64) (place segment, hasMoved bool) {
	table := g.movedAt(address)
	if table == nil {
		return segment{}, false
	}
	skip := address - table.from.address
	if skip == 0 && size == table.from.size {
		return table.to, true
	}
	return segment{table.to.address + skip, extent{table.to.offset + skip, size}}, true
}

// followTables points all headers and tags at the new places.
func (g *growth) followTables() {
	for i := range g.sections {
		s := &g.sections[i]
		if place, ok := g.newPlace(s.Addr, s.Size); ok && elf.SectionFlag(s.Flags)&elf.SHF_ALLOC != 0 && elf.SectionType(s.Type) != elf.SHT_NOBITS {
			s.Addr, s.Off, s.Size = place.address, place.offset, place.size
		}
	}
	for i := range g.progs {
		p := &g.progs[i]
		isTable := slices.Contains([]elf.ProgType{elf.PT_INTERP, elf.PT_NOTE, elf.PT_GNU_PROPERTY, elf.PT_DYNAMIC}, elf.ProgType(p.Type))
		if place, ok := g.newPlace(p.Vaddr, p.Filesz); ok && isTable {
			setPlace(p, place)
		}
	}
	for i, entry := range g.tags {
		switch elf.DynTag(entry.Tag) {
		case elf.DT_STRTAB, elf.DT_SYMTAB, elf.DT_HASH, elf.DT_GNU_HASH, elf.DT_VERSYM, elf.DT_VERNEED, elf.DT_VERDEF, dtRELR:
			if place, ok := g.newPlace(entry.Val, 0); ok {
				g.tags[i].Val = place.address
			}
		}
	}
}

func setPlace(p *elf.Prog64, place segment) {
	p.Vaddr, p.Paddr, p.Off, p.Filesz, p.Memsz = place.address, place.address, place.offset, place.size, place.size
}

// dropIfEmpty removes the segment at an address if all of its content has moved. Such a segment
// was added earlier by patchelf or by this package, and GNU strip would make it invalid once it is
// empty.
func (g *growth) dropIfEmpty(address uint64) {
	g.progs = slices.DeleteFunc(g.progs, func(p elf.Prog64) bool {
		load := segment{p.Vaddr, extent{p.Off, p.Memsz}}
		holdsHeaders := p.Off == 0 || load.overlaps(extent{g.header.Phoff, progSize})
		holdsSection := slices.ContainsFunc(g.sections, func(s elf.Section64) bool { return s.Size > 0 && load.holds(s.Addr) })
		return elf.ProgType(p.Type) == elf.PT_LOAD && load.holds(address) && g.sections != nil && !holdsHeaders && !holdsSection
	})
}

// insertLoad adds the program header of the new segment after those of the other segments, since
// loaders require them in order of address. headers is the new place of the program headers, or
// nil if they stay in place.
func (g *growth) insertLoad(load elf.Prog64, headers *movedTable) {
	at := len(g.progs)
	for at > 0 && elf.ProgType(g.progs[at-1].Type) != elf.PT_LOAD {
		at--
	}
	g.progs = slices.Insert(g.progs, at, load)
	g.header.Phnum = uint16(len(g.progs))
	if headers != nil {
		g.header.Phoff = headers.to.offset
	}
	for i := range g.progs {
		p := &g.progs[i]
		if elf.ProgType(p.Type) != elf.PT_PHDR {
			continue
		}
		if headers != nil {
			setPlace(p, headers.to)
		}
		p.Filesz, p.Memsz = uint64(len(g.progs))*progSize, uint64(len(g.progs))*progSize
	}
}
