package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// writtenStyle is the value.Style in which a run has written a column of a file. Workers share it.
type writtenStyle struct {
	decimal, dates atomic.Uint32
	// verbatim is set for a column whose cells need neither restyling nor a check.
	verbatim bool
}

// styler knows in which style each column of a file is written. Workers share it, since the first to need a style chooses it.
type styler struct {
	*mapping.Mapping
	// written has an entry for each column.
	written []writtenStyle
}

func newStyler(m *mapping.Mapping) *styler {
	s := &styler{Mapping: m, written: make([]writtenStyle, len(m.Columns))}
	if !m.Target.IsStyled || m.Info.Charset.Encoding != nil {
		return s
	}
	for i := range s.written {
		column := &m.Columns[i]
		s.written[i].verbatim = column.SourceIndex != mapping.None && !s.isMixedInSource(column) && s.comparedAs(column) == table.Text && !s.keepsOtherCells(column)
	}
	return s
}

// StyleCheck checks that the numbers and dates of a CSV file will be read as they were meant.
//
// A column of 1,5 and 1.500 has a decimal comma, so the second is 1500. If a run turns
// the first into 3, nothing shows the comma any more, and the second would become 1.5.
type StyleCheck struct {
	styler  *styler
	row     *record.Record
	columns []checkedColumn
	sample  []byte
}

type checkedColumn struct {
	index    int
	kind     table.Kind
	evidence value.Evidence
}

// NewStyleCheck is for the rows of a file, as the plan leaves them.
func (p *Plan) NewStyleCheck() *StyleCheck {
	s := p.styler
	r := &StyleCheck{styler: s, row: record.New(&s.Info.Layout)}
	for index := range s.Columns {
		kind := s.comparedAs(&s.Columns[index])
		if s.written[index].decimal.Load() != 0 {
			kind = table.Decimal
		}
		if s.Info.Style.Open(kind) {
			r.columns = append(r.columns, checkedColumn{index: index, kind: kind})
		}
	}
	return r
}

// Add takes the file's rows in their order.
func (r *StyleCheck) Add(row []byte) {
	if len(r.columns) == 0 {
		return
	}
	if len(r.sample)+len(row) < source.SampleSize {
		r.sample = append(append(r.sample, row...), '\n')
	}
	r.row.Load(row)
	for i := range r.columns {
		column := &r.columns[i]
		if text, isNull := r.row.Cell(column.index); !isNull {
			column.evidence.Add(column.kind, text)
		}
	}
}

// Check fails if a cell would be misread, or could no longer be read.
func (r *StyleCheck) Check() error {
	pointIsAmbiguous := r.styler.Comparison.WouldShowDecimalComma(equality.Old, r.sample)
	for _, column := range r.columns {
		found := column.evidence
		found.Style.PointIsAmbiguous = pointIsAmbiguous
		for _, cell := range []string{found.WithPoint, found.WithComma, found.Date} {
			if cell == "" {
				continue
			}
			if err := r.checkCell(column, []byte(cell), found.Style); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *StyleCheck) checkCell(column checkedColumn, cell []byte, style value.Style) error {
	s := r.styler
	before, err := s.Target.Styles()
	if err != nil {
		return err
	}
	written := &s.written[column.index]
	intended := value.Style{
		Decimal: cmp.Or(value.DecimalMark(written.decimal.Load()), before.Of(column.index).Numbers.Style.Decimal),
		Dates:   cmp.Or(value.DateOrder(written.dates.Load()), before.Of(column.index).Dates.Style.Dates),
	}
	if intended.Open(column.kind) {
		return nil
	}
	meant, _ := value.Read(nil, column.kind, cell, intended) // it has a reading in each style
	read, err := value.Read(nil, column.kind, cell, style)
	if err == nil && bytes.Equal(read, meant) {
		return nil
	}
	lost := "its decimal mark"
	remedy := s.remedyForMark()
	if value.Family(column.kind) == table.Timestamp {
		lost = "whether its day or its month comes first"
		remedy = "pass --date-order dmy, mdy or ymd"
	}
	return fmt.Errorf("column %q: %s would not be read back as the same value, since no cell of the column would show %s; %s",
		s.Columns[column.index].Name, display.Text(string(cell)), lost, remedy)
}
