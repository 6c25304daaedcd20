package local

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// joiner compares one pair of partitions at a time. It belongs to one goroutine.
type joiner struct {
	*comparison
	results  *joinResults
	memory   int64
	keys     keyTable
	matcher  *equality.Matcher
	old, new *record.Record
	// sortable and omitted have yet to go to the results.
	sortable []byte
	omitted  int64
}

func (c *comparison) newJoiner(results *joinResults, memory int64) *joiner {
	return &joiner{
		comparison: c, results: results, memory: memory, matcher: c.plan.NewMatcher(),
		old: c.plan.NewRecord(equality.Old), new: c.plan.NewRecord(equality.New),
	}
}

func (j *joiner) join(sides [2]*spill.Partitions, index uint8) error {
	j.keys.reset()
	err := readEntries(sides[equality.Old], index, j.addOld)
	if err == nil {
		err = readEntries(sides[equality.New], index, j.matchNew)
	}
	if err == nil && j.keys.unmatched > 0 {
		err = j.sendDeletes(sides[equality.Old], index)
	}
	if errors.Is(err, errNoted) {
		return nil
	}
	return err
}

func (j *joiner) addOld(e *entry) error {
	state := j.keys.find(uint32(j.hash(e.key)), e, true)
	state.rows++
	if state.rows > 1 && j.plan.Keyed() {
		return j.repeated(equality.Old, e, state.line)
	}
	j.keys.unmatched++
	return nil
}

func (j *joiner) matchNew(e *entry) error {
	keyed := j.plan.Keyed()
	state := j.keys.find(uint32(j.hash(e.key)), &entry{key: e.key}, keyed)
	var oldLine int64
	if keyed {
		if state.seen {
			return j.repeated(equality.New, e, state.line)
		}
		oldLine = state.line
		state.seen = true
		state.line = e.line
	}
	if state == nil || state.matched == state.rows {
		return j.send(e.line, &change.Change{Op: table.Insert, After: e.record})
	}
	state.matched++
	j.keys.unmatched--
	change := change.Change{Op: table.Update, Before: j.keys.record(state), After: e.record}
	if !j.plan.SameSpelling || !bytes.Equal(change.Before, change.After) {
		j.old.Load(change.Before)
		j.new.Load(change.After)
		var fault *equality.Fault
		change.Changed, fault = j.matcher.Changed(j.old, j.new)
		if fault != nil {
			return j.note(equality.New, e.line, j.place(fault, oldLine, e.line))
		}
	}
	if len(change.Changed) == 0 {
		change.Op = table.Unchanged
		if !j.Unchanged {
			j.omitted++
			return nil
		}
	}
	return j.send(e.line, &change)
}

// sendDeletes reads the old rows again only for a multiset, of whose equal rows the table keeps one.
func (j *joiner) sendDeletes(old *spill.Partitions, index uint8) error {
	if !j.plan.Keyed() {
		return readEntries(old, index, j.deleteUnmatched)
	}
	for i := range j.keys.states {
		if state := &j.keys.states[i]; state.matched < state.rows {
			if err := j.send(state.line, &change.Change{Op: table.Delete, Before: j.keys.record(state)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteUnmatched lets the first rows of each key be the ones that were matched.
func (j *joiner) deleteUnmatched(e *entry) error {
	if state := j.keys.find(uint32(j.hash(e.key)), e, false); state.matched > 0 {
		state.matched--
		return nil
	}
	return j.send(e.line, &change.Change{Op: table.Delete, Before: e.record})
}

func (j *joiner) repeated(side equality.Side, e *entry, firstLine int64) error {
	return j.note(side, e.line, j.plan.DuplicateKey(side, e.key, firstLine, e.line))
}

// errNoted ends a join whose failure is in the results.
var errNoted = errors.New("the join has failed")

// note keeps the failure that showed on a line, unless an earlier line has one.
func (j *joiner) note(side equality.Side, line int64, err error) error {
	j.results.Lock()
	defer j.results.Unlock()
	if earliest := &j.results.failures[side]; earliest.err == nil || line < earliest.line {
		*earliest = failure{line, err}
	}
	return errNoted
}

func (j *joiner) send(line int64, change *change.Change) error {
	if j.results.sorter == nil {
		return nil
	}
	place := uint64(line)
	if change.Op == table.Delete {
		place |= 1 << 63
	}
	var order [8]byte
	binary.BigEndian.PutUint64(order[:], place)
	j.sortable = stream.AppendSortable(j.sortable, order[:], change)
	if len(j.sortable) >= j.Limits.BlockSize {
		return j.flush()
	}
	return nil
}

func (j *joiner) flush() error {
	sorter := j.results.sorter
	if sorter == nil {
		return nil
	}
	j.results.Lock()
	defer j.results.Unlock()
	sorter.Omitted += j.omitted
	err := sorter.Add(j.sortable)
	j.sortable = j.sortable[:0]
	j.omitted = 0
	return err
}
