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

// A format fills in the parts of a writer that it needs.
type writer struct {
	head []byte
	// newEncoder suits a format whose rows are independent: they are encoded in parallel.
	newEncoder func() stream.Encoder
	// add takes the rows one by one instead.
	add func(*change.Change) error
	// finish is told the totals, and how many rows the limit left out.
	finish func(ctx context.Context, stats table.Stats, leftOut int64) error
	// saysLimit is set when a reader of the output sees that the limit has cut it.
	saysLimit bool
	// saysColumns is set when the user learns from the format which columns only one table has.
	saysColumns bool
	// close releases what the format held back.
	close func()
}

// Write runs the stream to its end, whatever the limit, so that the totals are
// complete and no fault in the input goes unseen.
func Write(ctx context.Context, to io.Writer, changes stream.Stream, options Options) (table.Stats, error) {
	if err := options.Check(); err != nil {
		return table.Stats{}, err
	}
	out := &heldWriter{to: to}
	w, err := formats[slices.Index(Formats(), options.Format)].newWriter(out, changes.Shape, options)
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
		err = out.release()
	}
	if err != nil {
		return table.Stats{}, err
	}
	if leftOut > 0 && !w.saysLimit {
		options.Notify(fmt.Sprintf("--limit left %s out of the output", display.Counted(leftOut, "row")))
	}
	if !w.saysColumns {
		noteColumns("added", stats.ColumnsAdded, options.Notify)
		noteColumns("removed", stats.ColumnsRemoved, options.Notify)
	}
	return stats, nil
}

// noteColumns explains tables that differ though no row may.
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
		w.add = func(change *change.Change) error {
			line = encode(line[:0], change)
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

// heldWriter buffers without ever splitting a write. So a run that fails early
// has written nothing, and one that fails later has written whole rows.
type heldWriter struct {
	to      io.Writer
	held    []byte
	started bool
}

const (
	heldAtFirst = 1 << 20
	heldLater   = 32 << 10
)

func (w *heldWriter) Write(p []byte) (int, error) {
	if total := len(w.held) + len(p); total < heldLater || !w.started && total < heldAtFirst {
		w.held = append(w.held, p...)
		return len(p), nil
	}
	if err := w.release(); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}

func (w *heldWriter) release() (err error) {
	if len(w.held) > 0 {
		_, err = w.to.Write(w.held)
	}
	w.held = w.held[:0]
	w.started = true
	return err
}
