package folder

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// arranger turns the records of one file into those of the table. It is safe for concurrent use.
type arranger struct {
	from, to record.Layout
	pieces   []piece
	// ending is the table's, and lastColumn is its name for the file's last column.
	ending     *source.Ending
	lastColumn string
}

// piece is the file's cells from first up to end or, if there are none, a cell that is the same in each row.
type piece struct {
	first, end int
	constant   []byte
}

func newArranger(m *member, whole *source.Info) *arranger {
	a := &arranger{from: m.info.Layout, to: whole.Layout, ending: whole.Ending}
	own := len(m.info.Columns)
	// Cells can be copied with their quotes and delimiters only if those mean the same.
	copies := a.from.Delimiter == a.to.Delimiter
	origins := slices.Repeat([]int{-1}, len(whole.Columns))
	for origin, cell := range m.cells {
		if cell >= 0 {
			origins[cell] = origin
		}
	}
	for i, origin := range origins {
		last := len(a.pieces) - 1
		switch {
		case origin < 0:
			a.pieces = append(a.pieces, piece{constant: a.to.AppendCell(nil, nil, true)})
		case origin >= own:
			p := m.partitions[origin-own]
			a.pieces = append(a.pieces, piece{constant: a.to.AppendCell(nil, []byte(p.value), p.isNull)})
		case copies && origin > 0 && last >= 0 && a.pieces[last].end == origin:
			a.pieces[last].end++
		default:
			a.pieces = append(a.pieces, piece{first: origin, end: origin + 1})
		}
		if origin == own-1 {
			a.lastColumn = whole.Columns[i].Name
		}
	}
	return a
}

func (a *arranger) changesNothing() bool {
	return a.from == a.to && len(a.pieces) == 1 && a.pieces[0].first == 0 && a.pieces[0].end == a.from.Columns
}

// rewrite appends the records and counts their lines. With an error, it returns the line at fault.
func (a *arranger) rewrite(dst, records []byte) (_ []byte, lines int, err error) {
	var rows record.Scanner
	rows.Reset(records)
	for row := record.New(&a.from); rows.Next(row); lines = rows.Lines {
		dst = a.appendBlank(dst, rows.Line-lines)
		dst = a.appendRow(dst, row)
	}
	if rows.Err() != nil {
		return dst, rows.Line, rows.Err()
	}
	return a.appendBlank(dst, rows.Lines-lines), rows.Lines, nil
}

// appendBlank stands in for lines that are no rows, so that errors name the right line. In a table of one column a
// blank line would be a row.
func (a *arranger) appendBlank(dst []byte, lines int) []byte {
	for ; lines > 0 && a.to.Columns > 1; lines-- {
		dst = append(dst, '\n')
	}
	return dst
}

func (a *arranger) appendRow(dst []byte, row *record.Record) []byte {
	for _, p := range a.pieces {
		switch {
		case p.end == 0:
			dst = append(dst, p.constant...)
		case a.from.Delimiter == a.to.Delimiter:
			dst = append(dst, row.Fields(p.first, p.end)...)
		default:
			text, isNull := row.Cell(p.first)
			dst = a.to.AppendCell(dst, text, isNull)
		}
		dst = append(dst, a.to.Delimiter)
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// arranged is a file whose blocks are rewritten.
type arranged struct {
	source.Table
	*arranger
	// inner holds the file's own blocks while none uses them, so that their buffers are reused.
	inner     sync.Pool
	hasEnding bool
}

func (t *arranged) Next(ctx context.Context, block *source.Block, size int) error {
	inner, found := t.inner.Get().(*source.Block)
	if !found {
		inner = new(source.Block)
	}
	inner.LowMemory = block.LowMemory
	err := t.Table.Next(ctx, inner, size)
	t.copyEnding()
	if err != nil {
		return err
	}
	*block = source.Block{Buffer: block.Spare(size), Finish: func(block *source.Block) (line int, err error) {
		defer t.inner.Put(inner)
		if inner.Finish != nil {
			if line, err := inner.Finish(inner); err != nil {
				return line, err
			}
		}
		block.Buffer, block.Lines, err = t.rewrite(slices.Grow(block.Buffer, len(inner.Data)), inner.Data)
		block.Data = block.Buffer
		return block.Lines, err
	}}
	return nil
}

// FetchAhead implements Fetcher.
func (t *arranged) FetchAhead(room int64) int64 { return fetchAhead(t.Table, room) }

// copyEnding passes on a last record that lacks its line end, as the table has it.
func (t *arranged) copyEnding() {
	own := t.Info().Ending
	if own == nil || own.Unterminated() == nil || t.hasEnding {
		return
	}
	t.hasEnding = true
	row, _, err := t.rewrite(nil, own.Unterminated())
	if err != nil {
		// It is a footer, or its block has the same fault.
		row = own.Unterminated()
	}
	t.ending.Add(source.LastRecord{Raw: bytes.TrimSuffix(row, []byte("\n")), Column: t.lastColumn})
}
