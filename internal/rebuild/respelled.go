package rebuild

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// areOneValue reports whether two texts are one value, as a connector's snapshot and its log write it:
// a JSON document with other spaces, or a 32-bit float with and without the digits of a double.
func areOneValue(a, b []byte) bool {
	if len(a) == 0 || len(b) == 0 {
		return false
	}
	if a[0] == '{' || a[0] == '[' {
		return bytes.Equal(value.AppendCanonical(nil, table.JSON, a), value.AppendCanonical(nil, table.JSON, b))
	}
	return isWidened(a, b) || isWidened(b, a)
}

func isWidened(wide, other []byte) bool {
	narrow, isSingle := feed.AsSingle(wide)
	// Whole numbers that round to one float are more likely two values.
	return isSingle && bytes.Contains(wide, []byte(".")) && bytes.Equal(value.AppendCanonical(nil, table.Float, narrow), value.AppendCanonical(nil, table.Float, other))
}

// isRespelled compares a row's cell with the event's old value.
func (m *merger) isRespelled(place int, row *record.Record) bool {
	shape := &m.Plan.Shape
	fed := m.columns[place].fed
	stored, _ := untagged(&shape.Before.Columns[place], row, place)
	old, _ := untagged(&shape.After.Columns[fed], m.before, fed)
	return m.properties.KeysArriveInOrder && areOneValue(stored, old)
}
