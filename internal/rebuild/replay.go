package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// Pass is one replay of the events.
type Pass struct {
	// Skips, if set, tells the events to leave out, by their number from 1.
	Skips func(number int64) bool
	// Emit takes each change.
	Emit func(*Change) error
	// Net gives only one change for each key, at the end.
	Net bool

	// overlooks is set to take a missing row for one that a later event deletes or has moved.
	overlooks bool
}

type replayer struct {
	merger
	Pass
	event event
	// from and to are the states of the event's keys.
	from, to entry
	change   Change
	// living has at least the keys that have a row, if the feed truncates.
	living *keyList
	// displaced counts the rows that have yet to move away.
	displaced int64
	// hasChanged is set once any row has.
	hasChanged bool
	scratch    []byte
	// err stops the run, whereas an event's fault may only set it aside.
	err error
}

// Replay passes on the changes in order.
func (r *Rebuilder) Replay(ctx context.Context, pass Pass) error {
	p := &replayer{merger: merger{Rebuilder: r}, Pass: pass, living: newKeyList(r.Limits)}
	defer func() { p.living.Close() }()
	if r.Held != nil {
		if err := r.Held.begin(r.facts, r.Force); err != nil {
			return r.Plan.Tables[equality.New].ErrorAt(0, err)
		}
	}
	if r.truncates {
		p.err = r.store.all.each(ctx, p.living.add)
	}
	prefetch := r.store.newPrefetcher()
	r.events.Preview = func(spelled []byte) { prefetch(Key(le.Uint64(spelled[1:]))) }
	err := r.events.Each(ctx, func(_, spelled []byte) error {
		e := &p.event
		e.decode(spelled)
		if p.Skips != nil && p.Skips(e.number) {
			if !p.followsChange(e) {
				return nil
			}
			if !p.Force {
				return r.errorAt(e, errOvertaken)
			}
		}
		if fault := p.step(ctx, e); fault != nil && r.Rejects != nil {
			r.reject(e, fault)
		} else if fault != nil {
			return r.errorAt(e, fault)
		}
		return cmp.Or(p.err, r.store.rows.Err())
	})
	if err == nil && p.displaced > 0 {
		err = p.findDisplaced(ctx)
	}
	if err == nil && p.Net {
		err = p.emitNet(ctx)
	}
	if err = cmp.Or(r.store.failure(), err); err != nil {
		return err
	}
	if r.upserts > 0 {
		r.Notify(fmt.Sprintf("%s: inserted the whole rows of %s that found none in %s; unless a snapshot is under way, check that no earlier window is missing",
			r.Plan.Shape.After.Name, display.Counted(r.upserts, "update"), r.Plan.Shape.Before.Name))
	}
	return r.Rejects.flush()
}

var errOvertaken = errors.New("the target has had this record, but an earlier one of its key is not known to have been applied, and would undo it; " +
	"start the feed where the last window ended, or pass --force to apply both")

// followsChange reports whether the run has changed the row of an event that was applied before. That happens
// where a feed repeats windows whose positions interleave, of which only some are then recognised.
func (p *replayer) followsChange(e *event) bool {
	if !p.facts.KeysArriveInOrder {
		return false
	}
	if e.op == feed.Truncate {
		return p.hasChanged
	}
	for _, key := range []Key{e.from, e.to} {
		if key == 0 {
			continue
		}
		p.store.load(key, &p.from)
		if p.from.flags&isChanged != 0 {
			return true
		}
	}
	return false
}

// step carries out an event, or returns its fault and changes nothing.
func (p *replayer) step(ctx context.Context, e *event) error {
	p.matchedOld = false
	switch {
	case len(e.fault) > 0:
		return errors.New(string(e.fault))
	case e.op == feed.Truncate:
		p.truncate(ctx)
		return nil
	}
	p.store.load(e.from, &p.from)
	if e.to != e.from {
		p.store.load(e.to, &p.to)
	} else {
		p.to.flags = 0
	}
	if (p.from.flags|p.to.flags)&setAside != 0 {
		return errFollows
	}
	if err := p.admit(e); err != nil {
		return err
	}
	p.loadImages(e)
	switch {
	case e.op == feed.Delete:
		return p.delete(e)
	case e.to != e.from:
		return p.move(e)
	}
	return p.put(e)
}

