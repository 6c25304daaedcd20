package lake

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// layout is the form in which a table's rows are rewritten: the mapping's columns, and then the table's others.
type layout struct {
	*mapping.Mapping
	// info describes such rows.
	info source.Info
	// stored has the index of each column that data files hold, in the order of the schema, and partitions those of the others.
	stored, partitions []int
	required           []int
	// openFrom is the earliest end of a version that stands for none.
	openFrom time.Time
}

// layoutOf fails for columns that a Delta table cannot have.
func (t *Target) layoutOf(m *mapping.Mapping) (*layout, error) {
	l := &layout{Mapping: m, info: m.Info, openFrom: m.OpenFrom()}
	l.info.Columns = slices.Clone(m.Info.Columns)
	var schema []int
	inSchema := map[string]bool{}
	for _, column := range slices.Concat(t.Columns, missingIn(m)) {
		folded := strings.ToLower(column.Name)
		if folded == "" || inSchema[folded] {
			return nil, fmt.Errorf("a Delta table takes no column without a name, nor two whose names differ only in case, as %q would; give it another with --rename", column.Name)
		}
		inSchema[folded] = true
		index := slices.IndexFunc(m.Columns, func(mapped mapping.Column) bool { return mapped.Name == column.Name })
		if index < 0 {
			index = len(l.info.Columns)
			l.info.Columns = append(l.info.Columns, column.Column)
		}
		schema = append(schema, index)
		if column.NotNull {
			l.required = append(l.required, index)
		}
	}
	l.info.Layout.Columns = len(l.info.Columns)
	if err := l.findPartitions(t.partitionBy); err != nil {
		return nil, err
	}
	l.stored = slices.DeleteFunc(schema, func(index int) bool { return slices.Contains(l.partitions, index) })
	if len(l.stored) == 0 {
		return nil, errors.New("its files would have no column, since all are partition columns; name fewer in partition-by")
	}
	return l, nil
}

func missingIn(m *mapping.Mapping) (columns []engine.Column) {
	for _, column := range m.MissingColumns() {
		columns = append(columns, *column)
	}
	return columns
}

func (l *layout) findPartitions(partitionBy []string) error {
	names := source.Names(l.info.Columns)
	for _, name := range partitionBy {
		index := source.FindName(name, names)
		switch {
		case index < 0:
			return &table.ColumnError{Option: "partition-by", Column: name, Reason: "is not in the target; " + display.Suggest(name, names)}
		case slices.Contains(l.partitions, index):
			return &table.ColumnError{Option: "partition-by", Column: name, Reason: "is named twice; leave one out"}
		case l.info.Columns[index].Kind == table.Binary:
			return fmt.Errorf("its partition column %q is binary, which is not implemented; partition a new table by another", name)
		}
		l.partitions = append(l.partitions, index)
	}
	return nil
}

func (l *layout) columnsAt(indexes []int) (columns []source.Column) {
	for _, index := range indexes {
		columns = append(columns, l.info.Columns[index])
	}
	return columns
}

// isClosedRow is false for any row of a mirror.
func (l *layout) isClosedRow(row []mapping.Cell) bool {
	return l.To != mapping.None && state.IsEnd(row[l.To].Text, l.openFrom)
}

// hasOnlyClosed reports whether a file's statistics show that none of its rows is current.
func (l *layout) hasOnlyClosed(file *delta.File) bool {
	if l.To == mapping.None || value.Family(l.Columns[l.To].Kind) != table.Timestamp {
		return false
	}
	bounds := file.BoundsOf(l.Columns[l.To].Name)
	latest, err := value.ParseTime([]byte(bounds.Greatest))
	// Some writers have given such bounds in their own time zone.
	return bounds.Nulls == 0 && bounds.AreKnown && err == nil && latest.AddDate(0, 0, 1).Before(l.openFrom)
}

// A class is what all rows of a new file have in common: a byte that says whether they
// are closed versions, and then each partition cell as a spill field, which is empty for NULL.
type class string

const closedClass, currentClass = 'a', 'b'

func appendClass(dst []byte, isClosed bool) []byte {
	if isClosed {
		return append(dst, closedClass)
	}
	return append(dst, currentClass)
}

func (l *layout) appendClassOf(dst []byte, row []mapping.Cell) []byte {
	dst = appendClass(dst, l.isClosedRow(row))
	for _, index := range l.partitions {
		dst = spill.AppendField(dst, row[index].Text)
	}
	return dst
}

func (l *layout) classOfFile(head *delta.Head, file *delta.File) (class, error) {
	partition, err := head.PartitionOf(file)
	key := appendClass(nil, l.hasOnlyClosed(file))
	for _, cell := range partition {
		key = spill.AppendField(key, []byte(cell.Text))
	}
	return class(key), err
}

func (l *layout) partitionOf(c class) (cells []delta.PartitionCell) {
	rest := []byte(c[1:])
	for _, index := range l.partitions {
		var text []byte
		text, rest = spill.Field(rest)
		cells = append(cells, delta.PartitionCell{Column: l.info.Columns[index], Text: string(text)})
	}
	return cells
}
