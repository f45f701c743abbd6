package object

import (
	"debug/elf"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// OwnPath returns the object's run path: the directories of DT_RUNPATH or, without that tag, of
// DT_RPATH.
func (o *Object) OwnPath() []string {
	if o.RunPath != nil {
		return o.RunPath
	}
	return o.RPath
}

// WithOwnPath returns the node of a patched copy of an ELF object, whose run path is dirs. The
// copy keeps the object's tag, DT_RPATH or DT_RUNPATH. If the object has neither, the copy gets
// newTag.
//
// The old run path is overwritten in place if the new one fits and nothing else uses those bytes.
// Otherwise the copy gets a new segment with a longer string table.
func (o *Object) WithOwnPath(dirs []string, newTag elf.DynTag) (*tree.Node, error) {
	patches, err := readWith(o.node, func(file *io.SectionReader) ([]tree.Patch, error) {
		return o.ownPathPatches(file, strings.Join(dirs, ":"), newTag)
	})
	if err != nil {
		return nil, plainEOF(err)
	}
	node := o.node
	for _, patch := range patches {
		node = node.WithPatch(patch)
		node.Size = max(node.Size, patch.Offset+int64(len(patch.Bytes)))
	}
	return node, nil
}

func (o *Object) ownPathPatches(file *io.SectionReader, path string, newTag elf.DynTag) ([]tree.Patch, error) {
	if o.elf.tags == nil {
		return nil, errors.New("it is not linked dynamically")
	}
	if len(path) >= maxPathSize {
		return nil, errors.New("its run path would be past the limit of 64 KiB")
	}
	m := &image{file, o.segments}
	names, err := o.elf.readStrings(m)
	if err != nil {
		return nil, err
	}
	text := append([]byte(path), 0)
	if start, ok := o.roomForOwnPath(m, names, text); ok {
		return []tree.Patch{{Offset: int64(m.locate(o.elf.strings + start).offset), Bytes: text}}, nil
	}

	tags := slices.Clone(o.elf.tags)
	if o.OwnPath() == nil {
		tags = append(tags, elf.Dyn64{Tag: int64(newTag)})
	}
	for i, entry := range tags {
		switch elf.DynTag(entry.Tag) {
		case elf.DT_RPATH, elf.DT_RUNPATH:
			tags[i].Val = uint64(len(names))
		case elf.DT_STRSZ:
			tags[i].Val = uint64(len(names) + len(text))
		}
	}
	return o.addSegment(m, append([]byte(names), text...), tags)
}

// roomForOwnPath returns the offset of the run path in the string table, and whether text can
// overwrite it. Linkers store a name only once if it is the end of another string, so the bytes of
// the path /build/runtime may also serve as the symbol "time".
func (o *Object) roomForOwnPath(m *image, names string, text []byte) (start uint64, ok bool) {
	start = o.elf.tags.last(elf.DT_RPATH)
	if o.RunPath != nil {
		start = o.elf.tags.last(elf.DT_RUNPATH)
	}
	end := start + uint64(len(text))
	fits := o.OwnPath() != nil && len(text) <= len(strings.Join(o.OwnPath(), ":"))+1
	if !fits || start == 0 || start >= uint64(len(names)) || names[start-1] != 0 {
		return 0, false
	}
	symbols, err := o.elf.readSymbolTable(m)
	if err != nil || len(symbols) == 0 {
		return 0, false // without the symbols, it is unknown whether any shares the run path's bytes
	}
	used := slices.Clone(o.elf.versionNames)
	for _, symbol := range symbols {
		used = append(used, uint64(symbol.Name))
	}
	for _, entry := range o.elf.tags {
		switch elf.DynTag(entry.Tag) {
		case elf.DT_NEEDED, elf.DT_SONAME, elf.DT_AUXILIARY, elf.DT_FILTER, elf.DT_AUDIT, elf.DT_DEPAUDIT, elf.DT_CONFIG:
			used = append(used, entry.Val)
		}
	}
	return start, !slices.ContainsFunc(used, func(at uint64) bool { return start <= at && at < end })
}
