// Package parquet reads a Parquet file as a table.
//
// Pages are decoded here rather than by a library's row reader, so that workers
// can share them, their memory is bounded, and no value is boxed.
package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// Table is an open Parquet file.
type Table struct {
	info    source.Info
	options Options
	pool    *spill.Pool

	// Either data is the whole file, or it has a fetcher.
	data              []byte
	fetcher           *fetcher
	plan              *fetchPlan
	size              int64
	verify, closeFile func() error

	schema     *schema
	definition Definition
	// cursors are for the leaves that are read.
	cursors   []cursor
	isStarted bool
	// groups are the row groups that are not yet started, and rowsLeft is what the current one has.
	groups   []group
	rowsLeft int64
	// sample is the first block, if it was read early.
	sample *source.Block
	// err is what ended the reading, after which the cursors are of no use.
	err error

	rows     int64
	rowsRead atomic.Int64
	// users counts the unfinished blocks, and the table until its end.
	users atomic.Int32
}

// Options say how to read a file.
type Options struct {
	Limits spill.Limits
	// Pool, if set, is shared with other files, and outlasts the table.
	Pool *spill.Pool
	// Sample has the first rows read at once.
	Sample bool
	// Only, if set, names the columns to read. The file need not have any of them.
	Only []string
	// View, if set, decides the table's columns and rows.
	View *View
}

// Read is ReadWith for a file that is a table by itself.
func Read(ctx context.Context, info source.Info, file *textfile.File, limits spill.Limits, sample bool) (*Table, error) {
	return ReadWith(ctx, info, file, Options{Limits: limits, Sample: sample})
}

// ReadWith takes over a file and reads its footer. The Table must be closed.
func ReadWith(ctx context.Context, info source.Info, file *textfile.File, options Options) (*Table, error) {
	t := newTable(info, options)
	spool := options.Limits.NewBuffer()
	t.verify = file.Verify
	t.closeFile = func() error {
		spool.Close()
		return file.Close()
	}
	return t.open(ctx, func() (_ *footer, err error) {
		if t.data, err = file.Whole(ctx, spool); err != nil {
			return nil, err
		}
		t.size = int64(len(t.data))
		return readFooter(t.data)
	})
}

func newTable(info source.Info, options Options) *Table {
	t := &Table{info: info, options: options, pool: options.Pool}
	t.info.FirstLine = 1
	t.info.Unit = "row"
	t.info.Skip = t.skip
	if t.pool == nil {
		t.pool = spill.NewPool(options.Limits.WithMemory(options.Limits.Memory / 5))
	}
	t.users.Store(1)
	return t
}

// open closes the table if it fails.
func (t *Table) open(ctx context.Context, readFooter func() (*footer, error)) (*Table, error) {
	var row int64
	err := pipeline.Guard(func() error {
		footer, err := readFooter()
		if err == nil {
			err = t.takeFooter(footer)
		}
		if err == nil && t.options.Sample {
			row, err = t.readSample(ctx)
		}
		return err
	})
	if err != nil {
		_ = t.Close()
		return nil, t.info.ErrorAt(row, err)
	}
	return t, nil
}

func (t *Table) takeFooter(footer *footer) (err error) {
	if t.schema, err = t.chooseSchema(footer); err != nil {
		return err
	}
	for _, g := range footer.Groups {
		t.rows += g.Rows
		if g.Rows < 0 || len(g.Chunks) != len(t.schema.leaves) {
			return damaged("a row group does not match the schema")
		}
	}
	for i, l := range t.schema.leaves {
		t.cursors = append(t.cursors, cursor{leaf: l, index: i, pool: t.pool})
	}
	t.groups = footer.Groups
	t.info.Columns = t.schema.describe()
	t.info.Layout = source.TypedLayout(len(t.schema.columns))
	if t.options.Pool == nil && t.options.View == nil && t.options.Only == nil {
		t.define(footer)
	}
	return nil
}

func (t *Table) chooseSchema(f *footer) (*schema, error) {
	switch {
	case t.options.View != nil:
		return t.options.View.schemaOf(f)
	case t.options.Only != nil:
		return f.readColumns(func(e element) bool { return slices.Contains(t.options.Only, e.Name) })
	}
	s, err := readSchema(f.Schema)
	if errors.Is(err, errUnsupported) {
		t.info.Unread = f.dropUnsupported(t.info.Choice)
		return readSchema(f.Schema)
	}
	return s, err
}

// skip is Info.Skip.
func (t *Table) skip(names []string) {
	if t.isStarted || t.plan != nil {
		return
	}
	for i, n := range t.schema.columns {
		if n.shape != constant && slices.Contains(names, n.name) {
			t.cursors = slices.DeleteFunc(t.cursors, func(c cursor) bool { return c.index >= n.first && c.index < n.end })
			t.schema.columns[i] = &node{name: n.name, shape: constant}
			t.schema.constantSize++
		}
	}
}

// Rows returns the number of rows that the footer gives, with any that the View deletes.
func (t *Table) Rows() int64 { return t.rows }

