// Package source is the contract between whatever holds a table and whatever reads one.
//
// A [Table] hands out its rows in blocks of records. [Scan] processes those in parallel and delivers them in order,
// and [EachRow] is the simple way to visit every row. The rows are borrowed: see [Block] and package record.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Table is read once, in blocks of records.
type Table interface {
	Info() *Info
	// Next fills block with about size bytes of whole records. It returns io.EOF
	// only after the table has been read completely.
	Next(ctx context.Context, block *Block, size int) error
	// Progress returns the bytes consumed and their total, which is 0 if unknown.
	// It may be called at any time from any goroutine.
	Progress() (done, total int64)
	// Verify fails if the table changed while it was read, so that the rows cannot be trusted. Call it after the
	// last use of any row, since a mapped file can change even after Next has returned io.EOF.
	Verify() error
	Close() error
}

// Info describes a table.
type Info struct {
	// Name is safe to show, and Side is "old" or "new".
	Name, Side string
	// Columns is empty for a table that has neither a header nor a row.
	Columns []Column
	Layout  record.Layout
	// Key names the primary key, if the table has one.
	Key []string
	// HistoryKey is set when the table is the current rows of an SCD history. It names that history's business key.
	HistoryKey []string
	// Choice says which columns the run does not need. Unread names those among them that are missing from Columns
	// because their type cannot be read, or their name repeats.
	Choice Choice
	Unread []string
	// Skip is set for a table that stores its columns apart. It takes the exact names of those whose cells nobody will
	// look at, and may then give NULL for them without reading them. Call it before the first Next.
	Skip func(names []string)
	// FirstLine is the line on which the first block starts, and Unit is what
	// users call one: "line", "row", or "" where rows have no lasting order.
	FirstLine int64
	Unit      string
	// Locate is set for a table of several files, whose lines count on from one to the next. It returns a line's
	// file, and its number there.
	Locate func(line int64) (file string, lineInFile int64)
	// Sample holds some records from the start of the table, for hints.
	Sample []byte
	// Style is the date order and the decimal mark that the user gave for untyped text.
	Style value.Style
	// Sheet and NullMarkers are for reports: the sheet of a workbook, and the texts that are read as NULL.
	Sheet       string
	NullMarkers []string
	// These count the lines that are left out above the header, below it, and at the end.
	Skipped, SkippedBelowHeader, SkippedAtEnd int64
	// Preamble is the first line of a CSV file, if that names its delimiter.
	Preamble string
	// IsWholeWorkbook is set if no sheet was named. Hidden then has the sheets with values that were left out.
	IsWholeWorkbook bool
	Hidden          []HiddenSheet
	// Charset is that of a CSV file.
	Charset Charset
	// Location, if set, identifies the table's file or database. It is the same for every user and working
	// directory.
	Location string
	// CopyOf is set if the table is itself the target of a sync. It is the source that its stored state names.
	CopyOf Origin
	// IsFile is set for a file or a pipe, which may have been cut short.
	IsFile bool
	// Ending is set for uncompressed CSV, where a missing final line end is the only sign of a truncated file.
	Ending *Ending
}

// HiddenSheet is a sheet that was not read as a table. Those with the same cells have the same Digest.
type HiddenSheet struct {
	Name   string
	Digest [32]byte
}

// LeaveUnread calls Skip if the table has it.
func (i *Info) LeaveUnread(names []string) {
	if i.Skip != nil {
		i.Skip(names)
	}
}

// IsHistoryBy reports whether some columns include the HistoryKey.
func (i *Info) IsHistoryBy(key []string) bool {
	return len(i.HistoryKey) > 0 && !slices.ContainsFunc(i.HistoryKey, func(name string) bool { return !slices.Contains(key, name) })
}

// ErrorAt wraps err with the table's name and a line number. Line 0 means the table as a whole.
func (i *Info) ErrorAt(line int64, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	if _, namesFile := errors.AsType[*table.ReadError](err); namesFile && i.Locate != nil {
		return err
	}
	if i.Unit == "" {
		line = 0
	}
	name := i.Name
	if i.Locate != nil && line > 0 {
		name, line = i.Locate(line)
	}
	return &table.ReadError{Table: name, Side: i.Side, Line: line, Unit: i.Unit, Err: err}
}

// Place names a line for a message, with its file if the table has several.
func (i *Info) Place(line int64) string {
	unit := cmp.Or(i.Unit, "line")
	if i.Locate == nil {
		return fmt.Sprintf("%s %d", unit, line)
	}
	file, line := i.Locate(line)
	return fmt.Sprintf("%s %d of %s", unit, line, file)
}

// Block is a run of whole records.
//
// The reader owns the Block and passes it to [Table.Next] again and again, so that the table can reuse its Buffer.
// Data, and every record and cell taken from it, is therefore borrowed until the next such call. Only if Stable is
// set, as for a mapped file, may the reader keep Data without copying it.
//
// Next is called by one goroutine at a time, so a table leaves expensive decoding to Finish, which runs on a worker.
// [Scan] takes care of that. Code that calls Next itself must do the same:
//
//	err := t.Next(ctx, &block, size)
//	if err == nil && block.Finish != nil {
//		line, err = block.Finish(&block)
//	}
type Block struct {
	Data []byte
	// Stable is set when Data stays valid until the table is closed. Otherwise
	// it is valid until the block is filled again.
	Stable bool
	// LowMemory is set by a reader that prefers a small resident set to speed.
	LowMemory bool
	// Lines counts the lines of Data once the block is finished. Only the files of a folder need to set it.
	Lines int
	// Buffer is storage that the table may reuse when it fills the block again.
	Buffer []byte
	// Columns, if set, is the rows as the table stores them, which Finish turns into records.
	Columns Columnar
	// Finish, if set, is the part of reading that can run in parallel. Data is
	// ready only after it. A failure comes with its line in the block, from 0.
	Finish func(*Block) (line int, err error)
}

// Columnar is some rows in a form that only their format knows.
type Columnar interface{ Rows() int }

// Spare returns Buffer, emptied, unless it is far larger than a block of size bytes needs.
func (b *Block) Spare(size int) []byte {
	if cap(b.Buffer) > 4*size {
		return nil
	}
	return b.Buffer[:0]
}
