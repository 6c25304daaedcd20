package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// View is a file as its table format sees it: with the table's schema, which may have changed since the file was
// written, and without the rows that were deleted since.
type View struct {
	Fields []Field
	// ByID finds each field in the file by its ID, and not by its StoredName.
	ByID bool
	// UsesAliases lets ByID read a file that has no ids.
	UsesAliases bool
	// Constants has, by the name of a column, the cell of every row, quoted as in a record.
	Constants map[string][]byte
	// Deleted, if set, returns in ascending order which of count rows are left out. They count from first.
	Deleted func(first int64, count int) []int
}

// Field is a column, or a part of one. It is NULL where the file lacks it.
type Field struct {
	// Column is the name and the type. A nested field is JSON, and has either Members, an Element, or that and a Key.
	source.Column
	StoredName   string
	ID           int32
	Members      []Field
	Key, Element *Field
	// Aliases are the names by which ByID finds the field where the file gives it no id.
	Aliases []string
	// Default, if set, is the cell of a column that the file lacks, quoted as in a record.
	Default []byte
}

func (v *View) matches(f *Field, name string, id thrift.Null[int32]) bool {
	switch {
	case !v.ByID:
		return strings.EqualFold(name, f.StoredName)
	case id.Valid:
		return id.V == f.ID
	}
	return slices.Contains(f.Aliases, name)
}

// schemaOf also takes the columns that are not needed out of the footer.
func (v *View) schemaOf(f *footer) (*schema, error) {
	if v.ByID && !v.UsesAliases && !slices.ContainsFunc(f.Schema, func(e element) bool { return e.ID.Valid }) {
		return nil, errors.New("the table finds its columns by id, and the file has no ids; write the file again")
	}
	s, err := f.readColumns(func(e element) bool {
		for i := range v.Fields {
			if _, isConstant := v.Constants[v.Fields[i].Name]; !isConstant && v.matches(&v.Fields[i], e.Name, e.ID) {
				return true
			}
		}
		return false
	})
	if err != nil {
		return nil, err
	}
	if s.columns, _, err = v.arrange(s, s.columns, v.Fields); err != nil {
		return nil, err
	}
	for i, n := range s.columns {
		if n.shape != constant {
			continue
		}
		n.cell = v.Fields[i].Default
		if cell, isConstant := v.Constants[n.name]; isConstant {
			n.cell = cell
		}
		s.constantSize += len(n.cell) + 1
	}
	return s, nil
}

// arrange returns a node for each field, and the stored nodes that no field uses.
func (v *View) arrange(s *schema, stored []*node, fields []Field) (arranged, unused []*node, err error) {
	unused = slices.Clone(stored)
	for i := range fields {
		f := &fields[i]
		at := slices.IndexFunc(unused, func(n *node) bool { return n.name == f.StoredName && !v.ByID })
		if at < 0 {
			at = slices.IndexFunc(unused, func(n *node) bool { return v.matches(f, n.name, n.id) })
		}
		if at < 0 {
			arranged = append(arranged, &node{name: f.Name, shape: constant})
			continue
		}
		n := unused[at]
		unused = slices.Delete(unused, at, at+1)
		n.name = f.Name
		if err := v.fitField(s, n, f); err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		arranged = append(arranged, n)
	}
	return arranged, unused, nil
}

var errNesting = errors.New("the file nests it otherwise than the table's schema says; write the file again")

// fitField mirrors document.appendField: a repeated node is a list of its values.
func (v *View) fitField(s *schema, n *node, f *Field) error {
	if !n.repeated {
		return v.fitValue(s, n, f)
	}
	if f.Element == nil || f.Key != nil {
		return errNesting
	}
	return v.fitValue(s, n, f.Element)
}

