// Package output writes a stream of changes as a change file or a report.
package output

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// writer is one run of a format. Any field may be left unset.
type writer struct {
	// head is written first.
	head []byte
	// newEncoder is for a format whose rows are independent, so that they can be encoded in parallel.
	newEncoder func() stream.Encoder
	// add is for any other format. It gets the rows one by one, in order.
	add func(*change.Change) error
	// finish is called after the last row, with the totals and the number of rows that the limit left out.
	finish func(ctx context.Context, stats table.Stats, leftOut int64) error
	// reportsLimit is set if the output itself reports that the limit cut it. Otherwise a hint does.
	reportsLimit bool
	// reportsColumns is set if the format itself reports added and removed columns. Otherwise a hint does.
	reportsColumns bool
	// close releases the format's temporary files.
	close func()
}

// Write runs the stream to its end, whatever the limit, so that the totals are
// complete and no fault in the input goes unseen.
func Write(ctx context.Context, to io.Writer, changes stream.Stream, options Options) (table.Stats, error) {
	if err := options.Check(); err != nil {
		return table.Stats{}, err
	}
	out := &rowBuffer{to: to}
	chosen := formats[slices.Index(Formats(), options.Format)]
	w, err := chosen.newWriter(out, changes.Shape, options)
	if err != nil {
		return table.Stats{}, err
	}
	if w.close != nil {
		defer w.close()
	}
	if _, err := out.Write(w.head); err != nil {
		return table.Stats{}, err
	}
	var leftOut int64
	stats, err := changes.Count(ctx, w.sink(out, options.Limit, &leftOut))
	if err == nil && w.finish != nil {
		err = w.finish(ctx, stats, leftOut)
	}
	if err == nil {
		err = out.flush()
	}
	if err != nil {
		return table.Stats{}, err
	}
	if leftOut > 0 && !w.reportsLimit {
		options.Notify(fmt.Sprintf("--limit left %s out of the output", display.Counted(leftOut, "row")))
	}
	if !w.reportsColumns {
		noteColumns("added", stats.ColumnsAdded, options.Notify)
		noteColumns("removed", stats.ColumnsRemoved, options.Notify)
	}
	return stats, nil
}

// noteColumns names added or removed columns, which make the tables differ even if no row does.
func noteColumns(what string, names []string, notify func(string)) {
	if len(names) > 0 {
		notify(fmt.Sprintf("columns %s, and so not compared: %s", what, listNames(names, mostListed)))
	}
}

func (w writer) sink(out io.Writer, limit int64, leftOut *int64) stream.Sink {
	switch {
	case w.newEncoder == nil && w.add == nil:
		return stream.Discard
	case w.newEncoder != nil && limit == 0:
		return stream.Sink{NewEncoder: w.newEncoder, Consume: func(batch *stream.Batch) error {
			_, err := out.Write(batch.Encoded)
			return err
		}}
	case w.newEncoder != nil:
		encode := w.newEncoder()
		var line []byte
		w.add = func(c *change.Change) error {
			line = encode(line[:0], c)
			_, err := out.Write(line)
			return err
		}
	}
	var written int64
	return stream.Sink{Consume: func(batch *stream.Batch) error {
		for i := range batch.Changes {
			if written == limit && limit > 0 {
				*leftOut += int64(len(batch.Changes) - i)
				break
			}
			if err := w.add(&batch.Changes[i]); err != nil {
				return err
			}
			written++
		}
		return nil
	}}
}

// rowBuffer buffers output without ever splitting a write. So a run that fails within
// the first megabyte has written nothing, and one that fails later has written whole rows.
type rowBuffer struct {
	to       io.Writer
	buffered []byte
	started  bool
}

const (
	firstBufferSize = 1 << 20
	laterBufferSize = 32 << 10
)

func (w *rowBuffer) Write(p []byte) (int, error) {
	if total := len(w.buffered) + len(p); total < laterBufferSize || !w.started && total < firstBufferSize {
		w.buffered = append(w.buffered, p...)
		return len(p), nil
	}
	if err := w.flush(); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}

func (w *rowBuffer) flush() (err error) {
	if len(w.buffered) > 0 {
		_, err = w.to.Write(w.buffered)
	}
	w.buffered = w.buffered[:0]
	w.started = true
	return err
}