// rowOf loads the row that a key has or, if the base keeps it, had. It is nil without one.
func (p *replayer) rowOf(state *entry, into *record.Record) *record.Record {
	if state.flags&live == 0 && (!p.KeepsDeleted || state.row.at == 0) {
		return nil
	}
	into.Load(p.store.read(state.row))
	return into
}

func (p *replayer) missing() error {
	return p.conflict("the row to update is not in " + p.Plan.Shape.Before.Name)
}

// put inserts or updates a row under one key.
func (p *replayer) put(e *event) error {
	state := &p.from
	replaced := p.rowOf(state, p.older)
	previous := replaced
	isLive := state.flags&live != 0
	if !isLive {
		previous = nil
		if e.op == feed.Update && !p.Force && !p.mayComeFirst(e, state) {
			return p.missing()
		}
	}
	if err := p.merge(e, previous, replaced); err != nil {
		if p.overlooks && !isLive {
			return nil
		}
		return err
	}
	// A row that is already as the event leaves it is no conflict.
	if isLive && !p.Force && len(p.changed) > 0 {
		if e.op == feed.Insert && !p.Stale {
			return p.conflict("the row to insert is already in " + p.Plan.Shape.Before.Name + ", with other values")
		}
		if err := p.checkOld(e, previous); err != nil {
			return err
		}
	}
	if !isLive && e.op == feed.Update && !p.Force {
		p.upserts++
	}
	p.arrive(e.from, state, replaced)
	return nil
}

// mayComeFirst reports whether an update is a whole row, of a key that is not known to have been deleted.
func (p *replayer) mayComeFirst(e *event, state *entry) bool {
	return p.facts.UpdatesAreWhole && state.row.at == 0 && !slices.Contains(e.after.Unsent, true)
}

// arrive makes the merged row a key's.
func (p *replayer) arrive(key Key, state *entry, replaced *record.Record) {
	switch {
	case state.flags&live == 0:
		p.emit(key, state, table.Insert, nil, p.row)
		if p.truncates {
			p.err = cmp.Or(p.err, p.living.add(key))
		}
	case len(p.changed) == 0:
		p.emit(key, state, table.Unchanged, replaced.Raw, p.row)
	default:
		p.emit(key, state, table.Update, replaced.Raw, p.row)
	}
	state.flags |= live
	p.store.write(&state.row, p.row)
	p.store.save(key, state)
}

// depart ends a key's row.
func (p *replayer) depart(key Key, state *entry, row []byte) {
	p.emit(key, state, table.Delete, row, nil)
	state.flags &^= live
	p.store.save(key, state)
}

func (p *replayer) delete(e *event) error {
	row, wasDisplaced := p.leaving(e)
	if row == nil {
		p.Absent++
		return nil
	}
	if !p.Force {
		if err := p.checkOld(e, row); err != nil {
			return err
		}
	}
	p.leave(e, row, wasDisplaced)
	return nil
}

func (p *replayer) truncate(ctx context.Context) {
	living := p.living
	defer living.Close()
	p.living = newKeyList(p.Limits)
	p.err = living.each(ctx, func(key Key) error {
		p.store.load(key, &p.from)
		if p.from.flags&live != 0 {
			p.depart(key, &p.from, p.store.read(p.from.row))
		}
		return p.err
	})
}

func (p *replayer) emit(key Key, state *entry, op table.Op, before, after []byte) {
	e := &p.event
	if op != table.Unchanged {
		state.flags |= isChanged
		p.hasChanged = true
	}
	if p.Net {
		if op != table.Unchanged {
			p.scratch = append(e.commit.append(p.scratch[:0]), e.position...)
			p.store.write(&state.commit, p.scratch)
		}
		return
	}
	p.change = Change{Key: key, Op: op, Before: before, After: after, At: e.commit.time(), Position: e.position, Line: e.commit.line, HasOldValues: p.matchedOld}
	p.change.ExpectedRow = op == table.Insert && e.op == feed.Update && e.from == e.to
	if op == table.Update {
		p.change.Changed = p.changed
	}
	if p.err == nil {
		p.err = p.Emit(&p.change)
	}
}
