// Package table holds the data that rowdrift reports: values, rows, changes,
// their schema and totals, and the errors that point into a table.
package table

// Kind is the type of a column or of a value.
type Kind uint8

// Each kind has one text form, which [Value.Text] returns and which loses no digit. Fractions of a second have no
// trailing zeros. A date or a timestamp may also be infinity or -infinity, have a zero part as in 0000-00-00, or
// have a year of more digits or with a minus sign, where year 0000 is 1 BC.
const (
	Text      Kind = iota // UTF-8
	Boolean               // true, false
	Integer               // -42, of any size
	Decimal               // 40.00, at its own scale; NaN, Infinity, -Infinity
	Float                 // 0.1, 1e+21: the shortest that round-trips at its own width; NaN, Infinity, -Infinity
	Date                  // 2026-01-05
	Time                  // 08:00:00.12; may be negative, past 24 hours, or end in +02:00
	Timestamp             // 2026-01-05T08:00:00.12, without a zone
	Instant               // 2026-01-05T08:00:00.12Z
	Interval              // P1Y2M3DT4H5M6.5S, each part with its own sign
	UUID                  // in lower case, with hyphens
	JSON                  // a JSON document
	Binary                // \x and hex digits
)

var kindNames = [...]string{
	"text", "boolean", "integer", "decimal", "float", "date", "time",
	"timestamp", "instant", "interval", "uuid", "json", "binary",
}

// String returns the kind's name in lower case.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return "unknown"
	}
	return kindNames[k]
}

type cellState uint8

const (
	notSent cellState = iota
	null
	present
)

// Value is one cell: a value of some kind, NULL, or not sent. The zero Value is
// not sent, which says nothing of the cell: the row's table lacks the column,
// or its source left the column out.
type Value struct {
	text  string
	kind  Kind
	state cellState
}

// NewValue returns a value of the given kind. text must be in that kind's text form.
func NewValue(kind Kind, text string) Value {
	return Value{text: text, kind: kind, state: present}
}

// Null returns SQL's NULL.
func Null() Value { return Value{state: null} }

// IsNull reports whether the cell is known to be NULL.
func (v Value) IsNull() bool { return v.state == null }

// IsSent reports whether the cell is known, as a value or as NULL.
func (v Value) IsSent() bool { return v.state != notSent }

// Kind returns the value's type. It is Text for a cell without a value.
func (v Value) Kind() Kind { return v.kind }

// Text returns the value in its kind's text form. It is empty for a cell without a value.
func (v Value) Text() string { return v.text }

// String is Text, but with a word for a cell without a value.
func (v Value) String() string {
	switch v.state {
	case notSent:
		return "(not sent)"
	case null:
		return "NULL"
	default:
		return v.text
	}
}

// Row holds a Value for each column of a [Schema], in the schema's order.
type Row []Value
