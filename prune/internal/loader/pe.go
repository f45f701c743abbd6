package loader

import (
	"bufio"
	"debug/pe"
	"encoding/binary"
	"errors"
	"io"
)

// maxSections is the limit of the PE format.
const maxSections = 96

var errNoSignature = errors.New("it has no PE signature")

// parsePE reads the import tables. debug/pe lists neither delay imports nor
// libraries that are imported by ordinal alone.
func parsePE(file *io.SectionReader) (*Object, error) {
	const signatureOffsetAt = 0x3c
	var at uint32
	var start struct {
		Signature [4]byte
		pe.FileHeader
	}
	if binary.Read(io.NewSectionReader(file, signatureOffsetAt, 4), binary.LittleEndian, &at) != nil ||
		binary.Read(io.NewSectionReader(file, int64(at), file.Size()), binary.LittleEndian, &start) != nil ||
		string(start.Signature[:]) != "PE\x00\x00" {
		return nil, errNoSignature
	}
	if start.NumberOfSections > maxSections {
		return nil, errors.New("it has more sections than a PE file may")
	}
	f, err := guarded(pe.NewFile, file)
	if err != nil {
		return nil, err
	}
	o := &Object{Windows: true, Machine: f.Machine, IsProgram: f.Characteristics&pe.IMAGE_FILE_DLL == 0}
	m := &image{file: file}
	for _, s := range f.Sections {
		if err := m.add(segment{uint64(s.VirtualAddress), uint64(s.Offset), uint64(s.Size)}); err != nil {
			return nil, err
		}
	}
	var directories [16]pe.DataDirectory
	switch h := f.OptionalHeader.(type) {
	case *pe.OptionalHeader64:
		directories = h.DataDirectory
	case *pe.OptionalHeader32:
		directories = h.DataDirectory
	default:
		return nil, errors.New("it has no optional header")
	}
	if err := o.readImports(m, directories[pe.IMAGE_DIRECTORY_ENTRY_IMPORT], 5, 3); err != nil {
		return nil, err
	}
	if delayed := directories[pe.IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT]; delayed.VirtualAddress != 0 {
		return o, o.readImports(m, delayed, 8, 1)
	}
	return o, o.findDelayImports(m, f)
}

// readImports reads a table of descriptors, each of so many words, of which one
// is the address of a name. A descriptor without one ends the table.
func (o *Object) readImports(m *image, table pe.DataDirectory, words, nameWord int) error {
	if table.VirtualAddress == 0 {
		return nil
	}
	in := bufio.NewReader(m.at(uint64(table.VirtualAddress)))
	for descriptor := make([]uint32, words); ; {
		if err := binary.Read(in, binary.LittleEndian, descriptor); err != nil || descriptor[nameWord] == 0 {
			return err
		}
		if err := o.need(m, uint64(descriptor[nameWord])); err != nil {
			return err
		}
	}
}

// findDelayImports finds those that GNU ld links without entering them in the
// file's directory. It leaves their descriptors' symbols, unless those are stripped.
func (o *Object) findDelayImports(m *image, f *pe.File) error {
	const prefix = "__DELAY_IMPORT_DESCRIPTOR_"
	for _, symbol := range f.Symbols {
		section := int(symbol.SectionNumber) - 1
		if len(symbol.Name) <= len(prefix) || symbol.Name[:len(prefix)] != prefix || section < 0 || section >= len(f.Sections) {
			continue
		}
		var descriptor struct{ Attributes, Name uint32 }
		err := binary.Read(m.at(uint64(f.Sections[section].VirtualAddress+symbol.Value)), binary.LittleEndian, &descriptor)
		if err == nil {
			err = o.need(m, uint64(descriptor.Name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
