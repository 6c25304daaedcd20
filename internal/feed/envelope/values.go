package envelope

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

const withSchema = "export the feed with its schema (schemas.enable=true)"

// maxScale is PostgreSQL's limit on the digits after the point.
const maxScale = 16383

var errScale = fmt.Errorf("a decimal whose scale is missing or beyond %d; correct the record", maxScale)

// specialDecimals are the strings of decimal.handling.mode=string that are no numbers.
var specialDecimals = map[string]string{"NAN": "NaN", "POSITIVE_INFINITY": "Infinity", "NEGATIVE_INFINITY": "-Infinity"}

func (d *decoder) debeziumCell(col *column, raw []byte) (table.Kind, []byte, error) {
	kind, text, err := d.plainCell(col, raw)
	if err != nil {
		return 0, nil, err
	}
	if d.placeholders[string(text)] {
		d.current.hasUnavailable = true
		return unsentCell, nil, nil
	}
	if kind == table.Text && (col.Kind == table.Decimal || col.baseIs(table.Decimal) || col.baseIs(table.Float)) {
		if special, isSpecial := specialDecimals[string(text)]; isSpecial {
			return table.Decimal, []byte(special), nil
		}
	}
	if !col.hasSchema || col.Kind == table.Text && col.bits == 0 {
		isEncoded, err := d.infer(col, kind, text)
		if isEncoded || err != nil {
			return encodedCell, text, err
		}
	}
	switch {
	case kind == table.JSON && d.isGeometry(col, raw):
		kind, d.text, err = d.appendGeometry(d.text[:0], col, raw)
	case col.hasSchema:
		kind, d.text, err = d.decodeBySchema(d.text[:0], col, kind, text, raw)
	case kind == table.JSON && d.isVariableDecimal(raw):
		kind = table.Decimal
		d.text, err = d.appendVariableDecimal(d.text[:0])
	default:
		// Looking into an object has reused the walker, which held its text.
		if kind == table.JSON {
			_, text, _ = d.plainCell(col, raw)
		}
		d.text = append(d.text[:0], text...)
	}
	switch {
	case errors.Is(err, errScale), errors.Is(err, errBitLength):
		return 0, nil, fmt.Errorf("has %.60s, %w", raw, err)
	case err != nil:
		return 0, nil, fmt.Errorf("has %.60s, which is not how Debezium writes a value of type %s; correct it, or %s", raw, col.Kind, withSchema)
	case (kind == table.Float || kind == table.Decimal || kind == table.Integer) && col.baseIs(table.Float) && col.base.Size == 32:
		if narrow, isFloat32 := feed.AsFloat32(d.text); isFloat32 && len(d.text) > len("1234.56") {
			return table.Float, narrow, nil
		}
	}
	return kind, d.text, nil
}

// decodeBySchema appends a value that a schema describes. JSON has given it a kind and a text.
func (d *decoder) decodeBySchema(dst []byte, col *column, kind table.Kind, text, raw []byte) (_ table.Kind, _ []byte, err error) {
	switch {
	case col.item != nil:
		dst, err = d.appendArray(dst, col.item, raw)
	case col.bits > 0:
		return col.appendBits(dst, text)
	case col.Kind == table.Decimal && kind == table.JSON:
		if !d.isVariableDecimal(raw) {
			return 0, dst, value.ErrUnreadable
		}
		dst, err = d.appendVariableDecimal(dst)
	default:
		dst, err = col.appendDecoded(dst, kind, text)
	}
	return col.Kind, dst, err
}

// isVariableDecimal recognises an object of a scale and a value, whose members it leaves in d.parts.
func (d *decoder) isVariableDecimal(raw []byte) bool {
	if raw[0] != '{' || !bytes.Contains(raw, []byte(`"scale"`)) {
		return false
	}
	d.parts, _ = d.walker.InnerMembers(d.parts[:0], raw)
	scale := d.parts.get("scale")
	unscaled := d.parts.get("value")
	if len(d.parts) != 2 || len(scale) == 0 || !value.IsDigits(bytes.TrimPrefix(scale, []byte("-"))) || !bytes.HasPrefix(unscaled, []byte(`"`)) {
		return false
	}
	_, err := appendScaled(nil, d.scalar(unscaled), 0)
	return err == nil
}

