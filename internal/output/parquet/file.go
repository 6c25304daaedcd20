// Package parquet writes Parquet: a change file with [File], and a target's rows with [Encoder] and [Writer].
//
// A column's declared type does not guarantee that its values fit the matching Parquet type: a date
// can be infinity, and a decimal NaN. So a change file's rows wait in a temporary file, and each column's type
// is chosen once all its values have been seen. A target's types are given, and [Fit] refuses such a value.
package parquet

import (
	"context"
	"encoding/json"
	"io"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/format/changefile"
	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// kindsKey names the file's metadata that maps each data column to the name of
// its kind, or to "untyped" for text that is converted to the type of the target column.
const kindsKey = "rowdrift.kinds"

// File is a change file being collected.
type File struct {
	names   []string
	tempDir string
	rows    *stream.Rows
	columns []column
	// held has a field for each row: its op, whether it is old, its commit time and position, and its record.
	held              *spill.Buffer
	row, framed, text []byte
	// at is the column of commit times, which is nil unless the changes have commits.
	at *column
	// firstData is the index of the first data column: 1 after _op, or 0 in a table.
	firstData int
}

const fromOld, fromNew = 0, 1

// New returns a File that must be closed. It has the first columns of the schema, under the given names.
func New(shape *stream.Shape, names []string, tempDir string) *File {
	f := &File{names: names, tempDir: tempDir, rows: stream.NewRows(shape), held: spill.NewBuffer(tempDir), firstData: 1}
	for i := range names {
		f.columns = append(f.columns, newColumn(shape, i))
	}
	if shape.Commits {
		instants := stream.Side{Columns: []source.Column{{Kind: table.Instant}}, Cells: []int{0}}
		f.at = new(newColumn(&stream.Shape{Before: instants, After: instants}, 0))
	}
	return f
}

// NewTable is New for rows that are no changes. The file has no _op.
func NewTable(shape *stream.Shape, tempDir string) *File {
	var names []string
	for _, column := range shape.Schema.Columns {
		names = append(names, column.Name)
	}
	f := New(shape, names, tempDir)
	f.firstData = 0
	return f
}

// AddOld takes a change's row in the old table, under an op.
func (f *File) AddOld(op table.Op, c *change.Change) error {
	return f.add(op, fromOld, c.Before, c.Meta)
}

// AddNew takes a change's row in the new table.
func (f *File) AddNew(c *change.Change) error {
	return f.add(c.Op, fromNew, c.After, c.Meta)
}

func (f *File) add(op table.Op, side byte, raw []byte, commit *change.Meta) error {
	f.text = commit.AppendAt(f.text[:0])
	if f.at != nil && len(f.text) > 0 {
		f.at.observe(table.Instant, f.text)
	}
	f.row = spill.AppendField(append(f.row[:0], byte(op), side), f.text)
	f.text = commit.AppendPosition(f.text[:0])
	f.row = append(spill.AppendField(f.row, f.text), raw...)
	row, _ := f.load(f.row)
	for i := range f.columns {
		column := &f.columns[i]
		if column.untyped {
			continue
		}
		if kind, text, null := row.Typed(i); !null {
			column.observe(kind, text)
		}
	}
	f.framed = spill.AppendField(f.framed[:0], f.row)
	return f.held.Add(f.framed)
}

func (f *File) load(held []byte) (_ *stream.Row, commit [2][]byte) {
	raw := held[2:]
	for i := range commit {
		commit[i], raw = spill.Field(raw)
	}
	if held[1] == fromOld {
		return f.rows.Before.Load(raw), commit
	}
	return f.rows.After.Load(raw), commit
}

// Close releases the rows' disk space.
func (f *File) Close() { f.held.Close() }

// Write writes the file.
func (f *File) Write(ctx context.Context, out io.Writer) error {
	var pages []page
	if f.firstData > 0 {
		pages = append(pages, newPage("_op", textEncoding()))
	}
	kinds := map[string]string{}
	for i, name := range f.names {
		pages = append(pages, newPage(name, f.columns[i].encoding()))
		kinds[name] = f.columns[i].kindName()
	}
	if f.at != nil {
		pages = append(pages, newPage(changefile.AtField, f.at.encoding()), newPage(changefile.PositionField, textEncoding()))
	}
	metadata, err := json.Marshal(kinds)
	if err != nil {
		return err
	}
	w := &groupWriter{fileWriter: fileWriter{out: out, footer: newFooter("changes", pages, f.tempDir)}, pages: pages}
	defer w.footer.groups.Close()
	if err := w.write([]byte(magic)); err != nil {
		return err
	}
	if err := f.held.Each(ctx, func(chunk []byte) error { return f.writeRows(w, chunk) }); err != nil {
		return err
	}
	if err := w.flush(); err != nil {
		return err
	}
	return w.footer.write(ctx, out, stored.KeyValue{Key: kindsKey, Value: string(metadata)})
}

func (f *File) writeRows(w *groupWriter, chunk []byte) error {
	for len(chunk) > 0 {
		var held []byte
		held, chunk = spill.Field(chunk)
		if f.firstData > 0 {
			w.add(0, held[:1], false)
		}
		row, commit := f.load(held)
		for i := range f.columns {
			text, null := row.Cell(i)
			w.add(f.firstData+i, text, null)
		}
		for i := 0; i < len(commit) && f.at != nil; i++ {
			w.add(f.firstData+len(f.columns)+i, commit[i], len(commit[i]) == 0)
		}
		if err := w.endRow(); err != nil {
			return err
		}
	}
	return nil
}
