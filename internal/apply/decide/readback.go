package decide

import (
	"bytes"
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/equality"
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

func (d *Decisions) newWrittenStyles() []writtenStyle {
	styles := make([]writtenStyle, len(d.Columns))
	if !d.Found.IsFile || d.Info.Charset.Encoding != nil {
		return styles
	}
	for place := range styles {
		column := &d.Columns[place]
		styles[place].verbatim = column.Fed != layout.None && !d.isMixedInSource(column) && d.comparedAs(column) == table.Text && !d.keepsOtherCells(column)
	}
	return styles
}

// ReadBack checks that the numbers and dates of a CSV file will be read as they were meant.
//
// A column of 1,5 and 1.500 has a decimal comma, so the second is 1500. If a run turns
// the first into 3, nothing shows the comma any more, and the second would become 1.5.
type ReadBack struct {
	decisions *Decisions
	row       *record.Record
	columns   []checkedColumn
	sample    []byte
}

type checkedColumn struct {
	place    int
	kind     table.Kind
	evidence value.Evidence
}

// NewReadBack must be called once all actions are decided.
func (d *Decisions) NewReadBack() *ReadBack {
	r := &ReadBack{decisions: d, row: record.New(&d.Info.Layout)}
	for place := range d.Columns {
		kind := d.comparedAs(&d.Columns[place])
		if d.written[place].decimal.Load() != 0 {
			kind = table.Decimal
		}
		if d.Info.Style.Open(kind) {
			r.columns = append(r.columns, checkedColumn{place: place, kind: kind})
		}
	}
	return r
}

// Add takes the file's rows in their order.
func (r *ReadBack) Add(row []byte) {
	if len(r.columns) == 0 {
		return
	}
	if len(r.sample)+len(row) < source.SampleSize {
		r.sample = append(append(r.sample, row...), '\n')
	}
	r.row.Load(row)
	for i := range r.columns {
		column := &r.columns[i]
		if text, isNull := r.row.Cell(column.place); !isNull {
			column.evidence.Add(column.kind, text)
		}
	}
}

// Check fails if a cell would be misread, or could no longer be read.
func (r *ReadBack) Check() error {
	doubtsPoint := r.decisions.Plan.WouldShowDecimalComma(equality.Old, r.sample)
	for _, column := range r.columns {
		found := column.evidence
		found.Style.DoubtsPoint = doubtsPoint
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

func (r *ReadBack) checkCell(column checkedColumn, cell []byte, style value.Style) error {
	d := r.decisions
	before, err := d.Found.Survey()
	if err != nil {
		return err
	}
	written := &d.written[column.place]
	intended := value.Style{
		Decimal: cmp.Or(value.DecimalMark(written.decimal.Load()), before.Of(column.place).Numbers.Style.Decimal),
		Dates:   cmp.Or(value.DateOrder(written.dates.Load()), before.Of(column.place).Dates.Style.Dates),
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
	remedy := d.remedyForMark()
	if value.Family(column.kind) == table.Timestamp {
		lost = "whether its day or its month comes first"
		remedy = "pass --date-order dmy or mdy"
	}
	return fmt.Errorf("column %q: %s would not be read back as the same value, since no cell of the column would show %s; %s",
		d.Columns[column.place].Name, display.Text(string(cell)), lost, remedy)
}
