package output

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/jsonwrite"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

var debeziumOps = [256]byte{table.Insert: 'c', table.Update: 'u', table.Delete: 'd', table.Unchanged: 'r'}

func newDebezium(_ io.Writer, shape *stream.Shape, options Options) (writer, error) {
	name, err := options.tableName(&shape.Before)
	if err != nil {
		return writer{}, err
	}
	source := []byte(`,"source":{"connector":"rowdrift"`)
	fields := []string{"db", "schema", "table"}
	name = name[max(len(name)-len(fields), 0):]
	for i, part := range name {
		source = jsonwrite.AppendString(append(source, `,"`+fields[len(fields)-len(name)+i]+`":`...), []byte(part))
	}
	return writer{newEncoder: func() stream.Encoder {
		rows := stream.NewRows(shape)
		objects := newJSONObjects(shape, new(debeziumValues).append)
		var position []byte
		return func(dst []byte, c *change.Change) []byte {
			rows.Load(c)
			dst = objects.appendRow(append(dst, `{"before":`...), &rows.Before, c.Op == table.Update || c.Op == table.Delete)
			dst = objects.appendRow(append(dst, `,"after":`...), &rows.After, c.Op != table.Delete)
			dst = appendCommitTime(append(dst, source...), c.Meta)
			if shape.Commits {
				position = c.Meta.AppendPosition(position[:0])
				dst = appendTextOrNull(append(dst, `,"position":`...), position)
			}
			dst = append(append(dst, `},"op":"`...), debeziumOps[c.Op], '"')
			return append(appendCommitTime(dst, c.Meta), "}\n"...)
		}
	}}, nil
}

// appendCommitTime never reads the clock, so that the same input gives the same bytes.
func appendCommitTime(dst []byte, commit *change.Meta) []byte {
	dst = append(dst, `,"ts_ms":`...)
	if commit == nil || commit.At.IsZero() {
		return append(dst, "null"...)
	}
	return strconv.AppendInt(dst, commit.At.UnixMilli(), 10)
}

// debeziumValues formats values as Debezium's consumers expect them.
type debeziumValues struct{ data []byte }

func (v *debeziumValues) append(dst []byte, kind table.Kind, text []byte) []byte {
	const largestInt64 = "9223372036854775807"
	switch kind {
	case table.Integer:
		if jsonwrite.IsIntegerUpTo(text, largestInt64) || string(text) == "-9223372036854775808" {
			return append(dst, text...)
		}
	case table.JSON:
		kind = table.Text
	case table.Binary:
		var err error
		if v.data, err = hex.AppendDecode(v.data[:0], bytes.TrimPrefix(text, []byte(`\x`))); err == nil {
			return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.data), '"')
		}
	}
	return jsonwrite.AppendValue(dst, kind, text)
}
