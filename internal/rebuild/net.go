package rebuild

import (
	"cmp"
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/table"
)

// emitNet emits one change for each key, from its row in the base to its last row.
func (p *replayer) emitNet(ctx context.Context) error {
	state := &p.from
	return p.store.all.each(ctx, func(key Key) error {
		p.store.load(key, state)
		if state.flags&isOwed != 0 {
			return errChanges
		}
		c := &p.change
		p.meta = change.Meta{}
		*c = change.Change{Op: table.Unchanged, Before: p.store.read(state.base), After: p.store.read(state.row), Meta: &p.meta}
		if state.lastChange.at != 0 {
			c.Meta = p.storeDecoder.Decode(p.store.read(state.lastChange)).Meta
		}
		switch state.flags & (live | wasLive) {
		case 0:
			return nil
		case live:
			c.Op = table.Insert
			c.Before = nil
		case wasLive:
			c.Op = table.Delete
			c.After = nil
		default:
			p.baseRow.Load(c.Before)
			p.otherRow.Load(c.After)
			p.changed = p.changed[:0]
			for index := range p.columns {
				if p.columns[index].pair != none && !sameCell(p.baseRow, p.otherRow, index) {
					p.changed = append(p.changed, int32(index))
					c.Op = table.Update
					c.Changed = p.changed
				}
			}
		}
		return p.Emit(key, c)
	})
}

var errChanges = errors.New("the events change the base")

// AlreadyApplied reports whether the base is already as the events would leave it. It follows a Replay that
// met a conflict, and is for a base that cannot remember which records it was given.
func (r *Rebuilder) AlreadyApplied(ctx context.Context) (bool, error) {
	var state entry
	err := r.store.all.each(ctx, func(key Key) error {
		r.store.load(key, &state)
		state.rewind()
		r.store.save(key, &state)
		return nil
	})
	p := r.newReplayer(ReplayOptions{Net: true, Emit: func(_ Key, c *change.Change) error {
		if c.Op != table.Unchanged {
			return errChanges
		}
		return nil
	}})
	p.force = true
	p.rejects = nil
	p.toleratesMissing = true
	fault := p.run(ctx)
	return fault == nil, cmp.Or(err, ctx.Err(), r.store.failure())
}

// owe notes that an event which was passed over would have left a row under a key.
func (p *replayer) owe(key Key, state *entry) {
	state.flags |= isOwed
	p.store.save(key, state)
	if p.truncates {
		p.err = cmp.Or(p.err, p.liveKeys.add(key))
	}
}

// forgive notes that an event takes a key's row away, so that the base is right to lack it.
func (p *replayer) forgive(key Key, state *entry) {
	if state.flags&isOwed != 0 {
		state.flags &^= isOwed
		p.store.save(key, state)
	}
}
