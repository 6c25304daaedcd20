package value

import (
	"bytes"

	"github.com/rowdrift/rowdrift/table"
)

// DateOrder says what 03/04/2026 means.
type DateOrder uint8

// Under AnyOrder only a date that has one reading can be read.
const (
	AnyOrder DateOrder = iota
	DayFirst
	MonthFirst
)

// DecimalMark says what 1,234 and 1.234 mean.
type DecimalMark uint8

// Under AnyMark 1.234 has a fraction, and 1,234 cannot be read.
const (
	AnyMark DecimalMark = iota
	DecimalPoint
	DecimalComma
)

// Style settles the spellings of untyped text that have two readings.
type Style struct {
	Dates   DateOrder
	Decimal DecimalMark
	// DoubtsPoint is set for a table whose 1.234 may well be 1234. Under AnyMark it then cannot be read either.
	DoubtsPoint bool
}

// ReadsPoint reports whether 1.234 has a fraction.
func (s Style) ReadsPoint() bool {
	return s.Decimal == DecimalPoint || s.Decimal == AnyMark && !s.DoubtsPoint
}

// Open reports whether the style leaves some values of a kind with two readings.
func (s Style) Open(kind table.Kind) bool {
	return Family(kind) == table.Decimal && s.Decimal == AnyMark || Family(kind) == table.Timestamp && s.Dates == AnyOrder
}

// Survey returns the style under which alone text is a value of a kind, if
// there is one. Otherwise it reports whether the value depends on the style.
func Survey(kind table.Kind, text []byte) (only Style, doubtful bool) {
	text = bytes.TrimSpace(text)
	switch Family(kind) {
	case table.Decimal:
		only.Decimal, doubtful = surveyNumber(kind, text)
	case table.Timestamp:
		only.Dates, doubtful = surveyMoment(text)
	}
	return only, doubtful
}
