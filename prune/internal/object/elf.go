package object

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

const (
	maxDynamicTags = 1 << 16
	maxSegments    = 1 << 10
)

// elfTables is where the tables lie that are read later.
type elfTables struct {
	strings, symbolVersions uint64 // addresses
	stringsSize             uint64
	symbols                 extent
	runPathOffset           uint64            // in the file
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
	if !isHostCode || kind == elf.ET_REL || kind == elf.ET_CORE {
		return nil, ErrOtherMachine
	}
	f, err := guarded(elf.NewFile, withoutSections{file})
	if err != nil {
		return nil, err
	}
	if f.Type != elf.ET_EXEC && f.Type != elf.ET_DYN || len(f.Progs) == 0 || len(f.Progs) > maxSegments {
		return nil, errors.New("it is neither a program nor a library")
	}
	o, m := &Object{Machine: uint16(f.Machine), IsProgram: f.Type == elf.ET_EXEC}, &image{file: file}
	var dynamic *elf.Prog
	for _, p := range f.Progs {
		switch p.Type {
		case elf.PT_LOAD:
			if err := m.add(segment{p.Vaddr, extent{p.Off, p.Filesz}}); err != nil {
				return nil, err
			}
		case elf.PT_DYNAMIC:
			dynamic = p
		case elf.PT_INTERP:
			o.IsProgram = true
		}
	}
	o.segments = m.segments
	o.readSections(file)
	if dynamic == nil || dynamic.Filesz == 0 {
		return o, nil
	}
	tags, err := readTags(bufio.NewReader(m.at(dynamic.Vaddr)), f.ByteOrder)
	if err != nil {
		return nil, err
	}
	if err := o.readNames(tags, m); err != nil {
		return nil, err
	}
	return o, o.readVersions(tags, m)
}

// dynamicTags holds the values of each tag of a dynamic segment.
type dynamicTags map[elf.DynTag][]uint64

// last returns the value that counts, or zero.
func (t dynamicTags) last(tag elf.DynTag) uint64 {
	if len(t[tag]) == 0 {
		return 0
	}
	return t[tag][len(t[tag])-1]
}

func readTags(in io.Reader, order binary.ByteOrder) (dynamicTags, error) {
	tags := dynamicTags{}
	for range maxDynamicTags {
		var d elf.Dyn64
		if err := binary.Read(in, order, &d); err != nil || elf.DynTag(d.Tag) == elf.DT_NULL {
			return tags, err
		}
		tags[elf.DynTag(d.Tag)] = append(tags[elf.DynTag(d.Tag)], d.Val)
	}
	return nil, errors.New("its dynamic segment has no end")
}

func (o *Object) readNames(tags dynamicTags, m *image) error {
	if tags[elf.DT_STRTAB] == nil {
		return errors.New("its dynamic segment has no string table")
	}
	o.elf.strings, o.elf.stringsSize = tags.last(elf.DT_STRTAB), tags.last(elf.DT_STRSZ)
	for _, tag := range []elf.DynTag{elf.DT_SONAME, elf.DT_RPATH, elf.DT_RUNPATH} {
		if tags[tag] == nil {
			continue
		}
		address := o.elf.strings + tags.last(tag)
		text, err := m.text(address, maxPathSize)
		switch {
		case err != nil:
			return err
		case tag == elf.DT_SONAME:
			o.Soname = text
		case tag == elf.DT_RPATH:
			o.RPath, o.elf.runPathOffset = strings.Split(text, ":"), m.locate(address).offset
		default:
			o.RunPath, o.elf.runPathOffset = strings.Split(text, ":"), m.locate(address).offset
		}
	}
	for _, offset := range tags[elf.DT_NEEDED] {
		if err := o.need(m, o.elf.strings+offset); err != nil {
			return err
		}
	}
	return nil
}

// OwnPath returns the directories of the tag that counts: DT_RUNPATH, or else DT_RPATH.
func (o *Object) OwnPath() []string {
	if o.RunPath != nil {
		return o.RunPath
	}
	return o.RPath
}

// PatchOwnPath returns the change that makes dirs the object's own path, if the
// present one leaves room for that. The rest of the old text stays, because a
// linker may have used its end as the name of a symbol.
func (o *Object) PatchOwnPath(dirs []string) (patch tree.Patch, fits bool) {
	text := strings.Join(dirs, ":")
	fits = o.OwnPath() != nil && len(text) <= len(strings.Join(o.OwnPath(), ":"))
	return tree.Patch{Offset: int64(o.elf.runPathOffset), Bytes: append([]byte(text), 0)}, fits
}

// readSections notes where the sections lie. A file runs without its section
// table, so a table that cannot be read counts as none.
func (o *Object) readSections(file *io.SectionReader) {
	const maxSectionName = 32
	whole := &image{file, []segment{{0, extent{0, uint64(file.Size())}}}}
	var header elf.Header64
	if whole.read(0, &header) != nil || header.Shstrndx >= header.Shnum {
		return
	}
	table := make([]elf.Section64, header.Shnum)
	if whole.read(header.Shoff, table) != nil {
		return
	}
	o.sections = map[string]extent{}
	for _, s := range table {
		name, err := whole.text(table[header.Shstrndx].Off+uint64(s.Name), maxSectionName)
		if kind := elf.SectionType(s.Type); kind == elf.SHT_DYNSYM {
			o.elf.symbols = extent{s.Off, s.Size}
		} else if err == nil && kind != elf.SHT_NOBITS {
			o.sections[name] = extent{s.Off, s.Size}
		}
	}
}

// withoutSections hides the section table of a 64-bit ELF file. The loader does
// not need it, and debug/elf would inflate whatever it claims is compressed.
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
