package iceberg

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// partitionCell turns a partition value into a cell. stored is as Avro has it without its logical type. It may be of
// a type that the column has since been promoted from.
func partitionCell(column source.Column, stored any) (string, error) {
	var text []byte
	ok := false
	switch v := stored.(type) {
	case nil:
		return "", nil
	case bool:
		text = strconv.AppendBool(nil, v)
		ok = column.Kind == table.Boolean
	case int32:
		text, ok = fromInt(column, int64(v))
	case int64:
		text, ok = fromLong(column, v)
	case float32:
		ok = column.Kind == table.Float
		if ok {
			text = value.AppendFloat(nil, float64(v), column.Size)
		}
	case float64:
		text = value.AppendFloat(nil, v, 64)
		ok = column.Kind == table.Float && column.Size == 64
	case string:
		text, ok = fromString(column, v)
	case []byte:
		text, ok = fromBytes(column, v)
	}
	if !ok {
		return "", damaged("a partition value of %q is no %s", column.Name, column.Kind)
	}
	return string(record.AppendCell(nil, text, false)), nil
}

func fromInt(column source.Column, n int64) (text []byte, ok bool) {
	const secondsPerDay = 24 * 60 * 60
	day := time.Unix(n*secondsPerDay, 0).UTC()
	switch column.Kind {
	case table.Date:
		return value.AppendDate(nil, day), true
	case table.Timestamp:
		return value.AppendTimestamp(nil, day), true
	}
	return strconv.AppendInt(nil, n, 10), column.Kind == table.Integer
}

func fromLong(column source.Column, n int64) (text []byte, ok bool) {
	moment := time.UnixMicro(n).UTC()
	if column.Scale == 9 {
		moment = time.Unix(0, n).UTC()
	}
	switch column.Kind {
	case table.Time:
		return value.AppendTime(nil, time.Duration(n)*time.Microsecond), 0 <= n && n <= 24*time.Hour.Microseconds()
	case table.Timestamp:
		return value.AppendTimestamp(nil, moment), true
	case table.Instant:
		return value.AppendInstant(nil, moment), true
	}
	return strconv.AppendInt(nil, n, 10), column.Kind == table.Integer
}

func fromString(column source.Column, stored string) (text []byte, ok bool) {
	if column.Kind == table.UUID {
		text, err := value.Parse(nil, table.UUID, []byte(stored), value.Style{})
		return text, err == nil
	}
	return []byte(stored), column.Kind == table.Text && utf8.ValidString(stored)
}

func fromBytes(column source.Column, stored []byte) (text []byte, ok bool) {
	const widest = 16
	switch {
	case column.Kind == table.UUID && len(stored) == 16:
		return value.AppendUUID(nil, [16]byte(stored)), true
	case column.Kind == table.Decimal && len(stored) > 0 && len(stored) <= widest:
		unscaled := new(big.Int).SetBytes(stored)
		if stored[0] > math.MaxInt8 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
		}
		return value.AppendScaled(nil, unscaled.Append(nil, 10), column.Scale), true
	}
	return value.AppendBinary(nil, stored), column.Kind == table.Binary
}

// defaultCell turns the JSON form of a value into a cell.
func defaultCell(column source.Column, stated jsontext.Value) ([]byte, error) {
	if column.Kind == table.JSON {
		return nil, fmt.Errorf("it is nested and has an initial-default, %w", errColumn)
	}
	text := string(stated)
	var standard []byte
	var err error
	if stated.Kind() == '"' {
		err = json.Unmarshal(stated, &text)
	}
	if err == nil {
		standard, err = parseDefault(column, text)
	}
	if err != nil {
		return nil, damaged("its initial-default is no %s", column.Kind)
	}
	return record.AppendCell(nil, standard, false), nil
}

func parseDefault(column source.Column, text string) ([]byte, error) {
	switch column.Kind {
	case table.Text:
		return []byte(text), nil
	case table.Binary:
		data, err := hex.DecodeString(text)
		return value.AppendBinary(nil, data), err
	case table.Float:
		number, err := strconv.ParseFloat(text, column.Size)
		return value.AppendFloat(nil, number, column.Size), err
	}
	return value.Parse(nil, column.Kind, []byte(text), value.Style{Dates: value.YearFirst, Decimal: value.DecimalPoint})
}
