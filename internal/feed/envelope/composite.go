package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/jsonwrite"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// appendArray decodes the items of an array, which stays JSON.
func (d *decoder) appendArray(dst []byte, item *column, raw []byte) ([]byte, error) {
	var items []json.RawMessage
	if err := json.Unmarshal(raw, &items); err != nil {
		return dst, value.ErrUnreadable
	}
	dst = append(dst, '[')
	for i, each := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if string(each) == "null" {
			dst = append(dst, each...)
			continue
		}
		kind, text, _, err := d.walker.Cell(each)
		if err != nil {
			return dst, err
		}
		kind, text, err = d.decodeBySchema(nil, item, kind, text, each)
		if err != nil {
			return dst, err
		}
		if kind == table.Decimal {
			// It is a number, with all its digits.
			kind = table.Float
		}
		dst = jsonwrite.AppendValue(dst, kind, text)
	}
	return append(dst, ']'), nil
}

// appendBits formats a BIT(n), which is sent as bytes with the lowest first, as the base has it: by default as n digits.
func (c *column) appendBits(dst, text []byte) (table.Kind, []byte, error) {
	// BIT VARYING without a limit has the largest int32 for its length.
	const maxBits = 1 << 20
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return 0, dst, value.ErrUnreadable
	}
	if c.baseIs(table.Binary) {
		return table.Binary, value.AppendBinary(dst, data), nil
	}
	slices.Reverse(data)
	number := new(big.Int).SetBytes(data)
	switch {
	case c.baseIs(table.Integer) || c.baseIs(table.Decimal):
		return table.Integer, number.Append(dst, 10), nil
	case c.bits > maxBits, c.base != nil && c.base.Size == feed.VaryingBits && number.BitLen() < c.bits:
		return 0, dst, errBitLength
	case number.BitLen() > c.bits:
		return 0, dst, value.ErrUnreadable
	}
	digits := number.Text(2)
	dst = append(dst, strings.Repeat("0", c.bits-len(digits))...)
	return table.Text, append(dst, digits...), nil
}

var errBitLength = errors.New("bits whose leading zeros the connector does not send; give the column a fixed length on both sides, or have the connector leave it out")

// geometry is Debezium's struct for a point or a shape. Only a point has X and Y.
type geometry struct {
	X, Y *float64
	WKB  []byte
	SRID uint32
}

// isGeometry reports whether an object is to be decoded as a geometry. A base's JSON column takes it as it is.
func (d *decoder) isGeometry(col *column, raw []byte) bool {
	if col.baseIs(table.JSON) {
		return false
	}
	if col.hasSchema {
		return col.hasGeometry
	}
	if !col.hasTypedBase() || d.connector == rowdrift || !bytes.Contains(raw, []byte(`"wkb"`)) {
		return false
	}
	d.parts, _ = d.walker.InnerMembers(d.parts[:0], raw)
	return d.parts.get("wkb") != nil && d.parts.get("srid") != nil
}

// appendGeometry formats one as the engines do: MySQL as its SRID and its WKB in bytes, PostgreSQL's
// point as (x,y), and PostGIS as its extended WKB in hex.
func (d *decoder) appendGeometry(dst []byte, col *column, raw []byte) (table.Kind, []byte, error) {
	const (
		wkbHead = 5
		hasSRID = 0x20000000
	)
	var shape geometry
	if err := json.Unmarshal(raw, &shape); err != nil {
		return 0, dst, value.ErrUnreadable
	}
	isBinary := col.baseIs(table.Binary) || !col.hasTypedBase() && (d.connector == mySQL || d.connector == mariaDB)
	if !isBinary && shape.X != nil && shape.Y != nil && shape.SRID == 0 {
		dst = value.AppendFloat(append(dst, '('), *shape.X, 64)
		dst = value.AppendFloat(append(dst, ','), *shape.Y, 64)
		return table.Text, append(dst, ')'), nil
	}
	if len(shape.WKB) < wkbHead {
		return 0, dst, value.ErrUnreadable
	}
	var order interface {
		binary.ByteOrder
		binary.AppendByteOrder
	} = binary.LittleEndian
	if shape.WKB[0] == 0 {
		order = binary.BigEndian
	}
	// PostGIS sends its own form, with the SRID after the type.
	form := order.Uint32(shape.WKB[1:])
	body := shape.WKB[wkbHead:]
	if form&hasSRID != 0 {
		form &^= hasSRID
		body = body[min(4, len(body)):]
	}
	var data []byte
	switch {
	case isBinary:
		data = binary.LittleEndian.AppendUint32(data, shape.SRID)
		data = order.AppendUint32(append(data, shape.WKB[0]), form)
		return table.Binary, value.AppendBinary(dst, append(data, body...)), nil
	case shape.SRID == 0:
		data = order.AppendUint32(append(data, shape.WKB[0]), form)
	default:
		data = order.AppendUint32(append(data, shape.WKB[0]), form|hasSRID)
		data = order.AppendUint32(data, shape.SRID)
	}
	return table.Text, append(dst, strings.ToUpper(hex.EncodeToString(append(data, body...)))...), nil
}
