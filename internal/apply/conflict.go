package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/table"
)

// settle takes the policy through a key's changes.
func (f *fold) settle(ctx context.Context, changes *history) error {
	p := f.policy
	if changes.count == 0 && !p.IsFile && !p.IsFlagged() {
		// The filter let a row through that no change is about, and that was counted before.
		p.Live--
	}
	if changes.count > 1 && f.checks {
		if applied, err := f.wereApplied(changes); applied || err != nil {
			p.Unchanged += int64(changes.count)
			return err
		}
	}
	return changes.each(ctx, func(c *change) error {
		if err := f.step(c); err != nil {
			return err
		}
		return p.Shed(f.order)
	})
}

// differences returns where a row of the source differs from the key's present one, valid until the next call.
func (f *fold) differences(c *change, row []byte) ([]int32, error) {
	p := f.policy
	if !p.Exists() {
		return nil, nil
	}
	f.spare = p.AppendRow(f.spare[:0], p.Last())
	f.records[equality.Old].Load(f.spare)
	f.records[equality.New].Load(row)
	changed, fault := f.matcher.Changed(f.records[equality.Old], f.records[equality.New])
	if fault != nil {
		return nil, f.job.Plan.Tables[fault.Side].ErrorAt(c.line*int64(fault.Side), fault.Err)
	}
	p.Incoming.Load(row)
	return p.Storable(changed), nil
}

// isDone reports whether the key is as a change leaves it.
func (f *fold) isDone(c *change) (bool, error) {
	if c.op == table.Delete {
		return !f.policy.IsLive() || f.job.Deletes == layout.IgnoreDeletes, nil
	}
	changed, err := f.differences(c, c.row)
	return f.policy.IsLive() && len(changed) == 0, err
}

// conflict says how the key is not as a change expects to find it, or returns "".
func (f *fold) conflict(c *change) (string, error) {
	p := f.policy
	old := c.old
	switch {
	case c.op == table.Insert && f.policy.IsLive() && !p.Settings.Leaves:
		return "is to be inserted, but the target has it with other values", nil
	case c.op == table.Insert:
		return "", nil
	case !f.policy.IsLive():
		return "is not in the target", nil
	case c.op == table.Delete:
		old = c.row
	case !c.hasOld:
		return "", nil
	}
	changed, err := f.differences(c, old)
	p.Incoming.Load(old)
	if !f.hasOldValues(c) {
		return "", err
	}
	for _, i := range changed {
		own := &p.Columns[p.PlaceOf[i]]
		found := p.Last()[p.PlaceOf[i]]
		// The file that the changes came from may not have told NULL from empty text.
		if text := found.Plain(&own.Column); !own.Missing && (len(text) > 0 || !f.isEmpty(int(i))) {
			stated, isNull := p.Incoming.Cell(int(i))
			return fmt.Sprintf("has %s in column %q of the target, where the change expects %s", found.Show(&own.Column), own.Name, layout.Cell{Text: stated, Set: !isNull}.Show(&layout.PlainColumn)), nil
		}
	}
	return "", err
}

// hasOldValues is false for a delete that gives only its key. It leaves a delete's row loaded.
func (f *fold) hasOldValues(c *change) bool {
	if c.op != table.Delete {
		return c.hasOld
	}
	f.policy.Incoming.Load(c.row)
	return slices.ContainsFunc(f.policy.Columns, func(own layout.Column) bool { return own.Compared && !f.isEmpty(own.Fed) })
}

func (f *fold) isEmpty(column int) bool {
	text, _ := f.policy.Incoming.Cell(column)
	return len(text) == 0
}

// wereApplied reports whether several changes of a key are a replay. Where the
// key ends as it began, only the digest of the file can tell.
func (f *fold) wereApplied(changes *history) (bool, error) {
	first, _ := decodeChange(changes.first)
	last, _ := decodeChange(changes.last)
	// A delete that is ignored leaves no trace to go by.
	if f.job.Deletes == layout.IgnoreDeletes {
		last, _ = decodeChange(changes.lastKept)
	}
	done, err := f.isDone(&last)
	if stored := f.job.Stored; !done || err != nil || stored != nil && stored.Applied == f.job.Settings.Applied {
		return done, err
	}
	conflict, err := f.conflict(&first)
	return conflict != "", err
}

func (f *fold) step(c *change) error {
	r := f.job
	p := f.policy
	if f.checks && !r.Force {
		done, err := f.isDone(c)
		conflict := ""
		if err == nil && !done {
			conflict, err = f.conflict(c)
		}
		if err != nil {
			return err
		}
		if conflict != "" {
			p.Incoming.Load(c.row)
			return r.source.Info().ErrorAt(c.line, fmt.Errorf("conflict: %s %s; diff the tables again, or pass --force to apply it anyway", p.ShowIncomingKey(), conflict))
		}
	}
	at := r.TimeOf(c.at)
	if f.checks {
		at = p.Expect(decide.Timing{Committed: c.at, HasOldValues: f.hasOldValues(c)})
	}
	if c.op == table.Delete {
		p.Remove(at)
		return nil
	}
	changed, err := f.differences(c, c.row)
	p.Incoming.Load(c.row)
	p.Upsert(changed, at)
	return err
}
