package delta

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Property returns one of the table's properties as of its version, or "".
func (t *Table) Property(name string) string { return t.snapshot.metadata.Configuration[name] }

// Narrow hides some columns, and the rows that fail a test, before any is read. testFor is given all columns,
// in the order of the rows that are tested.
func (t *Table) Narrow(ctx context.Context, hidden []string, testFor func([]source.Column) source.NewTest) {
	isHidden := func(f parquet.Field) bool { return slices.Contains(hidden, f.Name) }
	fields := t.schema.fields
	shown := slices.DeleteFunc(slices.Clone(fields), isHidden)
	t.schema.fields = slices.Concat(shown, slices.DeleteFunc(fields, func(f parquet.Field) bool { return !isHidden(f) }))
	t.newTest = testFor(t.schema.columns())
	info := t.Info()
	info.Columns = slices.DeleteFunc(slices.Clone(info.Columns), func(column source.Column) bool { return slices.Contains(hidden, column.Name) })
	info.Layout.Columns = len(info.Columns)
	t.setFiles(t.snapshot.files)
	if info.Sample != nil {
		info.Sample = nil
		t.readSample(ctx)
	}
}
