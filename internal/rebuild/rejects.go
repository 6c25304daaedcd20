package rebuild

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/feed"
)

// Rejects writes the events that cannot be used to a file, which can be corrected and applied later.
type Rejects struct {
	to     io.Writer
	out    *bufio.Writer
	format feed.RejectFormat
	notify func(string)
	count  int64
	line   []byte
}

// NewRejects returns nil if there is no writer, or if the feed's records cannot be set aside.
func NewRejects(to io.Writer, from feed.Feed, notify func(string)) *Rejects {
	format := from.Properties().RejectFormat
	if to == nil || format == nil {
		return nil
	}
	return &Rejects{to: to, out: bufio.NewWriter(to), format: format, notify: notify}
}

// Count returns the number of events so far. r may be nil.
func (r *Rejects) Count() int64 {
	if r == nil {
		return 0
	}
	return r.count
}

// add writes a record. The first few faults are also shown to the user, once locate has said where they are.
func (r *Rejects) add(raw []byte, fault error, locate func(error) error) {
	const maxShown = 5
	r.count++
	// A bufio.Writer keeps its first error, which flush reports.
	if r.count == 1 {
		_, _ = r.out.Write(r.format.Header())
	}
	if conflict, ok := errors.AsType[*ConflictError](fault); ok {
		fault = errors.New(conflict.problem)
	}
	if r.count <= maxShown {
		r.notify(locate(fault).Error())
	}
	r.line = r.format.AppendRejected(r.line[:0], raw, fault.Error())
	_, _ = r.out.Write(r.line)
}

// flush makes the rejects durable. That must happen before the target commits the other
// records, because from then on it skips the rejected ones as duplicates too.
func (r *Rejects) flush() error {
	if r.Count() == 0 {
		return nil
	}
	err := r.out.Flush()
	if err == nil {
		err = syncFile(r.to)
	}
	if err != nil {
		return fmt.Errorf("the rejects cannot be kept: %w", err)
	}
	return nil
}

func syncFile(w io.Writer) error {
	file, ok := w.(interface{ Sync() error })
	if !ok {
		return nil
	}
	err := file.Sync()
	// A pipe or a terminal has nothing to sync.
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// RejectRowless reads a feed in which no record has any column, and rejects every event but a
// truncate. If rejects is nil, the first such event is an error.
func RejectRowless(ctx context.Context, events feed.Feed, rejects *Rejects) error {
	err := events.Read(ctx, func(e *feed.Event) error {
		if e.Op == change.Truncate {
			return nil
		}
		fault := cmp.Or(e.Fault, errNoRow)
		locate := func(fault error) error { return events.Info().ErrorAt(e.Meta.Line, fault) }
		if rejects == nil {
			return locate(fault)
		}
		rejects.add(e.Raw, fault, locate)
		return nil
	})
	if err != nil {
		return err
	}
	return rejects.flush()
}

// reject sets an event aside, and marks its keys so that their later events follow it.
func (p *replayer) reject(e *event, fault error) {
	p.rejects.add(e.raw, fault, func(fault error) error { return p.errorAt(e, fault) })
	if p.blocked != nil {
		for _, key := range p.storedKeysOf(e) {
			p.blocked.block(key)
		}
	}
	for _, key := range []Key{e.from, e.to} {
		if key != 0 {
			p.store.setFlag(key, isRejected)
		}
	}
}
