package loader

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

const maxDynamicTags = 1 << 16

// parseELF reads what the loader reads: the program headers and the dynamic segment.
func parseELF(file *io.SectionReader) (*Object, error) {
	var header [20]byte
	if _, err := file.ReadAt(header[:], 0); err != nil {
		return nil, err
	}
	kind, machine := elf.Type(binary.LittleEndian.Uint16(header[16:])), elf.Machine(binary.LittleEndian.Uint16(header[18:]))
	isHostCode := elf.Class(header[elf.EI_CLASS]) != elf.ELFCLASS32 && machine != elf.EM_AMDGPU && machine != elf.EM_CUDA
	if !isHostCode || kind == elf.ET_REL || kind == elf.ET_CORE {
		return nil, nil
	}
	f, err := guarded(elf.NewFile, withoutSections{file})
	if err != nil {
		return nil, err
	}
	if f.Type != elf.ET_EXEC && f.Type != elf.ET_DYN || len(f.Progs) == 0 {
		return nil, errors.New("it is neither a program nor a library")
	}
	o, m := &Object{Machine: uint16(f.Machine), IsProgram: f.Type == elf.ET_EXEC}, &image{file: file}
	var dynamic *elf.Prog
	for _, p := range f.Progs {
		switch p.Type {
		case elf.PT_LOAD:
			if err := m.add(segment{p.Vaddr, p.Off, p.Filesz}); err != nil {
				return nil, err
			}
		case elf.PT_DYNAMIC:
			dynamic = p
		case elf.PT_INTERP:
			o.IsProgram = true
		}
	}
	if dynamic == nil || dynamic.Filesz == 0 {
		return o, nil
	}
	tags, err := readTags(bufio.NewReader(m.at(dynamic.Vaddr)), f.ByteOrder)
	if err != nil {
		return nil, err
	}
	return o, o.applyTags(tags, m)
}

func readTags(in io.Reader, order binary.ByteOrder) (map[elf.DynTag][]uint64, error) {
	tags := map[elf.DynTag][]uint64{}
	for range maxDynamicTags {
		var d elf.Dyn64
		if err := binary.Read(in, order, &d); err != nil || elf.DynTag(d.Tag) == elf.DT_NULL {
			return tags, err
		}
		tags[elf.DynTag(d.Tag)] = append(tags[elf.DynTag(d.Tag)], d.Val)
	}
	return nil, errors.New("its dynamic segment has no end")
}

func (o *Object) applyTags(tags map[elf.DynTag][]uint64, m *image) (err error) {
	if len(tags[elf.DT_STRTAB]) == 0 {
		return errors.New("its dynamic segment has no string table")
	}
	table := tags[elf.DT_STRTAB][0]
	last := func(tag elf.DynTag) (values []string) {
		if offsets := tags[tag]; len(offsets) > 0 && err == nil {
			var text string
			text, err = m.text(table+offsets[len(offsets)-1], maxPathSize)
			return strings.Split(text, ":")
		}
		return nil
	}
	o.Soname, o.RPath, o.RunPath = strings.Join(last(elf.DT_SONAME), ":"), last(elf.DT_RPATH), last(elf.DT_RUNPATH)
	for _, offset := range tags[elf.DT_NEEDED] {
		if err == nil {
			err = o.need(m, table+offset)
		}
	}
	return err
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
