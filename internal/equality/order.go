package equality

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// NewOrder returns an encoder whose bytes sort changes by key: in each key
// column NULL or empty first, then typed values and whole numbers by value, then
// text by code point.
func (p *Plan) NewOrder() stream.Encoder {
	rows := [2]*record.Record{p.NewRecord(Old), p.NewRecord(New)}
	var scratch []byte
	return func(dst []byte, c *change.Change) []byte {
		side := New
		raw := c.After
		if c.Op == table.Delete {
			side = Old
			raw = c.Before
		}
		rows[side].Load(raw)
		for i := range p.identity {
			rule := &p.identity[i]
			text, null := rule.key(side, rows[side], &scratch)
			if rule.mode != asText && !null {
				plain := bytes.TrimPrefix(text, []byte{otherKindTag})
				if ordered, ok := value.AppendOrdered(append(dst, orderTyped), value.Family(rule.kind), plain); ok {
					dst = ordered
					continue
				}
			}
			dst = appendOrdered(dst, text, null)
		}
		return dst
	}
}

// The first byte of an ordered cell.
const (
	orderNull = iota
	orderEmpty
	orderTyped
	orderNegative
	orderPositive
	orderText
)

const longestOrderedNumber = 255

func appendOrdered(dst, text []byte, null bool) []byte {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	switch {
	case null:
		return append(dst, orderNull)
	case len(text) == 0:
		return append(dst, orderEmpty)
	case !isPlainNumber(digits):
		// Valid UTF-8 never holds 0xff, so adding one frees 0 to end the text.
		dst = append(dst, orderText)
		for _, b := range text {
			dst = append(dst, b+1)
		}
		return append(dst, 0)
	case negative:
		start := len(dst) + 1
		dst = appendDigits(append(dst, orderNegative), digits)
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		return dst
	}
	return appendDigits(append(dst, orderPositive), digits)
}

// appendDigits packs two digits a byte after their count, so that the sorter
// can order most numbers by their first eight bytes.
func appendDigits(dst, digits []byte) []byte {
	dst = append(dst, byte(len(digits)))
	for ; len(digits) > 1; digits = digits[2:] {
		dst = append(dst, digits[0]<<4|digits[1]&0xf)
	}
	return append(dst, digits...)
}

func isPlainNumber(digits []byte) bool {
	for _, b := range digits {
		if b < '0' || b > '9' {
			return false
		}
	}
	return len(digits) == 1 || len(digits) > 1 && digits[0] != '0' && len(digits) <= longestOrderedNumber
}
