package rebuild

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/record"
)

// merger makes a row's next version.
type merger struct {
	*Rebuilder
	// row is the result, and changed has its compared columns that differ from the row it replaces.
	row     []byte
	changed []int32
	// matchedOld is set once checkOld has found one of the event's old values in the row.
	matchedOld bool
}

// differs compares a cell of the base's row with the feed's, which the Converter must have loaded.
// Where it reports a difference, it has also converted the feed's.
func (m *merger) differs(place int, row, image *record.Record) (differs bool, text []byte, null bool, err error) {
	own := &m.columns[place]
	if own.pair != none {
		differs, fault := m.matcher.Differs(own.pair, row, image)
		if fault != nil {
			return false, nil, false, fault.Err
		} else if !differs {
			return false, nil, false, nil
		}
	}
	if text, null, err = m.convert(own.fed); err != nil {
		return false, nil, false, err
	}
	// The base may store a value as another kind, and then not find it equal.
	stored, isNull := row.Cell(place)
	return null != isNull || !bytes.Equal(text, stored), text, null, nil
}

func (m *merger) convert(column int) (text []byte, null bool, err error) {
	if text, null, err = m.Converter.Cell(column); err != nil {
		err = fmt.Errorf("column %q: %w", m.Plan.Shape.Schema.Columns[column].Name, err)
	}
	return text, null, err
}

// merge lays the event's new image over previous, the row's last version. replaced is the row
// that its key has so far, which is another after a move. Either may be nil.
func (m *merger) merge(e *event, previous, replaced *record.Record) error {
	layout := m.Plan.Shape.Before.Layout
	m.row = m.row[:0]
	m.changed = m.changed[:0]
	m.Converter.Load(e.After)
	if m.properties.OmitsComputed && previous != nil && len(e.Meta.UnsentAfter) > 0 {
		if err := m.checkUnsent(e, previous); err != nil {
			return err
		}
	}
	for place := 0; place < len(m.columns); place++ {
		isSent := func(place int) bool { return m.columns[place].fed != none && e.HasAfter(m.columns[place].fed) }
		switch own := &m.columns[place]; {
		case isSent(place):
			if err := m.take(place, replaced); err != nil {
				return err
			}
		case previous == nil && own.fed != none:
			return fmt.Errorf("column %q %w", m.Plan.Shape.Schema.Columns[own.fed].Name, ErrUnsent)
		case previous == nil:
			m.row = append(m.row, layout.Null...)
		case previous == replaced:
			first := place
			for place+1 < len(m.columns) && !isSent(place+1) {
				place++
			}
			m.row = append(m.row, previous.Fields(first, place+1)...)
		default:
			m.row = append(m.row, previous.Fields(place, place+1)...)
			if replaced != nil && own.pair != none && !sameCell(previous, replaced, place) {
				m.changed = append(m.changed, int32(place))
			}
		}
		m.row = append(m.row, layout.Delimiter)
	}
	m.row = m.row[:len(m.row)-1]
	return nil
}

// checkUnsent looks for values that are about to be copied down, though the feed may not mean that.
func (m *merger) checkUnsent(e *event, previous *record.Record) error {
	shape := &m.Plan.Shape
	for place := range m.columns {
		own := &m.columns[place]
		if own.pair == none || own.unchecked || e.HasAfter(own.fed) {
			continue
		}
		if text, _ := untagged(&shape.Before.Columns[place], previous, place); len(text) == 0 {
			continue
		}
		name := shape.After.Columns[own.fed].Name
		if e.Meta.UnsentMayBeNull && !m.Force {
			return fmt.Errorf("column %q is NULL in both images, but %s in the row's previous version, so it may have been set to NULL; "+
				"export __$update_mask in hex and all the columns in their order, or pass --ignore %s if the column is computed",
				name, show(&shape.Before.Columns[place], previous, place), display.ShellWord(name))
		}
		if own.isNoted {
			continue
		}
		own.isNoted = true
		m.Notify(fmt.Sprintf("%s: column %q is NULL in both images of an update, and keeps its value; "+
			"if the source computes it, no change of it is captured, so compute it in the target too", shape.After.Name, name))
	}
	return nil
}

func sameCell(a, b *record.Record, place int) bool {
	aText, aNull := a.Cell(place)
	bText, bNull := b.Cell(place)
	return aNull == bNull && bytes.Equal(aText, bText)
}

// take appends a cell that was sent. One that equals the replaced row's keeps that spelling.
func (m *merger) take(place int, replaced *record.Record) (err error) {
	var text []byte
	differs := replaced == nil
	null := false
	own := &m.columns[place]
	if replaced == nil {
		text, null, err = m.convert(own.fed)
		err = cmp.Or(err, m.vet(place, nil))
	} else if !own.isKey {
		differs, text, null, err = m.differs(place, replaced, m.after)
		if differs && own.pair != none {
			m.changed = append(m.changed, int32(place))
			err = m.vet(place, replaced)
		}
	}
	if differs {
		m.row = m.Plan.Shape.Before.Layout.AppendCell(m.row, text, null)
	} else if err == nil {
		m.row = append(m.row, replaced.Fields(place, place+1)...)
	}
	return err
}

// checkOld fails if a row does not have the event's old values.
func (m *merger) checkOld(e *event, row *record.Record) error {
	if e.Before == nil || e.Meta.Filler == change.AnyFiller {
		return nil
	}
	m.Converter.Load(e.Before)
	for place := range m.columns {
		own := &m.columns[place]
		if own.pair == none || own.unchecked || !e.HasBefore(own.fed) {
			continue
		}
		if text, null := m.before.Cell(own.fed); e.Meta.Filler == change.NullFiller && (null || len(text) == 0 && m.Plan.Shape.After.Layout.NullIsEmpty) {
			continue
		}
		differs, _, _, err := m.differs(place, row, m.before)
		if err != nil {
			return err
		}
		if differs && !m.isRespelled(place, row) {
			shape := &m.Plan.Shape
			return m.conflict(fmt.Sprintf("column %q was %s by the feed, but is %s in the row's previous version", shape.Before.Columns[place].Name,
				show(&shape.After.Columns[own.fed], m.before, own.fed), show(&shape.Before.Columns[place], row, place)))
		}
		m.matchedOld = true
	}
	return nil
}