func (t *Table) readSample(ctx context.Context) (faultyRow int64, err error) {
	const sampleSize = 64 << 10
	if t.rows == 0 {
		return 0, nil
	}
	var block source.Block
	if err := t.Next(ctx, &block, sampleSize); err != nil {
		return 1, err
	}
	if row, err := block.Finish(&block); err != nil {
		return 1 + int64(row), err
	}
	t.sample = &block
	t.info.Sample = block.Data
	return 0, nil
}

// Info describes the table.
func (t *Table) Info() *source.Info { return &t.info }

// Next picks the rows of a block, and leaves decoding them to its Finish.
func (t *Table) Next(ctx context.Context, block *source.Block, size int) error {
	if t.err == nil {
		// A fault in the mapped file must end the reading too.
		t.err = pipeline.Guard(func() error { return t.next(ctx, block, size) })
	}
	return cmp.Or(ctx.Err(), t.err)
}

func (t *Table) next(ctx context.Context, block *source.Block, size int) error {
	if t.sample != nil {
		*block = source.Block{Data: t.sample.Data, Lines: t.sample.Lines, Buffer: block.Buffer}
		t.sample = nil
		return nil
	}
	rows, err := t.countRows(ctx, size)
	if err != nil {
		return err
	}
	b := &batch{schema: t.schema, rows: rows, leaves: make([][]segment, len(t.schema.leaves))}
	if t.options.View != nil && t.options.View.Deleted != nil {
		b.deleted = t.options.View.Deleted(t.rowsRead.Load(), rows)
	}
	segments := make([]segment, 0, len(t.cursors))
	for i := range t.cursors {
		first := len(segments)
		if segments, err = t.cursors[i].take(ctx, segments, rows); err != nil {
			return t.cursors[i].leaf.explain(err)
		}
		b.leaves[t.cursors[i].index] = segments[first:]
	}
	t.rowsLeft -= int64(rows)
	t.rowsRead.Add(int64(rows))
	t.users.Add(1)
	*block = source.Block{Buffer: block.Spare(size), Columns: b, Finish: func(block *source.Block) (row int, err error) {
		block.Buffer, row, err = b.appendRecords(block.Buffer)
		block.Data = block.Buffer
		block.Lines = rows - len(b.deleted)
		deletedBefore, _ := slices.BinarySearch(b.deleted, row)
		row -= deletedBefore
		for _, s := range segments {
			s.page.release()
		}
		t.release()
		return row, err
	}}
	return nil
}

// release frees the pages' memory after the last block, for the other table to use.
func (t *Table) release() {
	if t.users.Add(-1) == 0 && t.options.Pool == nil {
		t.pool.Trim()
	}
}

// countRows returns how many rows make about size bytes, without leaving the
// page of a leaf that does not repeat.
func (t *Table) countRows(ctx context.Context, size int) (int, error) {
	for t.rowsLeft == 0 {
		if err := t.nextGroup(); err != nil {
			return 0, err
		}
	}
	rows := int(min(t.rowsLeft, math.MaxInt32))
	rowSize := t.schema.constantSize
	for i := range t.cursors {
		c := &t.cursors[i]
		if err := c.fill(ctx); err != nil {
			return 0, c.leaf.explain(err)
		}
		rowSize += c.rowSize
		if c.leaf.depth == 0 {
			rows = min(rows, c.left())
		}
	}
	return min(rows, size/max(rowSize, 1)+1), nil
}

func (t *Table) nextGroup() error {
	t.isStarted = true
	t.FetchAhead(math.MaxInt64)
	for i := range t.cursors {
		if err := t.cursors[i].finish(); err != nil {
			return t.cursors[i].leaf.explain(err)
		}
	}
	if len(t.groups) == 0 {
		t.release()
		return io.EOF
	}
	chunks, err := t.openChunks()
	if err != nil {
		return err
	}
	for i := range t.cursors {
		c := &t.cursors[i]
		c.start(chunks[i], t.groups[0].Chunks[c.index].Metadata)
	}
	t.rowsLeft = t.groups[0].Rows
	t.groups[0] = group{}
	t.groups = t.groups[1:]
	return nil
}

func (l *leaf) explain(err error) error {
	if _, isOfStore := errors.AsType[fetchError](err); isOfStore {
		return err
	}
	return fmt.Errorf("column %q: %w", l.column, err)
}

// Progress returns the share of the file's bytes that its rows so far stand for.
func (t *Table) Progress() (done, total int64) {
	return int64(float64(t.rowsRead.Load()) / float64(max(t.rows, 1)) * float64(t.size)), t.size
}

// Verify fails if the file was written to since it was opened.
func (t *Table) Verify() error { return t.verify() }

// Close releases the file.
func (t *Table) Close() error {
	// The file goes first, since requests may still be writing to the pool's memory.
	err := t.closeFile()
	if t.options.Pool == nil {
		t.pool.Close()
	}
	return err
}
