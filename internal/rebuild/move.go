package rebuild

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// One statement can swap keys or shift them along, so a row may arrive at a key whose own
// row has yet to leave. That row is displaced, and must leave within the same commit.

// move carries out an update that changes the key.
func (p *replayer) move(e *event) error {
	previous, wasDisplaced := p.leaving(e)
	replaced := p.rowOf(&p.to, p.other)
	isTaken := p.to.flags&live != 0
	if previous == nil {
		return p.moveNothing(e, replaced, isTaken)
	}
	if err := p.check(table.Delete, change.Found{Live: true}, previous); err != nil {
		return err
	}
	displaces := isTaken && p.to.flags&leaves != 0
	isBlocked := isTaken && (!displaces || p.to.flags&isDisplaced != 0)
	if p.check(table.Insert, change.Found{Live: isBlocked}, nil) != nil {
		return p.conflict("the row moves to a key that another row has")
	}
	if err := p.merge(e, previous, replaced); err != nil {
		return err
	}
	if displaces {
		if p.to.flags&isDisplaced == 0 {
			p.displaced++
		}
		p.to.flags |= isDisplaced
		displacement := change.Change{Op: table.Delete, Before: replaced.Raw, Meta: e.Meta}
		p.scratch = displacement.Append(p.scratch[:0])
		p.store.write(&p.to.displaced, p.scratch)
	}
	p.leave(e, previous, wasDisplaced)
	p.arrive(e.to, &p.to, replaced)
	return nil
}

// moveNothing is move for a row that is not at its old key, which is right if it has moved already.
func (p *replayer) moveNothing(e *event, replaced *record.Record, isTaken bool) error {
	var previous *record.Record
	if isTaken {
		previous = replaced
	}
	switch err := p.merge(e, previous, replaced); {
	case err == nil && (p.Force || isTaken && len(p.changed) == 0):
		p.arrive(e.to, &p.to, replaced)
	case p.overlooks:
	case p.Force:
		return err
	default:
		return p.missing()
	}
	return nil
}

// leaving returns the row that an event takes away from its key, or nil.
func (p *replayer) leaving(e *event) (_ *record.Record, wasDisplaced bool) {
	if p.from.flags&isDisplaced != 0 {
		displacement := p.storeDecoder.Decode(p.store.read(p.from.displaced))
		p.older.Load(displacement.Before)
		if displacement.Meta.At.Equal(e.Meta.At) && p.checkOld(e, p.older) == nil {
			return p.older, true
		}
	}
	if p.from.flags&live == 0 {
		return nil, false
	}
	return p.rowOf(&p.from, p.older), false
}

func (p *replayer) leave(e *event, row *record.Record, wasDisplaced bool) {
	if !wasDisplaced {
		p.depart(e.from, &p.from, row.Raw)
		return
	}
	p.displaced--
	p.from.flags &^= isDisplaced
	p.store.save(e.from, &p.from)
}

// findDisplaced fails for a row that never left. By then it cannot be set aside.
func (p *replayer) findDisplaced(ctx context.Context) error {
	if p.Force || p.DeletesUnmarked {
		return nil
	}
	return p.store.all.each(ctx, func(key Key) error {
		p.store.load(key, &p.from)
		if p.from.flags&isDisplaced == 0 {
			return nil
		}
		displacement := p.storeDecoder.Decode(p.store.read(p.from.displaced))
		p.older.Load(displacement.Before)
		shape := &p.Plan.Shape
		name := ""
		for _, column := range p.key {
			place := shape.Before.Cells[column]
			name += fmt.Sprintf(", %s=%s", shape.Before.Columns[place].Name, show(&shape.Before.Columns[place], p.older, place))
		}
		return p.Plan.Tables[equality.New].ErrorAt(displacement.Meta.Line, p.conflict("a row moves to key "+name[2:]+", which another row has and does not leave in that commit"))
	})
}
