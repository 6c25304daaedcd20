package binlog

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The tags of MySQL's binary JSON.
const (
	smallObject = iota
	largeObject
	smallArray
	largeArray
	literal
	int16Tag
	uint16Tag
	int32Tag
	uint32Tag
	int64Tag
	uint64Tag
	doubleTag
	stringTag
	opaqueTag = 15
)

// AppendJSON turns MySQL's binary JSON into the text that a query returns.
func AppendJSON(dst, data []byte) ([]byte, error) {
	if len(data) == 0 {
		// Outside strict mode, the server stores this when a NOT NULL column is given NULL.
		return append(dst, "null"...), nil
	}
	// In a damaged document many offsets can point at one value. The limit keeps the text from exploding.
	w := jsonWriter{text: dst, limit: len(dst) + 64*len(data)}
	w.value(int(data[0]), data[1:], 0)
	if w.failed {
		return nil, ErrMalformed
	}
	return w.text, nil
}

type jsonWriter struct {
	text   []byte
	limit  int
	failed bool
}

func (w *jsonWriter) value(tag int, data []byte, depth int) {
	const deepest = 150
	c := cursor{data: data}
	switch tag {
	case smallObject, largeObject, smallArray, largeArray:
		if depth > deepest {
			c.fail()
		}
		w.container(&c, tag < smallArray, 2+tag%2*2, depth)
	case literal:
		w.text = append(w.text, [...]string{"null", "true", "false"}[min(c.number(1), 2)]...)
	case int16Tag, int32Tag, int64Tag:
		w.text = strconv.AppendInt(w.text, Signed(c.take(2<<((tag-int16Tag)/2))), 10)
	case uint16Tag, uint32Tag, uint64Tag:
		w.text = strconv.AppendUint(w.text, LittleEndian(c.take(2<<((tag-uint16Tag)/2))), 10)
	case doubleTag:
		w.text = appendDouble(w.text, math.Float64frombits(LittleEndian(c.take(8))))
	case stringTag:
		w.quote(c.counted())
	case opaqueTag:
		w.opaque(Type(c.number(1)), c.counted())
	default:
		c.fail()
	}
	w.failed = w.failed || c.short || len(w.text) > w.limit
}

// container writes an object or an array. That is stored as a count, a size, an entry for each key and
// an entry for each value. Counts, sizes and the offsets in the entries have width bytes.
func (w *jsonWriter) container(c *cursor, isObject bool, width, depth int) {
	whole := c.data
	from := func(offset int) []byte { return whole[min(uint(offset), uint(len(whole))):] }
	count := c.number(width)
	brackets := "[]"
	var keys cursor
	c.take(width)
	if isObject {
		keys.data = c.take(count * (width + 2))
		brackets = "{}"
	}
	w.text = append(w.text, brackets[0])
	for i := 0; i < count && !c.short && !w.failed; i++ {
		if i > 0 {
			w.text = append(w.text, ", "...)
		}
		if isObject {
			key := cursor{data: from(keys.number(width))}
			w.quote(key.take(keys.number(2)))
			w.text = append(w.text, ": "...)
			w.failed = key.short
		}
		tag := c.number(1)
		entry := c.take(width)
		// A small value is stored in its entry. For any other, the entry has an offset.
		if tag < literal || tag > uint32Tag || tag > uint16Tag && width == 2 {
			entry = from(int(LittleEndian(entry)))
		}
		w.value(tag, entry, depth+1)
	}
	w.text = append(w.text, brackets[1])
}

// counted reads a varint length, and then that many bytes.
func (c *cursor) counted() []byte {
	size := 0
	for shift, more := 0, true; more && shift < 35; shift += 7 {
		b := c.number(1)
		size |= b & 0x7f << shift
		more = b >= 0x80
	}
	return c.take(size)
}

func (w *jsonWriter) quote(text []byte) {
	w.text = append(w.text, '"')
	for _, b := range text {
		if b >= ' ' && b != '"' && b != '\\' {
			w.text = append(w.text, b)
		} else if i := strings.IndexByte("\"\\\b\f\n\r\t", b); i >= 0 {
			w.text = append(w.text, '\\', `"\bfnrt`[i])
		} else {
			w.text = fmt.Appendf(w.text, `\u%04x`, b)
		}
	}
	w.text = append(w.text, '"')
}

// opaque writes a value of an SQL type that JSON lacks, such as a decimal or a date.
func (w *jsonWriter) opaque(stored Type, data []byte) {
	const timestamp, clock, datetime, lineSize = 7, 11, 12, 57
	if stored == Decimal {
		w.failed = w.failed || len(data) < 3 || data[1] > data[0] || len(data) != 2+digitsSize(int(data[0]-data[1]))+digitsSize(int(data[1]))
		if !w.failed {
			w.text = AppendDecimal(w.text, data[2:], int(data[0]), int(data[1]))
		}
		return
	}
	w.text = append(w.text, '"')
	switch stored {
	case Date:
		w.text = appendPackedDate(w.text, Signed(data))
	case clock:
		w.text = appendPackedTime(w.text, Signed(data))
	case timestamp, datetime:
		w.text = appendPackedDatetime(w.text, Signed(data))
	default:
		w.text = fmt.Appendf(w.text, "base64:type%d:", stored)
		for ; len(data) > lineSize; data = data[lineSize:] {
			w.text = append(base64.StdEncoding.AppendEncode(w.text, data[:lineSize]), `\n`...)
		}
		w.text = base64.StdEncoding.AppendEncode(w.text, data)
	}
	w.text = append(w.text, '"')
}

// appendDouble follows MySQL, which uses an exponent below 1e-15, and for whole numbers from 1e15.
func appendDouble(dst []byte, number float64) []byte {
	size := math.Abs(number)
	isWhole := number == math.Trunc(number)
	if size == 0 || size >= 1e-15 && (size < 1e15 || !isWhole) {
		dst = strconv.AppendFloat(dst, number, 'f', -1, 64)
		if isWhole {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, number, 'e', -1, 64)
	if plus := bytes.IndexByte(dst[start:], '+'); plus >= 0 {
		dst = append(dst[:start+plus], dst[start+plus+1:]...)
	}
	return dst
}
