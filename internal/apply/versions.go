package apply

import (
	"bytes"
	"context"
	"encoding/binary"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// newCollector sorts the rebuilt changes by key. Their line is the number of their transaction.
func (f *feeder) newCollector() func(rebuild.Key, *change.Change) error {
	var transaction int64
	var position []byte
	return func(key rebuild.Key, c *change.Change) error {
		if f.detector != nil || len(c.Meta.Position) == 0 || !bytes.Equal(c.Meta.Position, position) {
			transaction++
			position = append(position[:0], c.Meta.Position...)
		}
		meta := change.Meta{Line: transaction, At: c.Meta.At.Truncate(time.Microsecond), OldValuesMatched: c.Meta.OldValuesMatched}
		next := change.Change{Op: c.Op, After: c.After, Meta: &meta}
		if c.Op == table.Unchanged {
			next.Op = table.Update
		}
		return f.sort(key, 1, &next)
	}
}

// sort adds a change after those of its key that have a lower rank. Keys that are in memory keep their order of arrival.
func (f *feeder) sort(key rebuild.Key, rank uint64, c *change.Change) error {
	f.key = binary.BigEndian.AppendUint64(f.key[:0], uint64(key)<<1|rank)
	f.entry = c.Append(spill.AppendField(f.entry[:0], binary.BigEndian.AppendUint64(f.key, uint64(key))[len(f.key):]))
	return f.sorter.Add(f.key, f.entry)
}

// decide turns the rebuilt changes into the run's actions.
func (f *feeder) decide(ctx context.Context) error {
	err := f.rebuilder.EachKey(ctx, func(key rebuild.Key, row []byte, line int64) error {
		if row == nil {
			return nil
		}
		return f.sort(key, 0, &change.Change{Op: table.Unchanged, After: row, Meta: &change.Meta{Line: line}})
	})
	if err != nil {
		return err
	}
	var meta change.Meta
	return f.eachKey(ctx, func(changes *history) error {
		var pending change.Change
		err := changes.each(ctx, func(c *change.Change) (err error) {
			// Only the last state within a transaction was ever committed.
			if pending.Op != 0 && pending.Meta.Line != c.Meta.Line {
				err = f.takeWhole(&pending)
			}
			f.spare = append(f.spare[:0], c.After...)
			meta = *c.Meta
			pending = change.Change{Op: c.Op, After: f.spare, Meta: &meta}
			return err
		})
		if err == nil && pending.Op != 0 {
			err = f.takeWhole(&pending)
		}
		return err
	})
}

func (f *feeder) takeWhole(c *change.Change) error {
	f.policy.TakeWhole(c.Op, c.After, c.Meta.Line, decide.Timing{Committed: c.Meta.At, HasOldValues: c.Meta.OldValuesMatched})
	return f.policy.Shed(f.order)
}
