package output

import (
	"context"
	"errors"
	"io"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/jsonwrite"
	"github.com/rowdrift/rowdrift/internal/output/parquet"
	"github.com/rowdrift/rowdrift/internal/output/xlsx"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// ListingFormats are the formats of rows that are no changes.
var ListingFormats = []string{"text", "csv", "tsv", "jsonl", "json", "parquet", "xlsx"}

// Listing is rows that are no changes, such as those of a table.
type Listing struct {
	// Shape is from [ShapeOf].
	Shape *stream.Shape
	// Each passes each record to visit, which borrows it. It stops at an error of visit, and returns that.
	Each func(ctx context.Context, visit func(raw []byte) error) error
	// IsReport is set for rows that people open in a spreadsheet, and that need not read back exactly.
	IsReport bool
}

// ShapeOf describes the given columns of a table's records, in that order. Both of its sides are that table.
func ShapeOf(info *source.Info, columns []int) *stream.Shape {
	side := stream.Side{Name: info.Name, Layout: &info.Layout, Columns: info.Columns, Cells: columns}
	shape := &stream.Shape{Before: side, After: side}
	for _, cell := range columns {
		column := &info.Columns[cell]
		shape.Schema.Columns = append(shape.Schema.Columns, table.Column{Name: column.Name, Kind: column.Kind})
	}
	return shape
}

// ShapeOfColumns describes the records that record.AppendCell builds of some columns.
func ShapeOfColumns(columns []source.Column) *stream.Shape {
	all := make([]int, len(columns))
	for i := range all {
		all[i] = i
	}
	return ShapeOf(&source.Info{Columns: columns, Layout: source.TypedLayout(len(columns))}, all)
}

// listingWriter is one run of a format.
type listingWriter struct {
	head []byte
	add  func(*stream.Row) error
	// finish, if set, is told whether the limit has left rows out.
	finish func(ctx context.Context, isCut bool) error
	close  func()
}

var errLimitReached = errors.New("the limit of rows is reached")

// WriteListing writes rows in one of the ListingFormats. It stops reading at the limit.
func WriteListing(ctx context.Context, to io.Writer, listing Listing, options Options) error {
	out := &rowBuffer{to: to}
	w := newListingWriter(out, listing, options)
	if w.close != nil {
		defer w.close()
	}
	if _, err := out.Write(w.head); err != nil {
		return err
	}
	row := &stream.NewRows(listing.Shape).After
	var written int64
	err := listing.Each(ctx, func(raw []byte) error {
		if written == options.Limit && options.Limit > 0 {
			return errLimitReached
		}
		written++
		return w.add(row.Load(raw))
	})
	isCut := errors.Is(err, errLimitReached)
	if err != nil && !isCut {
		return err
	}
	if w.finish != nil {
		if err := w.finish(ctx, isCut); err != nil {
			return err
		}
	}
	if isCut && options.Format != "text" {
		options.Notify("--limit ended the output after " + display.Counted(written, "row"))
	}
	return out.flush()
}

func newListingWriter(out io.Writer, listing Listing, options Options) listingWriter {
	shape := listing.Shape
	switch options.Format {
	case "csv":
		return listDelimited(out, listing, ',')
	case "tsv":
		return listDelimited(out, listing, '\t')
	case "jsonl":
		return listJSONLines(out, shape)
	case "json":
		return listJSONArray(out, shape)
	case "parquet":
		return listParquet(out, shape, options)
	case "xlsx":
		sheet := xlsx.NewTable(shape, options.TempDir, options.Notify)
		finish := func(ctx context.Context, _ bool) error { return sheet.Write(ctx, out) }
		return listingWriter{add: sheet.Add, finish: finish, close: sheet.Close}
	}
	grid := newGrid(out, shape, options)
	return listingWriter{add: grid.add, finish: grid.finish}
}

func listDelimited(out io.Writer, listing Listing, delimiter byte) listingWriter {
	shape := listing.Shape
	layout := record.Layout{Delimiter: delimiter}
	appendCell := func(dst, text []byte, null bool) []byte {
		if listing.IsReport && looksLikeFormula(text) {
			text = append([]byte("'"), text...)
		}
		return append(layout.AppendCell(dst, text, null), delimiter)
	}
	columns := len(shape.Schema.Columns)
	var head, line []byte
	for _, column := range shape.Schema.Columns {
		head = appendCell(head, []byte(column.Name), false)
	}
	if columns > 0 {
		head[len(head)-1] = '\n'
	}
	return listingWriter{head: head, add: func(row *stream.Row) error {
		line = line[:0]
		for column := range columns {
			text, null := row.Cell(column)
			// A lone NULL would be a blank line, which readers skip.
			line = appendCell(line, text, null && columns > 1)
		}
		line[len(line)-1] = '\n'
		_, err := out.Write(line)
		return err
	}}
}

func listJSONLines(out io.Writer, shape *stream.Shape) listingWriter {
	objects := newJSONObjects(shape, jsonwrite.AppendValue)
	var line []byte
	return listingWriter{add: func(row *stream.Row) error {
		line = append(objects.append(line[:0], row, objects.all), '\n')
		_, err := out.Write(line)
		return err
	}}
}

func listJSONArray(out io.Writer, shape *stream.Shape) listingWriter {
	objects := newJSONObjects(shape, jsonwrite.AppendValue)
	separator := "\n"
	var line []byte
	add := func(row *stream.Row) error {
		line = objects.append(append(line[:0], separator...), row, objects.all)
		separator = ",\n"
		_, err := out.Write(line)
		return err
	}
	finish := func(context.Context, bool) error {
		_, err := io.WriteString(out, "\n]\n")
		return err
	}
	return listingWriter{head: []byte("["), add: add, finish: finish}
}

func listParquet(out io.Writer, shape *stream.Shape, options Options) listingWriter {
	file := parquet.NewTable(shape, options.TempDir)
	add := func(row *stream.Row) error { return file.AddNew(&change.Change{After: row.Raw()}) }
	finish := func(ctx context.Context, _ bool) error { return file.Write(ctx, out) }
	return listingWriter{add: add, finish: finish, close: file.Close}
}
