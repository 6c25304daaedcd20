package parquet

import (
	"slices"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// column finds the Parquet type that holds all of a column's values.
type column struct {
	kind table.Kind
	// untyped is set once the column is known to hold a file's text, or several kinds.
	untyped bool
	// kindKnown is false for a column whose cells each have their own kind, until its first value.
	kindKnown bool
	// candidates are the encodings, best first, that every value so far fits.
	candidates []encoding
	// digits is what the values need as decimals.
	digits  digits
	scratch arena
}

func newColumn(shape *stream.Shape, position int) column {
	var c column
	var declared []source.Column
	for _, side := range []*stream.Side{&shape.After, &shape.Before} {
		if cell := side.Cells[position]; cell != stream.NotSent {
			declared = append(declared, side.Columns[cell])
		}
	}
	c.kind = declared[0].Kind
	isFloat32 := true
	for _, own := range declared {
		switch {
		case own.Mixed:
		case own.Untyped:
			c.untyped = true
		default:
			c.widenTo(own.Kind)
		}
		if own.Kind == table.Decimal {
			c.digits.widen(digits{whole: own.Size - own.Scale, scale: own.Scale})
		}
		isFloat32 = isFloat32 && own.Size == 32
	}
	c.candidates = encodingsOf(c.kind)
	if c.kind == table.Float && isFloat32 {
		c.candidates = slices.Insert(c.candidates, 0, floatEncoding(32))
	}
	return c
}

func isExact(kind table.Kind) bool { return kind == table.Integer || kind == table.Decimal }

// widenTo widens the column to hold values of a kind. Integers and decimals give decimals; any other mix is untyped.
func (c *column) widenTo(kind table.Kind) {
	switch {
	case !c.kindKnown:
		c.kind = kind
		c.kindKnown = true
		c.candidates = encodingsOf(kind)
	case kind == c.kind:
	case isExact(kind) && isExact(c.kind):
		c.kind = table.Decimal
		c.candidates = nil
	default:
		c.untyped = true
	}
}

func (c *column) observe(kind table.Kind, text []byte) {
	c.widenTo(kind)
	if isExact(kind) {
		c.digits.widen(countDigits(text))
	}
	c.candidates = slices.DeleteFunc(c.candidates, func(candidate encoding) bool {
		c.scratch = c.scratch[:0]
		_, fits := candidate.encode(text, &c.scratch)
		return !fits
	})
}

func (c *column) encoding() encoding {
	switch {
	case c.untyped:
	case len(c.candidates) > 0:
		return c.candidates[0]
	case isExact(c.kind) && c.digits.whole+c.digits.scale <= mostDigits:
		return decimalEncoding(c.digits)
	}
	return textEncoding()
}

func (c *column) kindName() string {
	if c.untyped {
		return "untyped"
	}
	return c.kind.String()
}
