package rowdrift

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// Changes is a stream of changes. It is read once, by All, Write or Stats, and
// must be closed. Only Progress may be called from another goroutine meanwhile.
//
// Unless sorted, a comparison's come in the order of the new table's rows, followed
// by the deletes in the order of the old table's. Some faults, such as a repeated
// key, show only late: after an error, the changes seen so far are void.
type Changes struct {
	ctx         context.Context
	notify      func(string)
	tempDir     string
	tables      []source.Table
	stream      stream.Stream
	explanation Explanation
	// release, if set, frees what the stream holds beside the tables.
	release func() error
	rejects *rebuild.Rejects
	// markRead is set for a subscription's window. It takes the limit of a complete read.
	markRead func(limit int64) error
	// peeks is set if only MarkRead calls it. delivered is set once All or Write has ended well, with that limit.
	peeks, delivered bool
	limit            int64

	used, closed bool
	stats        table.Stats
	err          error
}

var (
	errUsed    = errors.New("rowdrift: the changes were already read or closed")
	errStopped = errors.New("rowdrift: the changes were not read to their end")
)

// Schema describes the rows.
func (c *Changes) Schema() table.Schema {
	schema := c.stream.Shape.Schema
	return table.Schema{Columns: slices.Clone(schema.Columns), Key: slices.Clone(schema.Key)}
}

func (c *Changes) read(run func() (table.Stats, error)) error {
	if c.used {
		return errUsed
	}
	c.used = true
	c.err = errStopped
	c.stats, c.err = run()
	return c.err
}

// deliver is read for a caller who gets the changes, up to a limit unless that is 0.
func (c *Changes) deliver(limit int64, run func() (table.Stats, error)) error {
	if err := c.read(run); err != nil {
		return err
	}
	c.delivered = true
	c.limit = limit
	if c.peeks {
		return nil
	}
	return c.MarkRead()
}

// MarkRead lets [Subscriptions.Purge] take the changes that All or Write has delivered. Those call it
// themselves, except under [ReadOptions.Peek]. It does nothing for changes that are no subscription's.
func (c *Changes) MarkRead() error {
	if c.markRead == nil {
		return nil
	}
	if !c.delivered {
		return errStopped
	}
	return c.markRead(c.limit)
}

// All yields the changes, which the caller may keep. An error is the last thing yielded.
func (c *Changes) All() iter.Seq2[table.Change, error] {
	return func(yield func(table.Change, error) bool) {
		rows := stream.NewRows(c.stream.Shape)
		stopped := false
		sink := stream.Sink{Consume: func(batch *stream.Batch) error {
			for i := range batch.Changes {
				stopped = !yield(rows.Own(&batch.Changes[i]), nil)
				if stopped {
					return errStopped
				}
			}
			return nil
		}}
		err := c.deliver(0, func() (table.Stats, error) { return c.stream.Count(c.ctx, sink) })
		if err != nil && !stopped {
			yield(table.Change{}, err)
		}
	}
}

// Format names a way to write changes.
type Format string

// The formats are those of "rowdrift diff --format".
const (
	FormatText     Format = "text"
	FormatCSV      Format = "csv"
	FormatJSONL    Format = "jsonl"
	FormatColumns  Format = "columns"
	FormatCells    Format = "cells"
	FormatStats    Format = "stats"
	FormatParquet  Format = "parquet"
	FormatDebezium Format = "debezium"
	FormatSQL      Format = "sql"
	FormatHTML     Format = "html"
	FormatXLSX     Format = "xlsx"
)

// WriteOptions are the flags of "rowdrift diff" that shape its output.
type WriteOptions struct {
	// Format is FormatText by default.
	Format Format
	// OldValues puts an O row before each U row of FormatCSV and FormatParquet.
	OldValues bool
	// Limit is the most rows to write, or 0 for all. The totals count all.
	Limit int64
	// Dialect is the engine that FormatSQL is for: "postgres", "mysql", "mariadb",
	// "sqlite", "oracle", "sqlserver" or "trino". The default is the old table's.
	Dialect string
	// Table is the table, or schema.table, that FormatSQL and FormatDebezium name.
	// The default is the old table's name.
	Table string
	// Color and Width fit FormatText to a terminal. Width is 0 where there is none.
	Color bool
	Width int
}

// Write writes the changes to w.
func (c *Changes) Write(w io.Writer, options WriteOptions) error {
	return c.deliver(options.Limit, func() (table.Stats, error) {
		return output.Write(c.ctx, w, c.stream, output.Options{
			Format: string(cmp.Or(options.Format, FormatText)), OldValues: options.OldValues, Limit: options.Limit,
			Dialect: options.Dialect, Dialects: open.Dialects(), Table: options.Table, Color: options.Color, Width: options.Width,
			TempDir: c.tempDir, Notify: c.notify,
		})
	})
}

// Stats returns the totals, or the error that cut the changes short. If nothing
// has read the changes yet, it reads and discards them.
func (c *Changes) Stats() (table.Stats, error) {
	if !c.used {
		_ = c.read(func() (table.Stats, error) { return c.stream.Count(c.ctx, stream.Discard) })
	}
	return c.stats, c.err
}

// Progress returns the bytes of input read so far, and their total or 0 if it is unknown.
func (c *Changes) Progress() (done, total int64) {
	known := true
	for _, t := range c.tables {
		tableDone, tableTotal := t.Progress()
		done += tableDone
		total += tableTotal
		known = known && tableTotal > 0
	}
	if !known {
		total = 0
	}
	return done, total
}

// Close releases the tables. It may be called more than once.
func (c *Changes) Close() (err error) {
	if !c.used {
		c.used = true
		c.err = errUsed
	}
	if c.closed {
		return nil
	}
	c.closed = true
	if c.release != nil {
		err = c.release()
	}
	for _, t := range c.tables {
		err = errors.Join(err, t.Close())
	}
	return err
}
