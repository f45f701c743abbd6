package object

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// The limits on GPU code. A bundle here is one of clang's offload bundles; llama.cpp has 140 of
// them, with about 20 entries each.
const (
	maxBundles   = 100_000
	maxEntries   = 1024
	maxEntryName = 1024
	maxPadding   = 1 << 20 // in AMD's split libraries, the section holds only zeros
	maxWindow    = 512 << 20
)

const (
	plainMagic      = "__CLANG_OFFLOAD_BUNDLE__"
	compressedMagic = "CCOB"
)

// AnyGPU is the target of SPIR-V code, which the driver compiles at run time for any GPU.
const AnyGPU = "amdgcnspirv"

// ErrUnknownGPUCode means that the code may be fine, but is in a form that we cannot read.
var ErrUnknownGPUCode = errors.New("its GPU code is in an unknown form")

// GPUCode lists the targets of each of clang's offload bundles. An object has one offload bundle
// for each source file. The targets omit features such as :xnack-.
type GPUCode [][]string

// ReadGPUCode reads the tables of the object's offload bundles, and skips their code.
func (o *Object) ReadGPUCode() (GPUCode, error) {
	switch {
	case len(o.sections) == 0:
		return readWith(o.node, findHiddenGPUCode)
	case o.section(".hip_fatbin", ".hip_fat").size > 0:
	case o.section(".llvm.offloading", "omp_offloading_entries", "llvm_offload_entries").size > 0: // OpenMP's
		return nil, ErrUnknownGPUCode
	default:
		return nil, nil
	}
	return readWith(o.node, func(file *io.SectionReader) (GPUCode, error) {
		section, err := o.section(".hip_fatbin", ".hip_fat").in(file)
		if err != nil {
			return nil, err
		}
		return parseGPUCode(section)
	})
}

// findHiddenGPUCode returns ErrUnknownGPUCode if a file without a section table seems to have an offload
// bundle. Nothing tells where its bundles start and end, so their targets cannot be read.
func findHiddenGPUCode(file *io.SectionReader) (GPUCode, error) {
	block := make([]byte, scanStep+len(plainMagic))
	for at := int64(0); at < file.Size(); at += scanStep {
		n, err := file.ReadAt(block, at)
		if err != nil && err != io.EOF {
			return nil, err
		}
		for _, magic := range []string{plainMagic, compressedMagic + "\x02\x00", compressedMagic + "\x03\x00"} {
			if bytes.Contains(block[:n], []byte(magic)) {
				return nil, ErrUnknownGPUCode
			}
		}
	}
	return nil, nil
}

func parseGPUCode(section *io.SectionReader) (GPUCode, error) {
	unzstd, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	defer unzstd.Close()
	var code GPUCode
	for at := skipPadding(section, 0); at < section.Size(); {
		if len(code) == maxBundles {
			return nil, fmt.Errorf("it has more than the limit of %d bundles of GPU code", maxBundles)
		}
		targets, size, err := readBundle(bufio.NewReader(io.NewSectionReader(section, at, section.Size()-at)), unzstd)
		if err != nil {
			return nil, plainEOF(err)
		}
		if size > uint64(section.Size()-at) {
			return nil, errors.New("its GPU code is cut short")
		}
		code, at = append(code, targets), skipPadding(section, at+int64(size))
	}
	return code, nil
}

// skipPadding returns where the next bundle starts, or the section's size.
func skipPadding(section *io.SectionReader, from int64) int64 {
	block := make([]byte, 4096)
	for at := from; at < from+maxPadding; at += int64(len(block)) {
		n, err := section.ReadAt(block, at)
		if rest := bytes.TrimLeft(block[:n], "\x00"); len(rest) > 0 {
			return at + int64(n-len(rest))
		} else if err != nil {
			break
		}
	}
	return section.Size()
}

// readBundle returns the targets of the bundle that in starts with, and its size.
func readBundle(in *bufio.Reader, unzstd *zstd.Decoder) (targets []string, size uint64, err error) {
	if magic, _ := in.Peek(len(compressedMagic)); string(magic) != compressedMagic {
		return readTable(in)
	}
	// The header is the magic, a version, a method, both sizes and a hash.
	const methodZlib, methodZstd, headerOf2, headerOf3 = 0, 1, 24, 32
	header, err := in.Peek(headerOf3)
	if err != nil {
		return nil, 0, err
	}
	method, headerSize := binary.LittleEndian.Uint16(header[6:]), headerOf2
	switch binary.LittleEndian.Uint16(header[4:]) {
	case 2:
		size = uint64(binary.LittleEndian.Uint32(header[8:]))
	case 3:
		size, headerSize = binary.LittleEndian.Uint64(header[8:]), headerOf3
	default:
		return nil, 0, ErrUnknownGPUCode
	}
	if _, err := in.Discard(headerSize); err != nil || size <= uint64(headerSize) {
		return nil, 0, errTruncated
	}
	var plain io.Reader
	packed := io.LimitReader(in, int64(size)-int64(headerSize))
	switch method {
	case methodZlib:
		plain, err = zlib.NewReader(packed)
	case methodZstd:
		plain, err = unzstd, unzstd.Reset(packed)
	default:
		err = ErrUnknownGPUCode
	}
	if err != nil {
		return nil, 0, err
	}
	targets, _, err = readTable(plain)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = ErrUnknownGPUCode
	}
	return targets, size, err
}

// readTable reads the table at the start of an uncompressed offload bundle, and returns the
// bundle's targets and size.
func readTable(in io.Reader) (targets []string, size uint64, err error) {
	var header struct {
		Magic [len(plainMagic)]byte
		Count uint64
	}
	if err := binary.Read(in, binary.LittleEndian, &header); err != nil {
		return nil, 0, err
	}
	if string(header.Magic[:]) != plainMagic {
		return nil, 0, ErrUnknownGPUCode
	}
	tableSize := uint64(binary.Size(header))
	for i := range header.Count {
		var entry struct{ Offset, Size, NameSize uint64 }
		if err := binary.Read(in, binary.LittleEndian, &entry); err != nil {
			return nil, 0, err
		}
		if i == maxEntries || entry.NameSize > maxEntryName || entry.Offset+entry.Size < entry.Offset {
			return nil, 0, errors.New("a table of its GPU code is past the limit of 1024 entries, or of 1024 bytes a name")
		}
		name := make([]byte, entry.NameSize)
		if _, err := io.ReadFull(in, name); err != nil {
			return nil, 0, err
		}
		tableSize += uint64(binary.Size(entry)) + entry.NameSize
		if entry.Size == 0 {
			continue
		}
		size = max(size, entry.Offset+entry.Size)
		if target := targetOf(string(name)); target != "" && !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	return targets, max(size, tableSize), nil
}

// targetOf returns the target in a name such as hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-.
func targetOf(entry string) string {
	entry, _, _ = strings.Cut(entry, ":")
	if strings.Contains(entry, "spirv") {
		return AnyGPU
	}
	if _, number, ok := strings.Cut(entry, "-gfx"); ok {
		return "gfx" + number
	}
	return ""
}
