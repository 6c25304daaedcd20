package equality

import "github.com/rowdrift/rowdrift/internal/record"

// Differs is Changed for one column outside the key, given by its index among the
// Pairs that are not in the key.
func (m *Matcher) Differs(pair int, older, newer *record.Record) (bool, *Fault) {
	rule := &m.plan.payload[pair]
	cells := [2]cell{rule.cell(Old, older), rule.cell(New, newer)}
	same := string(cells[Old].text) == string(cells[New].text)
	if rule.verbatim {
		return !same || cells[Old].null != cells[New].null && !rule.nullIsEmpty, nil
	}
	if same && cells[Old].null == cells[New].null && cells[Old].kind == cells[New].kind && rule.readsAlike(false) {
		return false, nil
	}
	equal := m.equal(rule, cells)
	if fault := m.fault; fault.Err != nil {
		m.fault = Fault{}
		return false, new(fault)
	}
	return !equal, nil
}
