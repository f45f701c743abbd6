package object

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	maxDynamicTags = 1 << 16
	maxSegments    = 1 << 10
)

// elfTables holds the locations of the ELF tables that are read on demand.
type elfTables struct {
	strings, symbolVersions uint64 // addresses
	stringsSize             uint64
	symbols                 extent
	dynamic                 segment
	tags                    dynamicTags
	versionNames            []uint64          // offsets in the string table
	symbolsByVersion        map[uint16]Symbol // the version and library that an index stands for
}

// parseELF reads what the loader reads: the program headers and the dynamic segment.
func parseELF(file *io.SectionReader) (*Object, error) {
	var header [20]byte
	if _, err := file.ReadAt(header[:], 0); err != nil {
		return nil, err
	}
	kind, machine := elf.Type(binary.LittleEndian.Uint16(header[16:])), elf.Machine(binary.LittleEndian.Uint16(header[18:]))
	isHostCode := elf.Class(header[elf.EI_CLASS]) != elf.ELFCLASS32 && elf.Data(header[elf.EI_DATA]) != elf.ELFDATA2MSB &&
		machine != elf.EM_AMDGPU && machine != elf.EM_CUDA
	if !isHostCode {
		return nil, ErrOtherMachine
	}
	if kind == elf.ET_REL || kind == elf.ET_CORE || isDebugFile(file) {
		return nil, ErrOtherKind
	}
	f, err := guarded(elf.NewFile, withoutSections{file})
	if err != nil {
		return nil, err
	}
	if f.Type != elf.ET_EXEC && f.Type != elf.ET_DYN || len(f.Progs) == 0 || len(f.Progs) > maxSegments {
		return nil, errors.New("it is neither a program nor a library")
	}
	o, m := &Object{Machine: uint16(f.Machine), IsProgram: f.Type == elf.ET_EXEC, IsOnlyProgram: f.Type == elf.ET_EXEC}, &image{file: file}
	if err := o.readSegments(f.Progs, m); err != nil {
		return nil, err
	}
	o.readSections(m)
	if o.elf.dynamic.size == 0 {
		return o, nil
	}
	tags, err := readTags(bufio.NewReader(m.at(o.elf.dynamic.address)))
	if err != nil {
		return nil, err
	}
	o.elf.tags = tags
	flags := elf.DynFlag1(tags.last(elf.DT_FLAGS_1))
	o.SkipsSystemDirs, o.IsOnlyProgram = flags&elf.DF_1_NODEFLIB != 0, o.IsOnlyProgram || flags&elf.DF_1_PIE != 0
	if err := o.readNames(tags, m); err != nil {
		return nil, err
	}
	return o, o.readVersions(tags, m)
}

// isDebugFile reports whether a file holds only the debug data of a binary. Such a file has the
// binary's headers, but its code sections have no content.
func isDebugFile(file *io.SectionReader) bool {
	var header elf.Header64
	if wholeFile(file).read(0, &header) != nil {
		return false
	}
	code := slices.DeleteFunc(readSectionTable(wholeFile(file), &header), func(s elf.Section64) bool { return elf.SectionFlag(s.Flags)&elf.SHF_EXECINSTR == 0 })
	return len(code) > 0 && !slices.ContainsFunc(code, func(s elf.Section64) bool { return elf.SectionType(s.Type) != elf.SHT_NOBITS })
}

func (o *Object) readSegments(progs []*elf.Prog, m *image) error {
	o.WantsExecutableStack = elf.Machine(o.Machine) == elf.EM_X86_64 // the default on x86-64 without a PT_GNU_STACK header
	for _, p := range progs {
		switch p.Type {
		case elf.PT_LOAD:
			if err := m.add(segment{p.Vaddr, extent{p.Off, p.Filesz}}); err != nil {
				return err
			}
		case elf.PT_DYNAMIC:
			o.elf.dynamic = segment{p.Vaddr, extent{size: p.Filesz}}
		case elf.PT_GNU_STACK:
			o.WantsExecutableStack = p.Flags&elf.PF_X != 0
		case elf.PT_INTERP:
			o.IsProgram = true
			o.Interpreter, _ = wholeFile(m.file).text(p.Off, maxNameSize)
		}
	}
	o.segments, o.elf.dynamic.offset = m.segments, m.locate(o.elf.dynamic.address).offset
	return nil
}

