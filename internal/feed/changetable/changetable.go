// Package changetable decodes the feeds that are tables with a row for each image: Oracle's CDC
// subscriber views, and SQL Server's change tables. Beside the source table's data columns, such a
// table has control columns for the operation, the position and the commit time. An update is two
// rows, an old half and a new half, which an export may have put far apart.
package changetable

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

const none = -1

// Feed is a feed.Feed.
type Feed struct {
	source.Table
	*dialect
	options feed.Options
	// info has only the data columns, and data their indexes in the table.
	info source.Info
	data []int
	// The indexes of the control columns.
	operationAt, timeAt, reasonAt, blankAt, maskAt int
	positionAt                                     []int
	hasSerial                                      bool
}

// Open takes ownership of a table that is such a feed. For any other table it returns nil, or an
// error if the options name a format.
func Open(rows source.Table, options feed.Options) (*Feed, error) {
	all := rows.Info()
	find := func(name string) int {
		return slices.IndexFunc(all.Columns, func(c source.Column) bool { return source.LooseName(c.Name) == name })
	}
	for i := range dialects {
		d := &dialects[i]
		if options.Format != "" && options.Format != d.format {
			continue
		}
		if find(d.operation) != none {
			f := newFeed(rows, d, find, options)
			if len(f.data) == 0 {
				return nil, all.ErrorAt(0, errors.New("it has none of the table's own columns; export them too"))
			}
			return f, nil
		}
		if options.Format != "" {
			return nil, all.ErrorAt(0, fmt.Errorf("it has no column %s, as a feed of %s does; check --feed and the header", strings.ToUpper(d.operation), d.format))
		}
	}
	return nil, nil
}

func newFeed(rows source.Table, d *dialect, find func(string) int, options feed.Options) *Feed {
	f := &Feed{
		Table: rows, dialect: d, options: options, info: *rows.Info(),
		operationAt: find(d.operation), timeAt: none, reasonAt: find(feed.ReasonField), hasSerial: find(d.serial) != none,
	}
	f.blankAt = none
	if d.blank != "" {
		f.blankAt = find(d.blank)
	}
	f.maskAt = none
	if d.mask != "" {
		f.maskAt = find(d.mask)
	}
	for _, name := range slices.Backward(d.times) {
		if at := find(name); at != none {
			f.timeAt = at
		}
	}
	for _, name := range d.position {
		if at := find(name); at != none {
			f.positionAt = append(f.positionAt, at)
		}
	}
	// A change table's own key is not that of its rows.
	f.info.Columns = nil
	f.info.Key = nil
	f.info.Sample = nil
	for i, column := range rows.Info().Columns {
		if !d.isControl(source.LooseName(column.Name)) {
			column.KeepsEmpty = column.KeepsEmpty && !d.isSparse
			f.info.Columns = append(f.info.Columns, column)
			f.data = append(f.data, i)
		}
	}
	layout := &f.info.Layout
	layout.Columns = len(f.data)
	layout.Padding = 0
	layout.NullIsEmpty = layout.NullIsEmpty || d.isSparse
	return f
}

// Info describes the table that the rows are about.
func (f *Feed) Info() *source.Info { return &f.info }

// Properties depend only on the table's columns.
func (f *Feed) Properties() feed.Properties {
	return feed.Properties{
		IsRejects:     f.reasonAt != none,
		HasLegacy:     f.maskAt != none,
		OmitsComputed: f.mask != "",
		ChangeTable:   f.Table,
		RejectFormat:  f,
	}
}

// text returns a cell without any tag.
func (f *Feed) text(row *record.Record, index int) (text []byte, null bool) {
	text, null = row.Cell(index)
	if f.Table.Info().Columns[index].Mixed {
		_, text = source.CutMixed(text)
	}
	return text, null
}

// Header is the table's header, after a column for the reason.
func (f *Feed) Header() []byte {
	layout := &f.info.Layout
	head := []byte(feed.ReasonField)
	for i, column := range f.Table.Info().Columns {
		if i != f.reasonAt {
			head = layout.AppendCell(append(head, layout.Delimiter), []byte(column.Name), false)
		}
	}
	return append(head, '\n')
}

// AppendRejected takes the event's rows, each a spill field. The reason goes in the first column, so
// that a row which was cut short is still cut short.
func (f *Feed) AppendRejected(dst, raw []byte, reason string) []byte {
	all := f.Table.Info()
	layout := &all.Layout
	row := record.New(&all.Layout)
	for len(raw) > 0 {
		var line []byte
		line, raw = spill.Field(raw)
		dst = layout.AppendCell(dst, []byte(reason), false)
		if row.Split(line) != nil || row.Len() < layout.Columns || !row.EmptyFrom(layout.Columns) {
			dst = append(append(append(dst, layout.Delimiter), line...), '\n')
			continue
		}
		for i := range all.Columns {
			if i != f.reasonAt {
				text, null := f.text(row, i)
				dst = layout.AppendCell(append(dst, layout.Delimiter), text, null)
			}
		}
		dst = append(dst, '\n')
	}
	return dst
}
