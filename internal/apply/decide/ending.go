package decide

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/equality"
)

// noteOpenRecord counts the incoming row, which is about to be written, if it is the
// last of a text and no line end follows it. A cut may have shortened such a row.
func (p *Policy) noteOpenRecord() {
	info := p.Plan.Tables[equality.New]
	if info.Ending == nil || p.whole != nil {
		return
	}
	open := info.Ending.OpenRecord()
	if open == nil {
		return
	}
	// A digest may follow the row's own cells.
	rest, matches := bytes.CutPrefix(p.Incoming.Raw(), open)
	if !matches || len(rest) > 0 && rest[0] != info.Layout.Delimiter {
		return
	}
	p.WritesOpenRecord = true
	if p.Exists() {
		p.noteShortened(len(info.Columns) - 1)
	}
}

// noteShortened notes if a cell of the incoming row is only the start of the stored one.
func (p *Policy) noteShortened(cell int) {
	for place, own := range p.Columns {
		if own.Fed == layout.None || p.Plan.Shape.After.Cells[own.Fed] != cell {
			continue
		}
		incoming, _ := p.Incoming.Cell(own.Fed)
		stored := p.Last()[place].Plain(&own.Column)
		isStart := len(incoming) < len(stored) && bytes.HasPrefix(stored, incoming)
		p.ShortensOpenRecord = isStart && len(incoming) > 0
		p.EmptiesOpenRecord = isStart && len(incoming) == 0
	}
}
