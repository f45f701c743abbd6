package stage

import (
	"crypto/sha256"

	"github.com/zeebo/xxh3"

	"github.com/rocm-prune/rocm-prune/archive"
	"github.com/rocm-prune/rocm-prune/internal/osfile"
)

// A zip tells the size and CRC-32 of each member, and a wheel its SHA-256 too. The Survey has the first two of
// every file, so it computes the slower SHA-256 only of files that agree in those.

// A sizeAndCRC is what the Survey can compare with a zip's directory without reading a file again.
type sizeAndCRC struct {
	size  int64
	crc32 uint32
}

// A digestFinder finds files on disk by the checksums of a zip's member.
type digestFinder struct {
	byCRC   map[sizeAndCRC][]archive.ContentHash
	sha256s map[archive.ContentHash]*[sha256.Size]byte // nil for a file that has changed since the survey
	buffer  [128 << 10]byte
}

// hashOf returns the hash by which the Survey knows an entry's content. It is zero if the entry has only
// Checksums, and no file on disk has those.
func (s *Survey) hashOf(info archive.Info) archive.ContentHash {
	if info.Checksums == nil {
		return info.ContentHash
	}
	if s.digests == nil {
		s.digests = s.newDigestFinder()
	}
	for _, hash := range s.digests.byCRC[sizeAndCRC{info.Size, info.Checksums.CRC32}] {
		path, _ := s.locate(hash)
		if digest := s.digests.sha256Of(path, hash); digest != nil && *digest == info.Checksums.SHA256 {
			return hash
		}
	}
	return archive.ContentHash{}
}

func (s *Survey) newDigestFinder() *digestFinder {
	f := &digestFinder{
		byCRC: map[sizeAndCRC][]archive.ContentHash{}, sha256s: map[archive.ContentHash]*[sha256.Size]byte{},
	}
	for hash := range s.byContent {
		_, found := s.locate(hash)
		key := sizeAndCRC{found.Size, found.CRC32}
		f.byCRC[key] = append(f.byCRC[key], hash)
	}
	return f
}

// sha256Of returns the SHA-256 of the file at path, or nil if that no longer has the content with this hash.
func (f *digestFinder) sha256Of(path string, hash archive.ContentHash) *[sha256.Size]byte {
	if _, isKnown := f.sha256s[hash]; isKnown {
		return f.sha256s[hash]
	}
	digest, again := sha256.New(), xxh3.New()
	_, err := osfile.Scan(path, f.buffer[:], func(data []byte) {
		_, _ = digest.Write(data) // a hash cannot fail
		_, _ = again.Write(data)
	})
	f.sha256s[hash] = nil
	if err == nil && again.Sum128().Bytes() == hash {
		f.sha256s[hash] = (*[sha256.Size]byte)(digest.Sum(nil))
	}
	return f.sha256s[hash]
}
