package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/change"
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
	return changes.each(ctx, func(c *change.Change) error {
		if err := f.step(c); err != nil {
			return err
		}
		return p.Shed(f.order)
	})
}

// differences returns where a row of the source differs from the key's present one, valid until the next call.
func (f *fold) differences(c *change.Change, row []byte) ([]int32, error) {
	p := f.policy
	if !p.Exists() {
		return nil, nil
	}
	f.spare = p.AppendRow(f.spare[:0], p.Last())
	f.records[equality.Old].Load(f.spare)
	f.records[equality.New].Load(row)
	changed, fault := f.matcher.Changed(f.records[equality.Old], f.records[equality.New])
	if fault != nil {
		return nil, f.job.Plan.Tables[fault.Side].ErrorAt(c.Meta.Line*int64(fault.Side), fault.Err)
	}
	p.Incoming.Load(row)
	return p.Storable(changed), nil
}

// isDone reports whether the key is as a change leaves it.
func (f *fold) isDone(c *change.Change) (bool, error) {
	if c.Op == table.Delete {
		return !f.policy.IsLive() || f.job.Deletes == layout.IgnoreDeletes, nil
	}
	changed, err := f.differences(c, c.Row())
	return f.policy.IsLive() && len(changed) == 0, err
}

// check compares the key with what a change expects to find, and describes any conflict.
func (f *fold) check(c *change.Change, upToDate bool) (outcome change.Outcome, conflict string, err error) {
	found := change.Found{Live: f.policy.IsLive(), MayBeDeleted: f.policy.Settings.Leaves, UpToDate: upToDate}
	outcome = change.Check(c.Op, found, func() bool {
		conflict, err = f.compareOld(c)
		return conflict != ""
	})
	switch outcome {
	case change.RowExists:
		conflict = "is to be inserted, but the target has it with other values"
	case change.RowMissing:
		conflict = "is not in the target"
	}
	return outcome, conflict, err
}

// compareOld says how the key's row differs from a change's old values, or returns "".
func (f *fold) compareOld(c *change.Change) (string, error) {
	p := f.policy
	old := c.Before
	if old == nil {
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
func (f *fold) hasOldValues(c *change.Change) bool {
	if c.Op != table.Delete {
		return c.Before != nil
	}
	f.policy.Incoming.Load(c.Row())
	return slices.ContainsFunc(f.policy.Columns, func(own layout.Column) bool { return own.Compared && !f.isEmpty(own.Fed) })
}

func (f *fold) isEmpty(column int) bool {
	text, _ := f.policy.Incoming.Cell(column)
	return len(text) == 0
}

// wereApplied reports whether several changes of a key are a replay. Where the
// key ends as it began, only the digest of the file can tell.
func (f *fold) wereApplied(changes *history) (bool, error) {
	first, _ := cutEntry(&f.decoders[0], changes.first)
	last, _ := cutEntry(&f.decoders[1], changes.last)
	// A delete that is ignored leaves no trace to go by.
	if f.job.Deletes == layout.IgnoreDeletes {
		last, _ = cutEntry(&f.decoders[1], changes.lastKept)
	}
	done, err := f.isDone(last)
	if stored := f.job.Stored; !done || err != nil || stored != nil && stored.Applied == f.job.Settings.Applied {
		return done, err
	}
	outcome, _, err := f.check(first, false)
	return outcome != change.Applies, err
}

func (f *fold) step(c *change.Change) error {
	r := f.job
	p := f.policy
	if f.checks && !r.Force {
		done, err := f.isDone(c)
		conflict := ""
		if err == nil {
			_, conflict, err = f.check(c, done)
		}
		if err != nil {
			return err
		}
		if conflict != "" {
			p.Incoming.Load(c.Row())
			return r.source.Info().ErrorAt(c.Meta.Line, fmt.Errorf("conflict: %s %s; diff the tables again, or pass --force to apply it anyway", p.ShowIncomingKey(), conflict))
		}
	}
	at := r.TimeOf(c.Meta.At)
	if f.checks {
		at = p.Expect(decide.Timing{Committed: c.Meta.At, HasOldValues: f.hasOldValues(c)})
	}
	if c.Op == table.Delete {
		p.Remove(at)
		return nil
	}
	changed, err := f.differences(c, c.Row())
	p.Incoming.Load(c.Row())
	p.Upsert(changed, at)
	return err
}
