package equality

import (
	"encoding/binary"
	"slices"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// Matcher applies a Plan to records. It belongs to one goroutine.
type Matcher struct {
	plan    *Plan
	scratch [2][]byte
	changed []int32
	fault   Fault
	// differ and differences belong to CompareUnsplit.
	differ      record.Differ
	differences []difference
	// isExact turns the tolerances off.
	isExact bool
}

// Fault is a cell that cannot be compared until an option says how to read it.
type Fault struct {
	Side Side
	Err  error
}

// NewMatcher returns a Matcher for one goroutine.
func (p *Plan) NewMatcher() *Matcher {
	return &Matcher{plan: p, changed: make([]int32, len(p.payload)+len(p.alwaysCompared))}
}

// NewExactMatcher returns a Matcher that applies all rules but the tolerances.
func (p *Plan) NewExactMatcher() *Matcher {
	m := p.NewMatcher()
	m.isExact = true
	return m
}

// NewRecord returns a Record for one side's rows.
func (p *Plan) NewRecord(side Side) *record.Record { return record.New(&p.Tables[side].Layout) }

// KeyCells returns how many leading cells of a side's records hold the key.
func (p *Plan) KeyCells(side Side) (cells int) {
	for i := range p.identity {
		cells = max(cells, p.identity[i].cells[side]+1)
	}
	return cells
}

// AppendKey appends bytes that are the same for two rows exactly when their keys
// are equal. Each cell is its length plus one and its text, or 0 for NULL, so
// that no value can slide into the next. Without a key, the whole row is the key.
func (m *Matcher) AppendKey(dst []byte, side Side, row *record.Record) []byte {
	for i := range m.plan.identity {
		text, null := m.plan.identity[i].key(side, row, &m.scratch[side])
		if null {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(text))+1), text...)
		}
	}
	return dst
}

// SameKey reports whether AppendKey gives the same bytes for two rows.
func (m *Matcher) SameKey(older, newer *record.Record) bool {
	for i := range m.plan.identity {
		r := &m.plan.identity[i]
		if r.sameTextIsEqual && string(r.cell(Old, older).text) == string(r.cell(New, newer).text) {
			continue
		}
		oldText, oldNull := r.key(Old, older, &m.scratch[Old])
		newText, newNull := r.key(New, newer, &m.scratch[New])
		if oldNull != newNull || !oldNull && string(oldText) != string(newText) {
			return false
		}
	}
	return true
}

// Changed returns the columns in which two rows with the same key differ, valid until the next call. After a fault,
// the whole comparison must fail.
func (m *Matcher) Changed(older, newer *record.Record) ([]int32, *Fault) {
	payload := m.plan.payload
	suspects := record.Suspects(older, newer, m.plan.payloadCells, m.changed)
	if len(m.plan.alwaysCompared) > 0 {
		suspects = m.addAlwaysCompared(suspects)
	}
	changed := suspects[:0]
	for _, suspect := range suspects {
		rule := &payload[suspect]
		if rule.verbatim {
			oldText, oldNull := older.Cell(rule.cells[Old])
			newText, newNull := newer.Cell(rule.cells[New])
			if oldNull != newNull && !rule.nullIsEmpty || string(oldText) != string(newText) {
				changed = append(changed, int32(rule.column))
			}
			continue
		}
		if !m.equal(rule, [2]cell{rule.cell(Old, older), rule.cell(New, newer)}) {
			changed = append(changed, int32(rule.column))
		}
		if fault := m.fault; fault.Err != nil {
			m.fault = Fault{}
			return nil, new(fault)
		}
	}
	return changed, nil
}

func (m *Matcher) addAlwaysCompared(suspects []int32) []int32 {
	sure := len(suspects)
	for _, index := range m.plan.alwaysCompared {
		if !m.plan.payload[index].readsAlike(false) {
			suspects = append(suspects, index)
		}
	}
	if sure > 0 && len(suspects) > sure {
		slices.Sort(suspects)
		suspects = slices.Compact(suspects)
	}
	return suspects
}

// DuplicateKey returns the error for a key from AppendKey that appears on two lines of one side.
func (p *Plan) DuplicateKey(side Side, key []byte, first, second int64) *table.DuplicateKeyError {
	info := p.Tables[side]
	err := &table.DuplicateKeyError{Table: info.Name, Side: info.Side, Unit: info.Unit}
	if info.Unit != "" {
		err.Lines = [2]int64{first, second}
	}
	if info.Unit != "" && info.Locate != nil {
		for i, line := range err.Lines {
			err.Files[i], err.Lines[i] = info.Locate(line)
		}
	}
	for _, rule := range p.identity {
		column := p.Tables[side].Columns[rule.cells[side]]
		tag, start := binary.Uvarint(key)
		value := table.Null()
		key = key[start:]
		if tag > 0 {
			value = rule.keyValue(key[:tag-1])
			key = key[tag-1:]
		}
		err.Columns = append(err.Columns, column.Name)
		err.Key = append(err.Key, value)
	}
	err.InHistory = info.IsHistoryBy(err.Columns)
	return err
}
