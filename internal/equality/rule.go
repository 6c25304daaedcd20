package equality

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

type mode uint8

const (
	// asText compares the cells as text.
	asText mode = iota
	// asKind reads every cell as the rule's kind.
	asKind
	// byCell lets each pair of cells decide, because neither column has a fixed kind.
	byCell
	// asArray compares an array with a column that may hold JSON, element by element.
	asArray
)

// rule compares one pair of columns.
type rule struct {
	// column is the pair's index in the schema, and cells its index on each side.
	column int
	cells  [2]int
	// verbatim is set when the cells are compared byte for byte.
	verbatim, nullIsEmpty bool
	// sameTextIsEqual is set for a typed key whose cells need no parsing if their text is the same.
	sameTextIsEqual bool
	// integersAreCanonical is set for a typed key in which a plain integer needs no reading.
	integersAreCanonical bool

	mode  mode
	kind  table.Kind
	sides [2]*side
	// identity is set when the columns tell rows apart, and declared when the user named their kind.
	identity, declared bool
	// strict makes a cell that cannot be read an error.
	strict bool

	leniency
	// tolerance may be nil. One for dates is only set under asKind.
	tolerance *value.Tolerance
	// amounts is set if the numbers may have a currency. In a key, plainCurrency has the one that a plain number
	// stands for. With hasOneCurrency, there can be no other.
	amounts, plainCurrency *value.Amounts
	hasOneCurrency         bool
	// knownCurrency, if set, is that of the plain numbers on a side.
	knownCurrency [2]string
	// floatBits, if set, is the width of the float that numbers are read as.
	floatBits int
	// secondDigits is how many digits of a second count, or allDigits.
	secondDigits     int
	zone             *time.Location
	zeroDatesAreNull bool
}

const allDigits = -1

// side is one of a rule's columns, and what has been learnt about its text.
type side struct {
	source.Column
	// styledKinds are the kinds that the column's text is parsed as, and whose style is therefore detected from its
	// cells.
	styledKinds []table.Kind
	// styleBits holds the date order and the decimal mark. Detection may fill in either while workers read, but
	// never after a cell that depends on it was read.
	styleBits     atomic.Uint32
	doubtsPoint   bool
	sawUnreadable atomic.Bool
}

func (s *side) style() value.Style {
	both := s.styleBits.Load()
	return value.Style{Dates: value.DateOrder(both >> 8), Decimal: value.DecimalMark(both & 0xff), PointIsAmbiguous: s.doubtsPoint}
}

// addStyle fills in the parts of the style that are still unknown. It must not be given another value for a known
// part.
func (s *side) addStyle(style value.Style) {
	s.styleBits.Or(uint32(style.Dates)<<8 | uint32(style.Decimal))
}

// isDynamic reports whether the column has no kind that holds for all its cells.
func (s *side) isDynamic() bool { return s.Mixed || s.Untyped && s.Kind == table.Text }

// isText reports whether any of the column's cells can be text.
func (s *side) isText() bool { return s.Mixed || s.Kind == table.Text }

// holds reports whether all the column's cells are in the family of a kind.
func (s *side) holds(kind table.Kind) bool {
	return !s.isDynamic() && value.Family(s.Kind) == value.Family(kind)
}

// cell is a value as its table has it.
type cell struct {
	text []byte
	kind table.Kind
	null bool
}

func (r *rule) cell(side Side, row *record.Record) cell {
	text, null := row.Cell(r.cells[side])
	if null {
		return cell{null: true}
	}
	return r.cellOf(side, text)
}

// cellOf takes the text of a cell that is not NULL.
func (r *rule) cellOf(side Side, text []byte) cell {
	c := cell{text: text, kind: r.sides[side].Kind}
	if r.sides[side].Mixed {
		c.kind, c.text = source.CutMixed(c.text)
	}
	return c
}

// style says how to read a side's text.
func (r *rule) style(side Side) value.Style {
	style := r.sides[side].style()
	style.Amounts = r.amounts
	return style
}

// read returns a cell's canonical form in the family of a kind, in *scratch.
func (r *rule) read(side Side, c cell, kind table.Kind, scratch *[]byte) (canonical []byte, null bool, err error) {
	family := value.Family(kind)
	canonical = (*scratch)[:0]
	switch {
	case c.null || len(c.text) == 0 || r.trim && len(bytes.TrimSpace(c.text)) == 0:
		return nil, true, nil
	case value.Family(c.kind) == family:
		canonical = value.AppendCanonical(canonical, c.kind, c.text)
	case c.kind == table.Text:
		canonical, err = value.Read(canonical, kind, c.text, r.style(side))
	default:
		canonical, err = value.Read(canonical, kind, c.text, value.Style{Decimal: value.DecimalPoint})
	}
	switch {
	case err != nil:
		return nil, false, err
	case r.floatBits != 0 && c.kind != table.Float:
		canonical = value.ShortenFloat(canonical, r.floatBits)
	case family == table.Timestamp && value.IsZeroDate(canonical):
		canonical = bytes.TrimSuffix(canonical, []byte("Z"))
		null = r.zeroDatesAreNull
	}
	if r.secondDigits != allDigits && (family == table.Timestamp || family == table.Time) {
		canonical = value.CutFraction(canonical, r.secondDigits)
	}
	*scratch = canonical
	return canonical, null, nil
}

// otherKindTag starts a key cell that is not of its column's usual kind, so that it cannot equal one that is. The
// byte never occurs in UTF-8.
const otherKindTag = 0xf8

