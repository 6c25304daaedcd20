package mapping

import (
	"context"
	"strings"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// ReadRow fills row from a record of the layout. The cells borrow from it.
func ReadRow(row []Cell, from *record.Record) {
	for i := range row {
		text, isNull := from.Cell(i)
		row[i] = Cell{text, !isNull}
	}
}

// AppendRow appends a row as a record in the mapping's layout.
func (m *Mapping) AppendRow(dst []byte, row []Cell) []byte {
	layout := &m.Info.Layout
	for i, c := range row {
		if i > 0 {
			dst = append(dst, layout.Delimiter)
		}
		dst = layout.AppendCell(dst, c.Text, !c.Set)
	}
	return dst
}

// ShowKey names a row's key in a message.
func (m *Mapping) ShowKey(row []Cell) string {
	if m.IsKeyless() && row[m.Address].Set {
		return "a row that is to be deleted"
	}
	var parts []string
	for _, index := range m.NamingColumns() {
		parts = append(parts, m.Columns[index].Name+"="+row[index].Show(&m.Columns[index].Column))
	}
	if m.IsKeyless() {
		return "the row with " + strings.Join(parts, ", ")
	}
	return "key " + strings.Join(parts, ", ")
}

// NullsOf has a bit for each column of the key that is NULL.
func (m *Mapping) NullsOf(row []Cell) (nulls int64) {
	for bit, index := range m.Key {
		if !row[index].Set && index != m.Address {
			nulls |= 1 << bit
		}
	}
	return nulls
}

// EachRow visits a table's rows in their order, within the run's limits.
func (m *Mapping) EachRow(ctx context.Context, t source.Table, visit func(row *record.Record, line int64) error) error {
	return source.EachRow(ctx, t, m.Run.Limits.Workers, m.Run.Limits.BlockSize, visit)
}

// ShowKeyOf is ShowKey for a record in the mapping's layout.
func (m *Mapping) ShowKeyOf(raw []byte) string {
	cells := record.New(&m.Info.Layout)
	cells.Load(raw)
	row := make([]Cell, len(m.Columns))
	ReadRow(row, cells)
	return m.ShowKey(row)
}
