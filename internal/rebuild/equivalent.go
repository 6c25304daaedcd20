package rebuild

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// areEquivalent reports whether two texts are the same value, which a connector writes one way in a
// snapshot and another way from the log: a JSON document with other spaces, or a 32-bit float
// with and without the digits of a double.
func areEquivalent(a, b []byte) bool {
	if len(a) == 0 || len(b) == 0 {
		return false
	}
	if a[0] == '{' || a[0] == '[' {
		return bytes.Equal(value.AppendCanonical(nil, table.JSON, a), value.AppendCanonical(nil, table.JSON, b))
	}
	return isWidened(a, b) || isWidened(b, a)
}

func isWidened(wide, other []byte) bool {
	narrow, isFloat32 := feed.AsFloat32(wide)
	// Whole numbers that round to one float are more likely two values.
	return isFloat32 && bytes.Contains(wide, []byte(".")) && bytes.Equal(value.AppendCanonical(nil, table.Float, narrow), value.AppendCanonical(nil, table.Float, other))
}

// isEquivalentToOld reports whether a row's cell and the event's old value differ only as a connector's formats do.
func (m *merger) isEquivalentToOld(index int, row *record.Record) bool {
	feedIndex := m.columns[index].feedIndex
	stored, _ := cellText(&m.baseSide.Columns[index], row, index)
	old, _ := cellText(&m.feedSide.Columns[feedIndex], m.before, feedIndex)
	return m.properties.KeysArriveInOrder && areEquivalent(stored, old)
}