// key returns the bytes that all equal cells of a key column share. They may be in *scratch.
func (r *rule) key(side Side, row *record.Record, scratch *[]byte) (text []byte, null bool) {
	if r.verbatim {
		text, null = row.Cell(r.cells[side])
		return text, null && !r.nullIsEmpty
	}
	c := r.cell(side, row)
	if r.mode == asArray {
		return r.arrayKey(side, c, scratch)
	}
	if r.mode == asText || r.mode == byCell && c.kind == table.Text {
		return r.apply(c.text, scratch), c.null && !r.nullIsEmpty
	}
	kind := r.kind
	if r.mode == byCell {
		kind = c.kind
	}
	text, null, err := r.read(side, c, kind, scratch)
	switch {
	case null:
		return nil, r.mode == asKind || !r.nullIsEmpty
	case err != nil:
		r.sides[side].sawUnreadable.Store(true)
		*scratch = append(append((*scratch)[:0], otherKindTag), c.text...)
		return *scratch, false
	case r.zone != nil && value.Family(kind) == table.Timestamp && value.IsZoneless(text) && r.mode == asKind:
		*scratch = value.AppendInUTC(text, text, r.zone)
		return (*scratch)[len(text):], false
	case r.mode == byCell:
		return r.keyAmongText(c, scratch), false
	case r.amounts != nil:
		return r.amountKey(c, scratch), false
	}
	return text, false
}

// keyAmongText turns the canonical form in *scratch into the key of a typed cell in a column that also holds text.
// The date 2026-01-05 then has the same key as that text, unless differsFromText keeps the two apart.
func (r *rule) keyAmongText(c cell, scratch *[]byte) []byte {
	text := *scratch
	switch {
	case r.differsFromText(c.kind):
		*scratch = append(append(text, otherKindTag), text...)
		return (*scratch)[len(text):]
	case c.kind == table.Boolean:
		return c.text
	case value.Family(c.kind) == table.Timestamp:
		text = bytes.TrimSuffix(text, []byte(value.Midnight))
	}
	if r.ignoreCase {
		*scratch = value.AppendFolded(text, text)
		return (*scratch)[len(text):]
	}
	return text
}

// keyValue turns what key returned into a value to show.
func (r *rule) keyValue(text []byte) table.Value {
	text = bytes.TrimPrefix(text, []byte{otherKindTag})
	if r.kind == table.Date {
		text = bytes.TrimSuffix(text, []byte(value.Midnight))
	}
	return table.NewValue(r.kind, string(text))
}

// isMixedAlike reports whether both columns are Mixed and declare the same kind. It is false for a file, which keeps
// every kind, against a column that converts its cells.
func (r *rule) isMixedAlike() bool {
	older := r.sides[Old]
	newer := r.sides[New]
	return r.mode == byCell && older.Mixed && newer.Mixed && older.Kind == newer.Kind &&
		(min(older.Storage, newer.Storage) != source.AsGiven || max(older.Storage, newer.Storage) != source.Converted)
}

// differsFromText reports whether a cell of this kind never equals text. That is so if both tables could have stored
// this kind, since the text is then text on purpose.
func (r *rule) differsFromText(kind table.Kind) bool {
	isDocument := kind == table.JSON && max(r.sides[Old].Storage, r.sides[New].Storage) == source.AsGiven
	return (value.Family(kind) == table.Decimal || kind == table.Binary || isDocument) && r.isMixedAlike()
}

// readsAlike reports whether the same text is the same value on both sides. If forAllRows is false, the answer
// covers only the rows read so far, since detection may still change the style.
func (r *rule) readsAlike(forAllRows bool) bool {
	older := r.sides[Old]
	newer := r.sides[New]
	if r.mode == asArray && older.Kind != newer.Kind {
		// {} is an empty array on one side, and an object on the other.
		return false
	}
	if older.Mixed != newer.Mixed || r.mode != asKind {
		return older.Mixed == newer.Mixed
	}
	if newer.holds(r.kind) {
		older, newer = newer, older
	}
	a := older.style()
	b := newer.style()
	family := value.Family(r.kind)
	switch {
	case newer.holds(r.kind) || family != table.Decimal && family != table.Timestamp:
		return true
	case older.holds(r.kind) && older.Kind != table.Decimal && older.Kind != table.Float:
		return true
	case forAllRows && b.Open(r.kind):
		return false
	case older.holds(r.kind):
		return b.ReadsPoint()
	case family == table.Decimal:
		return a.Decimal == b.Decimal && a.ReadsPoint() == b.ReadsPoint()
	}
	return a.Dates == b.Dates
}

func (r *rule) isNative() bool {
	older := r.sides[Old]
	newer := r.sides[New]
	switch r.mode {
	case asText:
		return older.Kind == table.Text && newer.Kind == table.Text && !older.Mixed && !newer.Mixed
	case asArray:
		return older.holds(table.JSON) && newer.holds(table.JSON)
	case asKind:
		return older.holds(r.kind) && newer.holds(r.kind) && (older.Kind == table.Instant) == (newer.Kind == table.Instant)
	}
	return r.isMixedAlike()
}

func (r *rule) isLenient() bool {
	family := value.Family(r.kind)
	anyKind := r.mode == byCell
	return r.mode == asArray || r.tolerance != nil || r.floatBits != 0 || r.mode != asKind && r.leniency != leniency{} ||
		r.secondDigits != allDigits && (anyKind || family == table.Timestamp || family == table.Time) ||
		r.zeroDatesAreNull && (anyKind || family == table.Timestamp)
}
