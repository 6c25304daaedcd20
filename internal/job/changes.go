package job

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/rowdrift/rowdrift/internal/amount"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/recheck"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// Changes is the stream of a diff, a rebuild or a subscription's window. It is read once, by All,
// Write or Stats, and must be closed. Only Progress may be called from another goroutine meanwhile.
type Changes struct {
	ctx         context.Context
	notify      func(string)
	limits      spill.Limits
	tables      []source.Table
	stream      stream.Stream
	explanation Explanation
	// plan and amounts are set for a comparison.
	plan    *equality.Plan
	amounts *amount.Tally
	// dropped, if set, counts the unchanged rows that the tables have kept from the comparison.
	dropped func() int64
	// rechecked is set under --recheck.
	rechecked recheck.Comparison
	// release, if set, frees what the stream holds beside the tables.
	release func() error
	rejects *rebuild.Rejects

	// markRead is set for a subscription's window. It records that the first limit changes, or all for 0, were read.
	markRead func(limit int64) error
	// peek leaves it to the caller to call MarkRead.
	peek bool
	// delivered is set once All or Write has succeeded, and deliveredLimit is the limit that it had.
	delivered      bool
	deliveredLimit int64

	used, closed bool
	stats        table.Stats
	err          error
}

// Explanation says how a diff is going to find its changes.
type Explanation struct {
	Strategy, Reason string
	// SQL holds the statements that are known before any has run.
	SQL []string
}

var (
	errUsed    = errors.New("rowdrift: the changes were already read or closed")
	errStopped = errors.New("rowdrift: the changes were not read to their end")
)

func newChanges(ctx context.Context, spec Spec) *Changes {
	return &Changes{ctx: ctx, notify: synchronized(spec.Notify), limits: spec.Resources.limits()}
}

// Schema describes the rows.
func (c *Changes) Schema() table.Schema {
	schema := c.stream.Shape.Schema
	return table.Schema{Columns: slices.Clone(schema.Columns), Key: slices.Clone(schema.Key)}
}

// Explain reads no rows. It is empty unless the changes come from [Diff].
func (c *Changes) Explain() Explanation {
	explanation := c.explanation
	explanation.SQL = slices.Clone(explanation.SQL)
	return explanation
}

// Rejected returns the number of a feed's records that have been set aside.
func (c *Changes) Rejected() int64 { return c.rejects.Count() }

func (c *Changes) read(run func() (table.Stats, error)) error {
	if c.used {
		return errUsed
	}
	c.used = true
	// This stays if run panics, or if the caller's loop ends the goroutine.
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
	c.deliveredLimit = limit
	if c.peek {
		return nil
	}
	return c.MarkRead()
}

// MarkRead lets a purge take the changes that All or Write has delivered.
// It does nothing unless they are a subscription's.
func (c *Changes) MarkRead() error {
	if c.markRead == nil {
		return nil
	}
	if !c.delivered {
		return errStopped
	}
	return c.markRead(c.deliveredLimit)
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

// Write writes the changes to w.
func (c *Changes) Write(w io.Writer, how Output) error {
	return c.WriteAll(Destination{To: w, Output: how})
}

// WriteAll writes the changes to each destination, in one pass. Rows count as delivered if any destination got them.
func (c *Changes) WriteAll(destinations ...Destination) error {
	if len(destinations) == 0 {
		return errors.New("rowdrift: there is no output to write the changes to")
	}
	var all []output.Destination
	var limits []int64
	hasReport := false
	for _, destination := range destinations {
		options := destination.options()
		options.TempDir = c.limits.TempDir
		options.Notify = c.notify
		all = append(all, output.Destination{To: destination.To, Options: options})
		limits = append(limits, options.Limit)
		hasReport = hasReport || output.IsReport(options.Format)
	}
	widest := slices.Max(limits)
	if slices.Contains(limits, 0) {
		widest = 0
	}
	return c.deliver(widest, func() (table.Stats, error) {
		c.skipIgnored(all)
		if hasReport {
			return output.Write(c.ctx, c.withAmounts(), all...)
		}
		return output.Write(c.ctx, c.stream, all...)
	})
}

// withAmounts returns the stream for a report. Only a report pays for the sums.
func (c *Changes) withAmounts() stream.Stream {
	if c.amounts == nil {
		return c.stream
	}
	return c.amounts.Watch(c.stream)
}

// Stats returns the totals, or the error that cut the changes short. If nothing
// has read the changes yet, it reads and discards them.
func (c *Changes) Stats() (table.Stats, error) {
	if !c.used {
		c.skipIgnored(nil)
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
func (c *Changes) Close() error {
	if !c.used {
		c.used = true
		c.err = errUsed
	}
	if c.closed {
		return nil
	}
	c.closed = true
	var err error
	if c.release != nil {
		err = c.release()
	}
	for _, t := range c.tables {
		err = errors.Join(err, t.Close())
	}
	return err
}
