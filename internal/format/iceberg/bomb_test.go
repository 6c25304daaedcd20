package iceberg_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/twmb/avro/ocf"
)

// avroFile has one block, whose record may be any bytes.
func avroFile(schema, record string) []byte {
	const marker = "0123456789abcdef"
	withLength := func(dst []byte, text string) []byte {
		return append(binary.AppendVarint(dst, int64(len(text))), text...)
	}
	file := withLength(withLength([]byte("Obj\x01\x02"), "avro.schema"), schema)
	file = append(file, "\x00"+marker+"\x02"...)
	return append(withLength(file, record), marker...)
}

func TestSchemaBombs(t *testing.T) {
	// Each level has the one below twice, so a record of no bytes has 2^50 fields.
	doubling := `{"type":"record","name":"r0","fields":[]}`
	for level := 1; level <= 50; level++ {
		doubling = fmt.Sprintf(`{"type":"record","name":"r%d","fields":[{"name":"a","type":%s},{"name":"b","type":"r%d"}]}`, level, doubling, level-1)
	}
	l := fixture(t, "trino/deletes")
	for _, bomb := range []string{doubling, `["null","list"]`, `{"type":"array","items":"null"}`} {
		schema := `{"type":"record","name":"list","fields":[{"name":"p","type":"string","field-id":500},{"name":"l","type":"long","field-id":501},` +
			`{"name":"s","type":"int","field-id":502},{"name":"bomb","type":` + bomb + `}]}`
		for _, name := range l.files(t, "snap-") {
			check(t, os.WriteFile(name, avroFile(schema, "\x00\x00\x00"), 0o600))
		}
		l.want(t, latest, "error: its schema is larger or more nested than that of any manifest")
	}
}

func TestBlockBomb(t *testing.T) {
	if testing.Short() {
		t.Skip("it decompresses 128 MB")
	}
	l := fixture(t, "trino/deletes")
	names := l.files(t, "snap-")
	content, err := os.ReadFile(names[0])
	check(t, err)
	reader, err := ocf.NewReader(bytes.NewReader(content))
	check(t, err)
	var record object
	check(t, errors.Join(reader.Decode(&record), reader.Close()))
	record["manifest_path"] = strings.Repeat("a", 128<<20)
	var bomb bytes.Buffer
	writer, err := ocf.NewWriter(&bomb, reader.Schema(), ocf.WithCodec(ocf.SnappyCodec()))
	check(t, err)
	check(t, errors.Join(writer.Encode(record), writer.Close()))
	for _, name := range names {
		check(t, os.WriteFile(name, bomb.Bytes(), 0o600))
	}
	l.want(t, latest, "error: exceeds limit of 134217728 bytes")
}
