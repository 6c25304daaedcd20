package apply

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/table"
)

// newCollector sorts the rebuilt changes by key. Their line is the number of their transaction.
func (f *feeder) newCollector() func(*rebuild.Change) error {
	var transaction int64
	var position []byte
	return func(c *rebuild.Change) error {
		if f.ledger != nil || len(c.Position) == 0 || !bytes.Equal(c.Position, position) {
			transaction++
			position = append(position[:0], c.Position...)
		}
		next := change{op: c.Op, line: transaction, at: c.At, row: c.After, hasOld: c.HasOldValues, expectedRow: c.ExpectedRow}
		if c.Op == table.Unchanged {
			next.op = table.Update
		}
		return f.sort(c.Key, 1, &next)
	}
}

// sort adds a change after those of its key that have a lower rank. Keys that are in memory keep their order of arrival.
func (f *feeder) sort(key rebuild.Key, rank uint64, c *change) error {
	f.key = binary.BigEndian.AppendUint64(f.key[:0], uint64(key)<<1|rank)
	f.entry = c.append(f.entry[:0], binary.BigEndian.AppendUint64(f.key, uint64(key))[len(f.key):])
	return f.sorter.Add(f.key, f.entry)
}

// decide turns the rebuilt changes into the run's actions.
func (f *feeder) decide(ctx context.Context) error {
	err := f.rebuilder.EachKey(ctx, func(key rebuild.Key, row []byte, line int64) error {
		if row == nil {
			return nil
		}
		return f.sort(key, 0, &change{op: table.Unchanged, line: line, row: row})
	})
	if err != nil {
		return err
	}
	return f.eachKey(ctx, func(changes *history) error {
		var pending change
		err := changes.each(ctx, func(c *change) (err error) {
			// Only the last state within a transaction was ever committed.
			if pending.op != 0 && pending.line != c.line {
				err = f.takeWhole(&pending)
			}
			f.spare = append(f.spare[:0], c.row...)
			pending = *c
			pending.row = f.spare
			return err
		})
		if err == nil && pending.op != 0 {
			err = f.takeWhole(&pending)
		}
		return err
	})
}

func (f *feeder) takeWhole(c *change) error {
	f.policy.TakeWhole(c.op, c.row, c.line, decide.Timing{Committed: c.at, HasOldValues: c.hasOld, ExpectedRow: c.expectedRow})
	return f.policy.Shed(f.order)
}
