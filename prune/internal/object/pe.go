package object

import (
	"bufio"
	"cmp"
	"debug/pe"
	"encoding/binary"
	"errors"
	"io"
)

// maxSections is the limit of the PE format.
const maxSections = 96

var errNoSignature = errors.New("it has no PE signature")

// peTables holds the locations of the PE tables that are read on demand.
type peTables struct {
	wordSize int
	imports  []importTable
	exports  uint64 // an address
}

// An importTable locates the list of symbols that are imported from one library.
type importTable struct {
	library string
	names   uint64 // an address
}

// A descriptorForm says which of a descriptor's 32-bit words hold the addresses of
// the library's name and of its importTable.
type descriptorForm struct{ words, library, names int }

const addressTableWord = 4 // old linkers leave the names only there

func plainImports() descriptorForm   { return descriptorForm{words: 5, library: 3, names: 0} }
func delayedImports() descriptorForm { return descriptorForm{words: 8, library: 1, names: 4} }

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
	o.sections = map[string]extent{}
	for _, s := range f.Sections {
		o.sections[s.Name] = extent{uint64(s.Offset), uint64(min(s.Size, s.VirtualSize))}
		if err := m.add(segment{uint64(s.VirtualAddress), extent{uint64(s.Offset), uint64(s.Size)}}); err != nil {
			return nil, err
		}
	}
	var directories [16]pe.DataDirectory
	switch h := f.OptionalHeader.(type) {
	case *pe.OptionalHeader64:
		directories, o.pe.wordSize = h.DataDirectory, 8
	case *pe.OptionalHeader32:
		directories, o.pe.wordSize = h.DataDirectory, 4
	default:
		return nil, errors.New("it has no optional header")
	}
	o.segments, o.pe.exports = m.segments, uint64(directories[pe.IMAGE_DIRECTORY_ENTRY_EXPORT].VirtualAddress)
	o.IsSigned = directories[pe.IMAGE_DIRECTORY_ENTRY_SECURITY].Size > 0
	if err := o.readImports(m, directories[pe.IMAGE_DIRECTORY_ENTRY_IMPORT], plainImports()); err != nil {
		return nil, err
	}
	if delayed := directories[pe.IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT]; delayed.VirtualAddress != 0 {
		return o, o.readImports(m, delayed, delayedImports())
	}
	return o, o.findDelayImports(m, f)
}

// readImports reads a table of import descriptors, up to the first descriptor that names no
// library.
func (o *Object) readImports(m *image, table pe.DataDirectory, form descriptorForm) error {
	if table.VirtualAddress == 0 {
		return nil
	}
	in := bufio.NewReader(m.at(uint64(table.VirtualAddress)))
	for descriptor := make([]uint32, form.words); ; {
		if err := binary.Read(in, binary.LittleEndian, descriptor); err != nil || descriptor[form.library] == 0 {
			return err
		}
		if err := o.addImports(m, descriptor, form); err != nil {
			return err
		}
	}
}

func (o *Object) addImports(m *image, descriptor []uint32, form descriptorForm) error {
	if err := o.need(m, uint64(descriptor[form.library])); err != nil {
		return err
	}
	library, names := o.Needed[len(o.Needed)-1], cmp.Or(descriptor[form.names], descriptor[addressTableWord])
	if library != "" && names != 0 {
		o.pe.imports = append(o.pe.imports, importTable{library, uint64(names)})
	}
	return nil
}

// findDelayImports finds the delay imports that GNU ld links without listing them in the PE data
// directory. It finds them by their descriptors' symbols, and so misses them in a stripped file.
func (o *Object) findDelayImports(m *image, f *pe.File) error {
	const prefix = "__DELAY_IMPORT_DESCRIPTOR_"
	for _, symbol := range f.Symbols {
		section := int(symbol.SectionNumber) - 1
		if len(symbol.Name) <= len(prefix) || symbol.Name[:len(prefix)] != prefix || section < 0 || section >= len(f.Sections) {
			continue
		}
		descriptor := make([]uint32, delayedImports().words)
		if err := m.read(uint64(f.Sections[section].VirtualAddress+symbol.Value), descriptor); err != nil {
			return err
		}
		if err := o.addImports(m, descriptor, delayedImports()); err != nil {
			return err
		}
	}
	return nil
}
