package decide

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

var errNull = errors.New("is NULL, which the target does not allow; correct the row or change the column. An empty CSV cell is NULL, unless --null names another marker")

// End appends the actions for the key. order is the row's place in a file.
func (p *Policy) End(dst []byte, order int64) []byte {
	p.setDigests()
	p.noteKeyTime()
	for i, row := range p.versions[:p.count] {
		isStored := p.IsStored && i == 0
		gone := p.ended && p.Settings.SCD != 2
		op := Insert
		switch {
		case gone && !isStored, isStored && !gone && !p.altered && !p.IsFile:
			continue
		case gone:
			op = Remove
		case isStored && !p.altered:
			op = keep
		case isStored:
			op = Update
		case p.Settings.SCD == 2 && !p.wasStored && p.Found.Exists:
			op = Reopen
		}
		dst = p.appendAction(dst, op, order, row)
	}
	if p.err != nil {
		key := p.ShowKey(p.versions[0])
		if !p.IsStored && p.whole == nil {
			key = p.ShowIncomingKey()
		}
		return appendFailure(dst, fmt.Errorf("%s: %w", key, p.err))
	}
	return dst
}

func (p *Policy) setDigests() {
	for i, all := 0, p.count; i < all && p.Hash != layout.None; i++ {
		var room [layout.DigestDigits]byte
		digest := layout.CellOf(&p.arena, &p.Columns[p.Hash].Column, table.Text, p.appendDigest(room[:0], p.Decisions, p.versions[i]))
		p.count = i + 1
		p.set(p.Hash, digest)
		p.count = all
	}
}

func (p *Policy) appendAction(dst []byte, op Operation, order int64, row []layout.Cell) []byte {
	if p.IsFile {
		p.spelled = p.AppendRow(p.spelled[:0], row)
		return AppendAction(dst, op, order, p.spelled)
	}
	// One look at a whole row is cheaper than one at each cell, and a row tends to be like the last.
	if bytes.IndexByte(p.spelled, '"') >= 0 || !record.IsBare(p.spell(op, row, false), len(row)) {
		p.spell(op, row, true)
	}
	return AppendAction(dst, op, p.NullsOf(row), p.spelled[1:])
}

// spell fits a row to its columns. Without quoting, the result is a record only if it is bare.
func (p *Policy) spell(op Operation, row []layout.Cell, quoting bool) []byte {
	spelled := p.spelled[:0]
	for place, c := range row {
		column := &p.Columns[place]
		spelled = append(spelled, ',')
		switch {
		case op == Remove && !column.IsKey:
		case !c.Set && column.NotNull && column.Fed != layout.None:
			p.fail(place, errNull)
		case c.Set:
			start := len(spelled)
			fitted, err := p.fit(spelled, &column.Column, c.Text)
			if err != nil {
				p.fail(place, fmt.Errorf("%s %w", c.Show(&column.Column), err))
				continue
			}
			spelled = fitted
			if quoting || len(spelled) == start {
				p.text = append(p.text[:0], spelled[start:]...)
				spelled = record.AppendCell(spelled[:start], p.text, false)
			}
		}
	}
	p.spelled = spelled
	return spelled[1:]
}

// ShowIncomingKey names the key as the source has it.
func (p *Policy) ShowIncomingKey() string {
	row := make([]layout.Cell, len(p.Columns))
	for _, place := range p.Key {
		if kind, text, isNull := p.Incoming.Typed(p.Columns[place].Fed); !isNull {
			row[place] = layout.CellOf(&p.arena, &p.Columns[place].Column, kind, text)
		}
	}
	return p.ShowKey(row)
}

// NoteKey adds the key of a source's row to those that are to be looked up in the target.
func (p *Policy) NoteKey(keys *Actions, row []byte) error {
	p.Begin(nil, false)
	p.addVersion()
	p.Incoming.Load(row)
	for _, place := range p.Key {
		p.take(place)
	}
	return p.noteLast(keys)
}

// NoteStoredKey is noteKey for a row of the target.
func (p *Policy) NoteStoredKey(keys *Actions, row []byte) error {
	p.Begin(nil, false)
	p.storedRow.Load(row)
	layout.ReadRow(p.addVersion(), p.storedRow)
	return p.noteLast(keys)
}

// noteLast leaves out a key that the target could not hold, and so does not have.
func (p *Policy) noteLast(keys *Actions) error {
	if p.IsFile {
		return nil
	}
	p.encoded = p.appendAction(p.encoded[:0], Remove, 0, p.Last())
	if p.err != nil {
		return nil
	}
	return keys.Add(p.encoded, true)
}

// Finish collects the actions for the key, from the goroutine that collects.
func (p *Policy) Finish(order int64) error {
	p.encoded = p.End(p.encoded[:0], order)
	return p.Collect(p.encoded)
}

// HeldForKey is about the most that is kept in memory of one key's changes, and of its versions.
const HeldForKey = 64 << 10

// Shed collects the closed versions of a key that has come to hold much, and frees what only they needed.
func (p *Policy) Shed(order int64) error {
	const cellSize = 32
	if p.count == 0 || len(p.arena)+p.count*len(p.Columns)*cellSize < HeldForKey+2*p.kept {
		return nil
	}
	last := p.count - 1
	if last > 0 {
		p.count = last
		if err := p.Finish(order); err != nil {
			return err
		}
		p.versions[0], p.versions[last] = p.versions[last], p.versions[0]
		p.count = 1
		p.IsStored = false
	}
	p.freed = p.freed[:0]
	for place, c := range p.Last() {
		p.freed = append(p.freed, c.Text...)
		p.Last()[place].Text = p.freed[len(p.freed)-len(c.Text):]
	}
	p.arena, p.freed = p.freed, p.arena
	p.kept = len(p.arena) + len(p.Columns)*cellSize
	return nil
}