func (d *decoder) appendVariableDecimal(dst []byte) ([]byte, error) {
	scale, isSmall := integer(d.parts.get("scale"))
	if !isSmall || scale > maxScale || scale < -maxScale {
		return dst, errScale
	}
	return appendScaled(dst, d.scalar(d.parts.get("value")), int(scale))
}

// appendScaled formats a two's-complement integer in base64 as a decimal.
func appendScaled(dst, encoded []byte, scale int) ([]byte, error) {
	var buffers [2][48]byte
	data, err := base64.StdEncoding.AppendDecode(buffers[0][:0], encoded)
	if err != nil || len(data) == 0 {
		return dst, value.ErrUnreadable
	}
	digits := buffers[1][:0]
	if len(data) <= 8 {
		number := int64(int8(data[0]))
		for _, b := range data[1:] {
			number = number<<8 | int64(b)
		}
		digits = strconv.AppendInt(digits, number, 10)
	} else {
		number := new(big.Int).SetBytes(data)
		if data[0] >= 0x80 {
			number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
		digits = number.Append(digits, 10)
	}
	for ; scale < 0 && string(digits) != "0"; scale++ {
		digits = append(digits, '0')
	}
	return value.AppendScaled(dst, digits, max(scale, 0)), nil
}

// appendDecoded formats a value, of the kind that JSON gave it, as the column's.
func (c *column) appendDecoded(dst []byte, kind table.Kind, text []byte) ([]byte, error) {
	switch {
	case c.unit != 0 && kind != table.Text:
		number, ok := integer(bytes.TrimSuffix(text, []byte(".0")))
		if !ok {
			return dst, value.ErrUnreadable
		}
		return appendTime(dst, c.Kind, number, c.unit)
	case c.Kind == table.Text, c.Kind == kind, c.Kind == table.JSON:
		return append(dst, text...), nil
	case c.Kind == table.Decimal && kind == table.Text:
		if !c.hasScale {
			return dst, errScale
		}
		return appendScaled(dst, text, c.Scale)
	case c.Kind == table.Binary:
		data, err := base64.StdEncoding.AppendDecode(nil, text)
		return value.AppendBinary(dst, data), err
	case c.Kind == table.Float:
		number, err := strconv.ParseFloat(string(text), c.Size)
		return value.AppendFloat(dst, number, c.Size), err
	case c.Kind == table.Date || c.Kind == table.Time || c.Kind == table.Timestamp:
		// These end in Z although they have no zone.
		text = bytes.TrimSuffix(text, []byte("Z"))
	}
	return value.Parse(dst, c.Kind, text, value.Style{Decimal: value.DecimalPoint})
}

const day = 24 * time.Hour

// The counts that stand for PostgreSQL's infinities.
const (
	infinityTimestamp      = 9223372036825200000
	minusInfinityTimestamp = -9223372036832400000
	infinityDate           = -2147472692
	minusInfinityDate      = -2147472691
)

// infinityOf returns "" for any other count.
func infinityOf(count int64) string {
	switch count {
	case infinityTimestamp, infinityDate:
		return "infinity"
	case minusInfinityTimestamp, minusInfinityDate:
		return "-infinity"
	}
	return ""
}

func appendTime(dst []byte, kind table.Kind, count int64, unit time.Duration) ([]byte, error) {
	const lastSecond = 1 << 44
	isSmall := count == int64(int32(count))
	switch {
	case kind == table.Date && isSmall && infinityOf(count) != "", kind == table.Timestamp && !isSmall && infinityOf(count) != "":
		return append(dst, infinityOf(count)...), nil
	case kind == table.Date && isSmall:
		return value.AppendDate(dst, time.Unix(count*24*60*60, 0).UTC()), nil
	case kind == table.Timestamp:
		perSecond := int64(time.Second / unit)
		if seconds := count / perSecond; max(seconds, -seconds) < lastSecond {
			return value.AppendTimestamp(dst, time.Unix(seconds, count%perSecond*int64(unit)).UTC()), nil
		}
	case kind == table.Date, count > math.MaxInt64/int64(unit), count < math.MinInt64/int64(unit):
	case kind == table.Time:
		return value.AppendTime(dst, time.Duration(count)*unit), nil
	default:
		return value.AppendInterval(dst, 0, 0, count*int64(unit)), nil
	}
	return dst, value.ErrUnreadable
}
