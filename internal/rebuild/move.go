package rebuild

import (
	"context"
	"strings"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// move applies an update that changes the key. It emits a delete of the old key and an insert
// of the new one, whose unsent cells are copied down from the old key's row.
//
// One statement can swap keys or shift them along, so a row may arrive at a key before the row
// that is there has left. Given the rows 1=a and 2=b, UPDATE t SET id = id + 1 may be logged as:
//
//	1 → 2    emits delete 1, and update 2 from b to a; row b is now displaced
//	2 → 3    moves the displaced row b rather than a, and emits insert 3=b
//
// A row can be displaced only from a key that some event of the feed vacates. It must leave with
// the same commit time, in an event whose old values it has; checkDisplaced fails if it never does.
func (p *replayer) move(e *event) error {
	previous, wasDisplaced := p.leaving(e)
	replaced := p.rowOf(&p.to, p.otherRow)
	isTaken := p.to.flags&live != 0
	if previous == nil {
		return p.moveMissing(e, replaced, isTaken)
	}
	if err := p.check(table.Delete, change.Found{Live: true}, previous); err != nil {
		return err
	}
	displaces := isTaken && p.to.flags&isVacated != 0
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

// moveMissing is move for a row that is not at its old key. That is no conflict if it has moved already.
func (p *replayer) moveMissing(e *event, replaced *record.Record, isTaken bool) error {
	var previous *record.Record
	if isTaken {
		previous = replaced
	}
	err := p.merge(e, previous, replaced)
	switch {
	case err == nil && (p.force || isTaken && len(p.changed) == 0):
		p.arrive(e.to, &p.to, replaced)
	case p.toleratesMissing:
		p.owe(e.to, &p.to)
	case p.force:
		return err
	default:
		return p.missing()
	}
	return nil
}

// leaving returns the row that a delete or a move takes from its key, or nil. A displaced row goes first.
func (p *replayer) leaving(e *event) (_ *record.Record, wasDisplaced bool) {
	if p.from.flags&isDisplaced != 0 {
		displacement := p.storeDecoder.Decode(p.store.read(p.from.displaced))
		p.baseRow.Load(displacement.Before)
		if displacement.Meta.At.Equal(e.Meta.At) && p.checkOld(e, p.baseRow) == nil {
			return p.baseRow, true
		}
	}
	if p.from.flags&live == 0 {
		return nil, false
	}
	return p.rowOf(&p.from, p.baseRow), false
}

// leave removes the row that leaving returned. A displaced row has been replaced already, so nothing is emitted for it.
func (p *replayer) leave(e *event, row *record.Record, wasDisplaced bool) {
	if !wasDisplaced {
		p.depart(e.from, &p.from, row.Raw)
		return
	}
	p.displaced--
	p.from.flags &^= isDisplaced
	p.store.save(e.from, &p.from)
}

// checkDisplaced fails if a displaced row never left. It is too late by then to reject the event that displaced it.
func (p *replayer) checkDisplaced(ctx context.Context) error {
	if p.force || p.options.DeletesUnmarked {
		return nil
	}
	return p.store.all.each(ctx, func(key Key) error {
		p.store.load(key, &p.from)
		if p.from.flags&isDisplaced == 0 {
			return nil
		}
		displacement := p.storeDecoder.Decode(p.store.read(p.from.displaced))
		p.baseRow.Load(displacement.Before)
		var cells []string
		for _, column := range p.key {
			index := p.baseSide.Cells[column]
			cells = append(cells, p.baseSide.Columns[index].Name+"="+showCell(&p.baseSide.Columns[index], p.baseRow, index))
		}
		problem := "a row moves to key " + strings.Join(cells, ", ") + ", which another row has and does not leave in that commit"
		return p.plan.Tables[equality.New].ErrorAt(displacement.Meta.Line, p.conflict(problem))
	})
}