// dynamicTags holds the entries of a dynamic segment, without the final DT_NULL.
type dynamicTags []elf.Dyn64

func (t dynamicTags) values(tag elf.DynTag) (values []uint64) {
	for _, entry := range t {
		if elf.DynTag(entry.Tag) == tag {
			values = append(values, entry.Val)
		}
	}
	return values
}

// last returns the last value of a tag, which is the value that the loader uses, or zero if the
// tag is absent.
func (t dynamicTags) last(tag elf.DynTag) uint64 {
	values := t.values(tag)
	if len(values) == 0 {
		return 0
	}
	return values[len(values)-1]
}

func readTags(in io.Reader) (tags dynamicTags, err error) {
	for range maxDynamicTags {
		var entry elf.Dyn64
		if err := binary.Read(in, binary.LittleEndian, &entry); err != nil || elf.DynTag(entry.Tag) == elf.DT_NULL {
			return tags, err
		}
		tags = append(tags, entry)
	}
	return nil, errors.New("its dynamic segment has no end")
}

func (o *Object) readNames(tags dynamicTags, m *image) error {
	if tags.values(elf.DT_STRTAB) == nil {
		return errors.New("its dynamic segment has no string table")
	}
	o.elf.strings, o.elf.stringsSize = tags.last(elf.DT_STRTAB), tags.last(elf.DT_STRSZ)
	for _, tag := range []elf.DynTag{elf.DT_SONAME, elf.DT_RPATH, elf.DT_RUNPATH} {
		if tags.values(tag) == nil {
			continue
		}
		text, err := m.text(o.elf.strings+tags.last(tag), maxPathSize)
		switch {
		case err != nil:
			return err
		case tag == elf.DT_SONAME:
			o.Soname = text
		case tag == elf.DT_RPATH:
			o.RPath = strings.Split(text, ":")
		default:
			o.RunPath = strings.Split(text, ":")
		}
	}
	for _, offset := range tags.values(elf.DT_NEEDED) {
		if err := o.need(m, o.elf.strings+offset); err != nil {
			return err
		}
	}
	return nil
}

// readSections records where each section lies in the file. It locates a loaded section by its
// address, as the running program does, because after patchelf the offset in the section table may
// point to another copy.
func (o *Object) readSections(m *image) {
	const maxSectionName = 32
	whole := wholeFile(m.file)
	var header elf.Header64
	if whole.read(0, &header) != nil {
		return
	}
	table := readSectionTable(whole, &header)
	o.sections = map[string]extent{}
	for _, s := range table {
		where := extent{s.Off, s.Size}
		if loaded := m.locate(s.Addr); s.Addr != 0 && loaded.size > 0 {
			where = extent{loaded.offset, min(s.Size, loaded.size)}
		}
		name, err := whole.text(table[header.Shstrndx].Off+uint64(s.Name), maxSectionName)
		kind := elf.SectionType(s.Type)
		if kind == elf.SHT_DYNSYM {
			o.elf.symbols = where
		} else if err == nil && kind != elf.SHT_NOBITS {
			o.sections[name] = where
		}
	}
}

// readSectionTable returns nil if the section table cannot be read. That is no error, since a
// binary runs without a section table.
func readSectionTable(whole *image, header *elf.Header64) []elf.Section64 {
	table := make([]elf.Section64, header.Shnum)
	if header.Shstrndx >= header.Shnum || whole.read(header.Shoff, table) != nil {
		return nil
	}
	return table
}

// withoutSections hides the section table of a 64-bit ELF file from debug/elf. The loader does not
// need that table, and debug/elf would decompress any section that the table marks as compressed.
type withoutSections struct{ io.ReaderAt }

func (w withoutSections) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	const tableOffset, tableOffsetEnd, count, headerEnd = 0x28, 0x30, 0x3c, 0x40
	for at := offset; at < min(offset+int64(n), headerEnd); at++ {
		if at >= tableOffset && at < tableOffsetEnd || at >= count {
			p[at-offset] = 0
		}
	}
	return n, err
}
