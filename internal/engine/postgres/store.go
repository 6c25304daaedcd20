package postgres

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

// typesFor holds the name and the declaration of the type for each kind.
var typesFor = map[table.Kind][2]string{
	table.Text: {"text", "text"}, table.Boolean: {"bool", "boolean"}, table.Decimal: {"numeric", "numeric"}, table.Float: {"float8", "double precision"},
	table.Date: {"date", "date"}, table.Time: {"time", "time"}, table.Timestamp: {"timestamp", "timestamp"}, table.Instant: {"timestamptz", "timestamptz"},
	table.Interval: {"interval", "interval"}, table.UUID: {"uuid", "uuid"}, table.JSON: {"jsonb", "jsonb"}, table.Binary: {"bytea", "bytea"},
}

func (w writer) ColumnsFor(origins []engine.Origin) []engine.Column {
	columns := make([]engine.Column, len(origins))
	for i, origin := range origins {
		if origin.Engine == w.dialect.Traits().Name && !origin.Custom {
			columns[i] = engine.Column{Column: origin.Column.Column, Type: origin.Type, Declared: origin.Declared, Elements: origin.Elements}
			continue
		}
		names := typesFor[origin.Kind]
		size := 0
		scale := 0
		bits := origin.Size
		if origin.Unsigned {
			bits++
		}
		isInteger := origin.Kind == table.Integer
		switch {
		case isInteger && bits > 64:
			names = typesFor[table.Decimal]
		case isInteger && (bits == 0 || bits > 32):
			names = [2]string{"int8", "bigint"}
		case isInteger && bits > 16:
			names = [2]string{"int4", "integer"}
		case isInteger:
			names = [2]string{"int2", "smallint"}
		case origin.Kind == table.Decimal && origin.Size > 0:
			size = origin.Size
			scale = origin.Scale
			names[1] = fmt.Sprintf("numeric(%d,%d)", origin.Size, origin.Scale)
		case origin.Kind == table.Float && origin.Size == 32:
			names = [2]string{"float4", "real"}
		case origin.Kind == table.Text && origin.Size > 0:
			size = origin.Size
			names = [2]string{"varchar", fmt.Sprintf("varchar(%d)", origin.Size)}
		}
		columns[i] = describeColumn(origin.Name, names[0], -1)
		if size > 0 {
			columns[i].Size = size
			columns[i].Scale = scale
		}
		columns[i].Declared = names[1]
	}
	return columns
}

func (writer) Fit(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	if column.Type == "text" && bytes.IndexByte(text, 0) < 0 {
		return append(dst, text...), nil
	}
	err := engine.CheckSize(column, text)
	switch {
	case err != nil:
	case column.Kind == table.Text && bytes.IndexByte(text, 0) >= 0:
		err = engine.FitError(column, "has a NUL character, which is not allowed")
	case column.Elements != nil:
		err = checkElements(column.Elements, text)
	case column.Type == "bpchar" && bytes.HasSuffix(text, []byte(" ")):
		err = engine.FitError(column, "ends in a space, which counts as padding")
	case column.Type == "time" && bytes.ContainsAny(text, "+-Z"):
		err = engine.FitError(column, "has a sign or a zone, which is not allowed")
	case column.Type == "money":
		err = engine.CheckDigits(column, text, 19, 2)
	case column.Type == "bit" && column.Kind == table.Boolean:
		return engine.AppendBit(dst, text), nil
	case column.Kind == table.Date || column.Kind == table.Timestamp || column.Kind == table.Instant:
		return appendEra(dst, text), engine.CheckCalendar(column, text)
	}
	return append(dst, text...), err
}

// appendEra is the reverse of appendDateTime for the years before 1 AD.
func appendEra(dst, text []byte) []byte {
	digits := bytes.TrimPrefix(text, []byte("-"))
	if len(digits) < len("0000-") || len(digits) == len(text) && !bytes.HasPrefix(text, []byte("0000-")) {
		return append(dst, text...)
	}
	year, err := strconv.Atoi(string(digits[:4]))
	if err != nil {
		return append(dst, text...)
	}
	return fmt.Appendf(dst, "%04d%s BC", year+1, digits[4:])
}
