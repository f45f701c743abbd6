package tarstream

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

// explain turns archive/tar's refusal of a header into words for a user.
func explain(err error, in *recorder, offset int64) error {
	isFirstBlock := offset == 0 && len(in.recorded) <= blockSize
	sourceEnded := in.err == io.EOF
	switch {
	case in.failure != nil && !sourceEnded:
		return in.failure
	case isFirstBlock && !looksLikeTar(in.recorded):
		return notTar(in.recorded)
	case sourceEnded:
		return fault.Cut()
	case errors.Is(err, tar.ErrFieldTooLong), len(in.recorded) > maxRecord:
		return fault.PastLimit("1 MiB for a tar metadata record")
	}
	return damaged(offset)
}

func damaged(offset int64) error {
	return fault.Damaged("the input is damaged: no valid tar header at byte %d of the tar", offset)
}

func looksLikeTar(block []byte) bool {
	return len(block) > magicField.end && bytes.HasPrefix(magicField.of(block), []byte(magicWord))
}

// notTar returns the error for an input that is not a tar. It guesses from the
// first bytes what the input is.
func notTar(start []byte) error {
	const check = "check the URL or path; with curl, -f shows an HTTP error and -L follows a redirect"
	const formats = "give a tar, plain or compressed once with gzip, zstd or xz"
	words := bytes.ToLower(bytes.TrimLeft(start, "\ufeff \t\r\n"))
	startsWith := func(prefix string) bool { return bytes.HasPrefix(start, []byte(prefix)) }
	what, hint := "of an unknown format", formats
	switch {
	case len(start) == 0:
		return fault.Damaged("the input is empty").WithHint(check)
	case bytes.HasPrefix(words, []byte("<?xml")):
		what, hint = "an XML page", check
	case bytes.HasPrefix(words, []byte("<")):
		what, hint = "an HTML page", check
	case startsWith("PK\x03\x04"):
		return fault.Failed("the input is a zip, which is read from its end, so it cannot be piped in or compressed").
			WithHint("give the zip's path or URL")
	case startsWith("BZh"):
		what = "compressed with bzip2"
	case startsWith("\x1f\x8b"):
		what = "compressed twice"
	case utf8.Valid(start) && bytes.IndexByte(start, 0) < 0:
		return fault.Damaged("the input is not a tar archive: it is text that starts %.60q", start).WithHint(check)
	}
	return fault.Damaged("the input is not a tar archive: it is %s", what).WithHint("%s", hint)
}
