package object

import (
	"debug/elf"
	"fmt"
)

// maxVersions is far above the few dozen that glibc has.
const maxVersions = 4096

var errManyVersions = fmt.Errorf("it has more than the limit of %d symbol versions", maxVersions)

// A NeededVersion is a version of symbols that a library must define, such as GLIBC_2.34.
type NeededVersion struct{ Library, Version string }

// The records of ELF's version tables. Aux and Next are distances from the record.
type (
	versionDefinition struct {
		Revision, Flags, Index, Count uint16
		Hash, Aux, Next               uint32
	}
	versionedLibrary struct {
		Revision, Count uint16
		Name, Aux, Next uint32
	}
	versionOfLibrary struct {
		Hash         uint32
		Flags, Index uint16
		Name, Next   uint32
	}
)

// hiddenBit marks an index as not the default version of its symbol.
const hiddenBit = 0x8000

func (o *Object) readVersions(tags dynamicTags, m *image) error {
	o.elf.symbolVersions, o.elf.symbolsByVersion = tags.last(elf.DT_VERSYM), map[uint16]Symbol{}
	o.KnowsVersions = o.elf.symbolVersions != 0
	budget := maxVersions
	err := followChain(m, tags.last(elf.DT_VERDEF), &budget, func(d *versionDefinition, at uint64) (uint32, error) {
		return d.Next, o.addDefinition(m, d, at)
	})
	if err != nil {
		return err
	}
	return followChain(m, tags.last(elf.DT_VERNEED), &budget, func(l *versionedLibrary, at uint64) (uint32, error) {
		library, err := o.versionName(m, l.Name)
		if err != nil {
			return 0, err
		}
		return l.Next, followChain(m, at+uint64(l.Aux), &budget, func(v *versionOfLibrary, _ uint64) (uint32, error) {
			return v.Next, o.addNeededVersion(m, library, v)
		})
	})
}

// followChain visits a linked list of records, each of which holds the distance to the next
// record. budget limits the total number of records.
func followChain[R any](m *image, at uint64, budget *int, visit func(record *R, at uint64) (next uint32, err error)) error {
	for at != 0 {
		*budget--
		if *budget < 0 {
			return errManyVersions
		}
		var record R
		if err := m.read(at, &record); err != nil {
			return err
		}
		next, err := visit(&record, at)
		if err != nil || next == 0 {
			return err
		}
		at += uint64(next)
	}
	return nil
}

func (o *Object) versionName(m *image, offset uint32) (string, error) {
	o.elf.versionNames = append(o.elf.versionNames, uint64(offset))
	return m.text(o.elf.strings+uint64(offset), maxNameSize)
}

func (o *Object) addDefinition(m *image, d *versionDefinition, at uint64) error {
	var name uint32
	if err := m.read(at+uint64(d.Aux), &name); err != nil {
		return err
	}
	version, err := o.versionName(m, name)
	o.Versions = append(o.Versions, version)
	if elf.DynamicVersionFlag(d.Flags)&elf.VER_FLG_BASE == 0 {
		o.elf.symbolsByVersion[d.Index&^hiddenBit] = Symbol{Version: version}
	}
	return err
}

func (o *Object) addNeededVersion(m *image, library string, v *versionOfLibrary) error {
	version, err := o.versionName(m, v.Name)
	if elf.DynamicVersionFlag(v.Flags)&elf.VER_FLG_WEAK == 0 {
		o.NeededVersions = append(o.NeededVersions, NeededVersion{library, version})
		o.elf.symbolsByVersion[v.Index&^hiddenBit] = Symbol{Library: library, Version: version}
	}
	return err
}