func (v *View) fitValue(s *schema, n *node, f *Field) (err error) {
	switch {
	case n.shape == scalar && (f.Kind != table.JSON || s.leaves[n.first].Untyped):
		return s.leaves[n.first].convert(f.Column)
	case n.shape == list || n.shape == wrapper:
		return v.fitField(s, n.children[0], f)
	case n.shape == dictionary && f.Key != nil:
		entry := n.children[0]
		return errors.Join(v.fitField(s, entry.children[0], f.Key), v.fitField(s, entry.children[1], f.Element))
	case n.shape == object && v.ByID && !v.UsesAliases && !slices.ContainsFunc(n.children, func(child *node) bool { return child.id.Valid }):
		return errors.New("the table finds its fields by id, and the file gives them none; write the file again")
	case n.shape == object && len(f.Members) > 0:
		n.children, n.unused, err = v.arrange(s, n.children, f.Members)
		return err
	}
	return errNesting
}

// convert makes a leaf give its values as the type that the table has, if that holds them all exactly.
func (l *leaf) convert(to source.Column) error {
	from := l.Column
	isBytes := l.physical == format.ByteArray
	isMoment := func(c source.Column) bool { return c.Kind == table.Timestamp || c.Kind == table.Instant }
	switch {
	case from.Untyped:
		// There are only NULLs.
		return nil
	case from.Kind == table.Float && to.Kind == table.Float && from.Size == 32 && to.Size == 64:
		l.appendText = appendSingleAsDouble
	case from.Kind == table.Integer && to.Kind == table.Float && from.Size <= 32 && to.Size == 64:
		l.appendText = integerAsDouble(l.appendText)
	case (from.Kind == table.Integer || from.Kind == table.Decimal) && to.Kind == table.Decimal && from.Scale <= to.Scale:
		l.appendText = withScale(l.appendText, from.Scale, to.Scale)
	case from.Kind == table.Date && to.Kind == table.Timestamp:
		l.appendText = appendMidnight
	case isMoment(from) && isMoment(to):
		l.appendText = l.momentFormatter(to.Kind)
	case isBytes && from.Kind == table.Binary && to.Kind == table.Text:
		l.appendText = nil
	case isBytes && from.Kind == table.Text && to.Kind == table.Binary:
		l.appendText = value.AppendBinary
	case from.Kind == table.Binary && to.Kind == table.UUID && l.width == 16:
		l.takeLogical(&format.UUIDType{})
	case from.Kind != to.Kind || from.Kind == table.Decimal || from.Kind == table.Float && from.Size != to.Size:
		return fmt.Errorf("the file has it as %s, which does not widen to the table's %s; write the file again", describeType(from), describeType(to))
	}
	l.Column = to
	return nil
}

func describeType(c source.Column) string {
	switch c.Kind {
	case table.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", c.Size, c.Scale)
	case table.Integer, table.Float:
		return fmt.Sprintf("%s of %d bits", c.Kind, c.Size)
	}
	return c.Kind.String()
}

type formatter = func(dst, stored []byte) []byte

func appendSingleAsDouble(dst, stored []byte) []byte {
	return value.AppendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(stored))), 64)
}

func integerAsDouble(appendInteger formatter) formatter {
	return func(dst, stored []byte) []byte {
		n, _ := strconv.ParseFloat(string(appendInteger(dst, stored)[len(dst):]), 64) // it is an integer
		return value.AppendFloat(dst, n, 64)
	}
}

func withScale(appendNumber formatter, from, to int) formatter {
	if from == to {
		return appendNumber
	}
	padding := bytes.Repeat([]byte{'0'}, to-from)
	if from == 0 {
		padding = append([]byte{'.'}, padding...)
	}
	return func(dst, stored []byte) []byte { return append(appendNumber(dst, stored), padding...) }
}

func appendMidnight(dst, stored []byte) []byte {
	return value.AppendTimestamp(dst, time.Unix(signed(stored)*secondsPerDay, 0).UTC())
}

// momentFormatter lets the table say whether a time has a zone, since writers mark that in the file as they please.
func (l *leaf) momentFormatter(kind table.Kind) formatter {
	appendTime := value.AppendTimestamp
	if kind == table.Instant {
		appendTime = value.AppendInstant
	}
	if l.physical == format.Int96 {
		return func(dst, stored []byte) []byte { return appendTime(dst, int96(stored)) }
	}
	return timestampFormatter(time.Duration(math.Pow10(9-l.Scale)), kind)
}
