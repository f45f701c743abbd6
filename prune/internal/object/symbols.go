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

// The limits on an object's symbols. LLVM has 50,000, with 4 MB of names.
const (
	maxSymbols     = 2_000_000
	maxSymbolBytes = 256 << 20
)

var errManySymbols = errors.New("its symbols are past the limit of 2 million, or of 256 MiB of names")

// A Symbol is a function or a variable that objects share.
type Symbol struct {
	Library string // the library that an import must come from; empty for an export
	Name    string
	Version string // empty on Windows
}

// Symbols holds an object's imports and exports. Weak imports are left out.
type Symbols struct {
	Imports     []Symbol // the imports that name their library
	Unversioned []string // ELF imports that may come from any object of the process

	exports map[string][]string // the versions of each name; nil if they are unknown
	count   int
	bytes   int
}

// Offers reports whether this object exports a symbol that satisfies the import wanted. If the
// import or the export has no version, the name alone decides. If the object's exports are
// unknown, Offers returns true.
func (s *Symbols) Offers(wanted Symbol) bool {
	return s.exports == nil || slices.ContainsFunc(s.exports[wanted.Name], func(version string) bool {
		return version == wanted.Version || version == "" || wanted.Version == ""
	})
}

func (s *Symbols) add(symbol Symbol) error {
	if symbol.Library != "" {
		s.Imports = append(s.Imports, symbol)
	} else {
		s.exports[symbol.Name] = append(s.exports[symbol.Name], symbol.Version)
	}
	return s.spend(len(symbol.Name))
}

// spend counts one symbol against the limits.
func (s *Symbols) spend(nameSize int) error {
	s.count, s.bytes = s.count+1, s.bytes+nameSize
	if s.count > maxSymbols || s.bytes > maxSymbolBytes {
		return errManySymbols
	}
	return nil
}

// ReadSymbols reads the object's imports and exports.
func (o *Object) ReadSymbols() (*Symbols, error) { return readWith(o.node, o.parseSymbols) }

func (o *Object) parseSymbols(file *io.SectionReader) (*Symbols, error) {
	s, m := &Symbols{exports: map[string][]string{}}, &image{file, o.segments}
	switch {
	case o.Windows:
		return s, plainEOF(o.pe.readSymbols(m, s))
	case o.elf.symbols.size == 0:
		return new(Symbols), nil
	}
	return s, plainEOF(o.elf.readSymbols(m, s))
}

func (t *elfTables) readStrings(m *image) (string, error) {
	if t.stringsSize > maxSymbolBytes {
		return "", errManySymbols
	}
	var names strings.Builder
	_, err := io.CopyN(&names, m.at(t.strings), int64(t.stringsSize))
	return names.String(), err
}

func (t *elfTables) readSymbolTable(m *image) ([]elf.Sym64, error) {
	count := t.symbols.size / elf.Sym64Size
	if count > maxSymbols {
		return nil, errManySymbols
	}
	section, err := t.symbols.in(m.file)
	if err != nil {
		return nil, err
	}
	table := make([]elf.Sym64, count)
	return table, binary.Read(section, binary.LittleEndian, table)
}

func (t *elfTables) readSymbols(m *image, s *Symbols) error {
	const firstVersion = 2 // version indexes 0 and 1 mean that a symbol has no version
	table, err := t.readSymbolTable(m)
	if err != nil {
		return err
	}
	names, err := t.readStrings(m)
	if err != nil {
		return err
	}
	versions := make([]uint16, len(table))
	if t.symbolVersions != 0 {
		if err := m.read(t.symbolVersions, versions); err != nil {
			return err
		}
	}
	for i, entry := range table {
		name, _, hasEnd := strings.Cut(names[min(uint64(entry.Name), t.stringsSize):], "\x00")
		if !hasEnd {
			return errBadName
		}
		version, binding := versions[i]&^hiddenBit, elf.ST_BIND(entry.Info)
		symbol := t.symbolsByVersion[version]
		symbol.Name = name
		// With a copy relocation, a program defines a library's variable itself, but the symbol is
		// still an import.
		isImport := symbol.Library != "" || elf.SectionIndex(entry.Shndx) == elf.SHN_UNDEF
		switch {
		case !isImport, symbol.Library != "" && binding != elf.STB_WEAK:
			err = s.add(symbol)
		case binding == elf.STB_GLOBAL && version < firstVersion:
			s.Unversioned = append(s.Unversioned, name)
			err = s.spend(len(name))
		default:
			err = s.spend(len(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *peTables) readSymbols(m *image, s *Symbols) error {
	for _, table := range t.imports {
		if err := t.readImportedNames(m, table, s); err != nil {
			return err
		}
	}
	if t.exports == 0 {
		return nil
	}
	var directory struct {
		_                     [6]uint32
		NameCount, _, NamesAt uint32
	}
	if err := m.read(t.exports, &directory); err != nil {
		return err
	}
	addresses := bufio.NewReader(m.at(uint64(directory.NamesAt)))
	for range directory.NameCount {
		var address uint32
		if err := binary.Read(addresses, binary.LittleEndian, &address); err != nil {
			return err
		}
		if err := addNamed(m, uint64(address), "", s); err != nil {
			return err
		}
	}
	return nil
}

func (t *peTables) readImportedNames(m *image, table importTable, s *Symbols) error {
	const hintSize = 2 // a two-byte hint precedes each name
	in := bufio.NewReader(m.at(table.names))
	for {
		var word [8]byte
		if _, err := io.ReadFull(in, word[:t.wordSize]); err != nil {
			return err
		}
		var err error
		value := binary.LittleEndian.Uint64(word[:])
		switch {
		case value == 0:
			return nil
		case value>>(8*t.wordSize-1) == 1: // imported by ordinal
			err = s.spend(0)
		default:
			err = addNamed(m, value+hintSize, table.library, s)
		}
		if err != nil {
			return err
		}
	}
}

func addNamed(m *image, address uint64, library string, s *Symbols) error {
	name, err := m.text(address, maxPathSize)
	if err != nil {
		return err
	}
	return s.add(Symbol{Library: library, Name: name})
}
