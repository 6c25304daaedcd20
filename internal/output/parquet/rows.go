package parquet

import (
	"context"
	"fmt"
	"io"

	"github.com/rowdrift/rowdrift/internal/display"
	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// Encoder turns a table's cells into compressed pages. It belongs to one goroutine, and several may feed one Writer.
type Encoder struct {
	pages      []page
	summaries  []Summary
	scratch    arena
	compressor compressor
}

// NewEncoder takes columns that declare their Size and Scale.
func NewEncoder(columns []source.Column) *Encoder { return newEncoder(pagesFor(columns)) }

func newEncoder(pages []page) *Encoder {
	return &Encoder{pages: pages, summaries: make([]Summary, len(pages))}
}

func pagesFor(columns []source.Column) []page {
	pages := make([]page, len(columns))
	for i := range columns {
		pages[i] = newPage(columns[i].Name, encodingFor(&columns[i]))
		pages[i].isText = columns[i].Kind == table.Text
		pages[i].isUnsigned = columns[i].Unsigned
		pages[i].isDecimal = columns[i].Kind == table.Decimal
	}
	return pages
}

// Add takes the next cell of a column: one that Fit has returned, or that was read from a column of the same type.
func (e *Encoder) Add(column int, text []byte, isNull bool) error {
	p := &e.pages[column]
	summary := &e.summaries[column]
	switch {
	case isNull && p.isRequired():
		return fmt.Errorf("column %q is required, but a row has NULL in it; correct that row", p.element.Name)
	case isNull:
		p.present.add(false)
		summary.Nulls++
	case p.isText:
		p.addBytes(text)
		summary.addText(text)
	default:
		e.scratch = e.scratch[:0]
		value, fits := p.encode(text, &e.scratch)
		if !fits {
			return fmt.Errorf("column %q holds %s, which rowdrift cannot write; correct that value", p.element.Name, display.Cut(display.Text(string(text)), 60))
		}
		p.addValue(value)
		summary.addValue(value, p, text)
	}
	return nil
}

// Rows is some whole rows, encoded. The zero value has none.
type Rows struct {
	chunks    []chunk
	summaries []Summary
}

// Count returns their number.
func (r *Rows) Count() int64 {
	if len(r.chunks) == 0 {
		return 0
	}
	return r.chunks[0].values
}

// Finish replaces some Rows with those that were added since the last call.
func (e *Encoder) Finish(into *Rows) error {
	if into.chunks == nil {
		*into = Rows{make([]chunk, len(e.pages)), make([]Summary, len(e.pages))}
	}
	e.summaries, into.summaries = into.summaries, e.summaries
	for i := range e.pages {
		e.summaries[i].reset()
		into.chunks[i].reset()
		if err := e.compressor.move(&e.pages[i], &into.chunks[i]); err != nil {
			return err
		}
	}
	return nil
}

// Writer writes files of encoded rows, one after the other. It must be closed.
type Writer struct {
	file    fileWriter
	pages   []page
	tempDir string
	// name is that of the schema.
	name     string
	metadata []stored.KeyValue
	// held is the row group so far, which is written once its size reaches groupSize.
	held            []chunk
	size, groupSize int64
	summaries       []Summary
}

// NewWriter holds up to about an eighth of the memory.
func NewWriter(columns []source.Column, limits spill.Limits) *Writer {
	return newWriter(pagesFor(columns), limits)
}

func newWriter(pages []page, limits spill.Limits) *Writer {
	const largestGroup = 16 << 20
	return &Writer{name: "schema", pages: pages, tempDir: limits.TempDir, held: make([]chunk, len(pages)), groupSize: min(limits.Memory/16, largestGroup)}
}

// Begin starts a file.
func (w *Writer) Begin(out io.Writer) error {
	w.Close()
	w.file = fileWriter{out: out, footer: newFooter(w.name, w.pages, w.tempDir)}
	w.summaries = make([]Summary, len(w.pages))
	return w.file.write([]byte(magic))
}

// Add copies rows that have the Writer's columns.
func (w *Writer) Add(rows *Rows) error {
	if rows.Count() == 0 {
		return nil
	}
	for i := range rows.chunks {
		from := &rows.chunks[i]
		to := &w.held[i]
		to.data = append(to.data, from.data...)
		to.values += from.values
		to.uncompressed += from.uncompressed
		w.size += int64(len(from.data))
		w.summaries[i].add(&rows.summaries[i])
	}
	if w.size < w.groupSize {
		return nil
	}
	return w.flush()
}

func (w *Writer) flush() error {
	if w.size == 0 {
		return nil
	}
	for i := range w.held {
		if err := w.file.writeChunk(&w.held[i]); err != nil {
			return err
		}
		w.held[i].reset()
	}
	w.size = 0
	return nil
}

// Size returns the bytes of the file so far, without its footer.
func (w *Writer) Size() int64 { return w.file.written + w.size }

// Written describes a finished file.
type Written struct {
	Size, Rows int64
	// Summaries has one for each column.
	Summaries []Summary
}

// End finishes the file.
func (w *Writer) End(ctx context.Context) (Written, error) {
	if err := w.flush(); err != nil {
		return Written{}, err
	}
	err := w.file.footer.write(ctx, &w.file, w.metadata...)
	return Written{Size: w.file.written, Rows: w.file.footer.head.Rows, Summaries: w.summaries}, err
}

// Close releases the disk space.
func (w *Writer) Close() {
	if w.file.footer != nil {
		w.file.footer.groups.Close()
	}
}
