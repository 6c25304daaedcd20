package sqlscript

import (
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/sqltext"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// statements spells changes against the old table, and so with its names.
type statements struct {
	dialect *sqltext.Dialect
	shape   *stream.Shape
	rows    *stream.Rows
	// names are quoted, and empty for a column that only one table has.
	names            []string
	identity, shared []int
	// Each start is what stands before a statement's first column or value.
	insertStart, updateStart string
	// deletion goes around a condition.
	deletion sqltext.Affixes

	converter value.Converter
	literal   []byte
	// err is the first fault of the statement being spelled, and faulty its column.
	err    error
	faulty int
}

func newStatements(shape *stream.Shape, dialect *sqltext.Dialect, tableName []string) (*statements, error) {
	for _, part := range tableName {
		if err := dialect.CheckScriptName(part); err != nil {
			return nil, fmt.Errorf("the table's name %q %w; give another with --table", part, err)
		}
	}
	s := &statements{
		dialect: dialect, shape: shape, rows: stream.NewRows(shape), identity: shape.Identity(),
		names: make([]string, len(shape.Schema.Columns)),
	}
	target := dialect.Name(tableName...)
	insert := []byte("INSERT INTO " + target + " (")
	for i, column := range shape.Schema.Columns {
		if column.Added || column.Removed {
			continue
		}
		name := s.oldColumn(i).Name
		if err := dialect.CheckScriptName(name); err != nil {
			return nil, fmt.Errorf("%s (old): the name of column %q %w; rename the column, or choose another format", shape.Before.Name, name, err)
		}
		s.names[i] = dialect.Name(name)
		insert = append(s.separate(insert, len(s.shared), ","), s.names[i]...)
		s.shared = append(s.shared, i)
	}
	s.insertStart = string(s.separate(insert, 1, ")")) + "VALUES ("
	s.updateStart, s.deletion.Before = "UPDATE "+target+" SET ", "DELETE FROM "+target+" WHERE "
	if len(shape.Schema.Key) > 0 {
		return s, nil
	}
	var err error
	s.deletion, err = dialect.DeleteOne(target, source.Names(shape.Before.Columns))
	return s, err
}

func (s *statements) oldColumn(column int) *source.Column {
	return &s.shape.Before.Columns[s.shape.Before.Cells[column]]
}

// separate goes before item i of a list.
func (s *statements) separate(dst []byte, i int, separator string) []byte {
	switch {
	case i == 0:
		return dst
	case s.dialect.ShortLines:
		return append(append(dst, separator...), "\n  "...)
	}
	return append(append(dst, separator...), ' ')
}

func (s *statements) append(dst []byte, change *stream.Change) ([]byte, error) {
	latest := s.rows.Load(change)
	switch change.Op {
	case table.Insert:
		dst = append(dst, s.insertStart...)
		for i, column := range s.shared {
			dst = s.appendNew(s.separate(dst, i, ","), column)
		}
		dst = append(dst, ')')
	case table.Update:
		dst = append(dst, s.updateStart...)
		for i, column := range change.Changed {
			dst = s.appendNew(append(append(s.separate(dst, i, ","), s.names[column]...), " = "...), int(column))
		}
		dst = s.appendMatch(s.separate(dst, 1, " WHERE"))
	default:
		dst = append(s.appendMatch(append(dst, s.deletion.Before...)), s.deletion.After...)
	}
	if s.err != nil {
		return nil, s.explain(latest)
	}
	return append(dst, ";\n"...), nil
}

func (s *statements) appendNew(dst []byte, column int) []byte {
	kind, text, null := s.rows.After.Typed(column)
	after := &s.shape.After
	emptyIsNull := s.rows.After.NullIsEmpty() && !after.Columns[after.Cells[column]].KeepsEmpty
	// Empty text is no number or date, and was compared as NULL with one.
	if target := s.oldColumn(column); null || len(text) == 0 && (emptyIsNull || hasType(target) && target.Kind != table.Text) {
		return append(dst, "NULL"...)
	}
	return append(dst, s.spell(after, column, kind, s.padded(column, text, null))...)
}

// padded gives a space for empty text in a column that pads it, where an empty literal would be NULL.
func (s *statements) padded(column int, text []byte, null bool) []byte {
	if len(text) == 0 && !null && s.dialect.EmptyIsNull && s.oldColumn(column).KeepsEmpty {
		return []byte(" ")
	}
	return text
}

// spell returns a literal that is valid until the next call.
func (s *statements) spell(side *stream.Side, column int, kind table.Kind, text []byte) []byte {
	var err error
	if s.literal, err = s.dialect.AppendLiteral(s.literal[:0], s.forTarget(side, column, kind, text)); err != nil {
		s.fail(column, err)
	}
	return s.literal
}

func (s *statements) fail(column int, err error) {
	if s.err == nil {
		s.err, s.faulty = err, column
	}
}

// longestShown bounds a value in a message.
const longestShown = 60

func (s *statements) explain(row *stream.Row) error {
	var key []string
	for _, column := range s.identity {
		spelled := "NULL"
		if text, null := row.Cell(column); !null {
			spelled = display.Cut(display.Text(string(text)), longestShown)
		}
		key = append(key, s.shape.Schema.Columns[column].Name+"="+spelled)
	}
	return fmt.Errorf("cannot write row %s, column %q, as SQL: %w; correct the value, or choose another format",
		strings.Join(key, ", "), s.shape.Schema.Columns[s.faulty].Name, s.err)
}
