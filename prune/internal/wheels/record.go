package wheels

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"io"
	"strings"
)

// maxRecordSize is far above a real RECORD, which has about 150 bytes a file.
const maxRecordSize = 32 << 20

// parseRecord returns the digests in a wheel's RECORD by member name. That is a CSV file with rows
// such as "lib/a.so,sha256=BASE64,1234". Rows that are malformed or have no SHA-256 are skipped.
func parseRecord(record []byte) map[string][sha256.Size]byte {
	digests := map[string][sha256.Size]byte{}
	rows := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(record, []byte("\ufeff"))))
	rows.FieldsPerRecord, rows.ReuseRecord = -1, true
	for {
		row, err := rows.Read()
		if err == io.EOF {
			return digests
		}
		if err != nil || len(row) < 2 {
			continue
		}
		encoded, isSHA256 := strings.CutPrefix(row[1], "sha256=")
		digest, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
		if isSHA256 && err == nil && len(digest) == sha256.Size {
			digests[row[0]] = [sha256.Size]byte(digest)
		}
	}
}
