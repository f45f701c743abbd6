package object

import (
	"bytes"
	"debug/elf"
	"debug/pe"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"reflect"
	"testing"

	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// Files from real linkers are tested with the command. These are the smallest that
// have every table, which suits a fuzzer.

func join(parts ...any) (file []byte) {
	for _, part := range parts {
		file, _ = binary.Append(file, binary.LittleEndian, part)
	}
	return file
}

func smallELF() []byte {
	const dynamicAt, stringsAt, table = 64 + 2*56, 64 + 2*56 + 5*16, "\x00liba.so\x00libb.so\x00$ORIGIN:/x\x00"
	return join(
		elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: 3, Machine: 62, Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 2},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Vaddr: 4096, Filesz: stringsAt + uint64(len(table))},
		elf.Prog64{Type: uint32(elf.PT_DYNAMIC), Vaddr: 4096 + dynamicAt, Filesz: 80},
		[]int64{int64(elf.DT_STRTAB), 4096 + stringsAt, int64(elf.DT_SONAME), 1, int64(elf.DT_NEEDED), 9, int64(elf.DT_RUNPATH), 17, 0, 0},
		[]byte(table))
}

func smallPE() []byte {
	const dataAt, names = 64 + 24 + 240 + 40, "A.dll\x00b.DLL\x00"
	optional := pe.OptionalHeader64{Magic: 0x20b, NumberOfRvaAndSizes: 16}
	optional.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress = 4096
	optional.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT].VirtualAddress = 4096 + 40
	return join([60]byte{'M', 'Z'}, uint32(64), []byte("PE\x00\x00"),
		pe.FileHeader{Machine: pe.IMAGE_FILE_MACHINE_AMD64, NumberOfSections: 1, SizeOfOptionalHeader: 240, Characteristics: pe.IMAGE_FILE_DLL}, optional,
		pe.SectionHeader32{VirtualAddress: 4096, SizeOfRawData: 104 + uint32(len(names)), PointerToRawData: dataAt},
		[10]uint32{3: 4096 + 104}, [16]uint32{1, 4096 + 110}, []byte(names))
}

func parseBytes(file []byte) (*Object, error) {
	return parse(section(file))
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func exported(o *Object) Object {
	return Object{Windows: o.Windows, Machine: o.Machine, IsProgram: o.IsProgram, Soname: o.Soname, Needed: o.Needed, RPath: o.RPath, RunPath: o.RunPath}
}

func TestWholeAndCut(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		file []byte
		want Object
	}{
		{smallELF(), Object{Machine: 62, Soname: "liba.so", Needed: []string{"libb.so"}, RunPath: []string{"$ORIGIN", "/x"}}},
		{smallPE(), Object{Windows: true, Machine: 0x8664, Needed: []string{"A.dll", "b.DLL"}}},
	} {
		if got, err := parseBytes(tt.file); err != nil || !reflect.DeepEqual(exported(got), tt.want) {
			t.Errorf("got %+v, %v", got, err)
		}
		for n := 4; n < len(tt.file); n++ {
			if _, err := parseBytes(tt.file[:n]); err == nil {
				t.Fatalf("a cut at %d of %d passes", n, len(tt.file))
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(smallELF())
	f.Add(smallPE())
	f.Fuzz(func(t *testing.T, file []byte) {
		if o, err := parseBytes(file); o != nil && err == nil {
			for _, name := range o.Needed {
				if !bytes.Contains(file, []byte(name)) {
					t.Errorf("%q is not in the file", name)
				}
			}
		}
	})
}

func TestAFileThatStartsLikeNoBinaryIsNotOpened(t *testing.T) {
	t.Parallel()
	for first, want := range map[byte]error{'#': ErrOtherKind, 0x7f: fs.ErrNotExist, 'M': fs.ErrNotExist} {
		if _, err := Read(&tree.Node{Disk: "gone", FirstByte: first, HasFirstByte: true}); !errors.Is(err, want) {
			t.Errorf("%q: got %v", first, err)
		}
	}
}
