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

// The limits on an object's symbols. LLVM has 50,000, with 4 MB of names.
const (
	maxSymbols     = 2_000_000
	maxSymbolBytes = 256 << 20
)

var errManySymbols = errors.New("its symbols are past the limit of 2 million, or of 256 MiB of names")

// A Symbol is a function or a variable that objects share.
type Symbol struct {
	Library string // that an import is to come from; empty in an export
	Name    string
	Version string // empty on Windows
}

// Symbols is what an object takes from named libraries, and what it offers. An ELF
// symbol without a version may come from anywhere, and is not among the imports.
type Symbols struct {
	Imports []Symbol

	exports map[Symbol]bool // nil if they are unknown
	count   int
	bytes   int
}

// Offers reports whether an import could be bound to this object.
func (s *Symbols) Offers(wanted Symbol) bool {
	return s.exports == nil || s.exports[Symbol{Name: wanted.Name, Version: wanted.Version}] || s.exports[Symbol{Name: wanted.Name}]
}

func (s *Symbols) add(symbol Symbol) error {
	if symbol.Library != "" {
		s.Imports = append(s.Imports, symbol)
	} else {
		s.exports[symbol] = true
	}
	return s.spend(len(symbol.Name))
}

// spend counts one symbol against the limits.
func (s *Symbols) spend(nameSize int) error {
	if s.count, s.bytes = s.count+1, s.bytes+nameSize; s.count > maxSymbols || s.bytes > maxSymbolBytes {
		return errManySymbols
	}
	return nil
}

// ReadSymbols reads the object's imports and exports.
func (o *Object) ReadSymbols() (*Symbols, error) { return tree.ReadWith(o.node, o.parseSymbols) }

func (o *Object) parseSymbols(file *io.SectionReader) (*Symbols, error) {
	s, m := &Symbols{exports: map[Symbol]bool{}}, &image{file, o.segments}
	switch {
	case o.Windows:
		return s, plainEOF(o.pe.readSymbols(m, s))
	case o.elf.symbols.size == 0:
		return new(Symbols), nil
	}
	return s, plainEOF(o.elf.readSymbols(m, s))
}

func (t *elfTables) readSymbols(m *image, s *Symbols) error {
	count := t.symbols.size / elf.Sym64Size
	if count > maxSymbols || t.stringsSize > maxSymbolBytes {
		return errManySymbols
	}
	section, err := t.symbols.in(m.file)
	if err != nil {
		return err
	}
	var names strings.Builder
	if _, err := io.CopyN(&names, m.at(t.strings), int64(t.stringsSize)); err != nil {
		return err
	}
	table, versions := make([]elf.Sym64, count), make([]uint16, count)
	if err := binary.Read(section, binary.LittleEndian, table); err != nil {
		return err
	}
	if t.symbolVersions != 0 {
		if err := m.read(t.symbolVersions, versions); err != nil {
			return err
		}
	}
	for i, entry := range table {
		symbol := t.symbolsByVersion[versions[i]&^hiddenBit]
		isUndefined := elf.SectionIndex(entry.Shndx) == elf.SHN_UNDEF
		if symbol.Library == "" && isUndefined || symbol.Library != "" && elf.ST_BIND(entry.Info) == elf.STB_WEAK {
			continue
		}
		var hasEnd bool
		if symbol.Name, _, hasEnd = strings.Cut(names.String()[min(uint64(entry.Name), t.stringsSize):], "\x00"); !hasEnd {
			return errBadName
		}
		if err := s.add(symbol); err != nil {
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
	const hintSize = 2 // before each name
	in := bufio.NewReader(m.at(table.names))
	for {
		var word [8]byte
		if _, err := io.ReadFull(in, word[:t.wordSize]); err != nil {
			return err
		}
		var err error
		switch value := binary.LittleEndian.Uint64(word[:]); {
		case value == 0:
			return nil
		case value>>(8*t.wordSize-1) == 1: // imported by its number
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
