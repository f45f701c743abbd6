package output

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"os"
	"sync/atomic"

	"github.com/rocm-prune/rocm-prune/internal/codec"
	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/pipe"
	"github.com/rocm-prune/rocm-prune/internal/stage"
)

// A target is where an archive's bytes go.
type target struct {
	writer  io.Writer
	file    *stage.File // nil for a caller's writer
	streams bool
	limit   int64

	size   atomic.Int64 // encoders write from their own goroutines
	digest hash.Hash
}

func openArchive(s Spec, format codec.Format) (Output, error) {
	t := &target{writer: s.Writer, streams: s.Streams(), limit: s.MaxSize}
	if s.Digest {
		t.digest = sha256.New()
	}
	if s.File != "" {
		var err error
		if t.file, err = stage.Create(s.File); err != nil {
			return nil, err
		}
		t.writer = t.file
	} else if f, ok := s.Writer.(*os.File); ok {
		pipe.EnlargeOutput(f)
	}
	if format == codec.Zip {
		return newZip(t, s), nil
	}
	return newTar(t, s, format)
}

func (t *target) Write(p []byte) (int, error) {
	n, err := t.writer.Write(p)
	if t.digest != nil {
		t.digest.Write(p[:n])
	}
	t.size.Add(int64(n))
	return n, fault.Writing("the output", err)
}

// fits checks the size with what is still to come.
func (t *target) fits(more int64) error { return checkSize(t.size.Load()+more, t.limit) }

func (t *target) commit() (Result, error) {
	result := Result{Size: t.size.Load()}
	if t.digest != nil {
		result.SHA256 = hex.EncodeToString(t.digest.Sum(nil))
	}
	err := t.fits(0)
	if err == nil && t.file != nil {
		err = t.file.Commit()
	}
	return result, err
}

func (t *target) close() {
	if t.file != nil {
		t.file.Close()
	}
}
