package local

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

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
	hashes   []uint64
	matcher  *equality.Matcher
	old, new *record.Record
	// sortable and omitted buffer the changes and the count of unchanged rows until flush.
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
	if j.results.sorter == nil {
		if differ, err := j.hashesDiffer(sides[equality.New], index); differ || err != nil {
			return err
		}
	}
	j.keys.reset()
	err := readEntries(sides[equality.Old], index, j.addOld)
	if err == nil {
		err = readEntries(sides[equality.New], index, j.matchNew)
	}
	if err == nil && j.keys.unmatched > 0 {
		err = j.sendDeletes(sides[equality.Old], index)
	}
	if errors.Is(err, errRecorded) {
		return nil
	}
	return err
}

// hashesDiffer reports whether no two keys of a partition have the same hash, which proves that none repeats. That
// is the usual case, and takes less than a join.
func (j *joiner) hashesDiffer(keys *spill.Partitions, index uint8) (differ bool, err error) {
	entries, _ := keys.Size(index)
	size := 2 << bits.Len64(uint64(entries))
	if int64(size)*8 > j.memory/2 {
		return false, nil
	}
	j.hashes = append(j.hashes[:0], make([]uint64, size)...)
	hashes := j.hashes
	differ = true
	err = readEntries(keys, index, func(e *entry) error {
		// 0 is a free slot.
		hash := j.hash(e.key) | 1
		for slot := int(hash>>1) & (size - 1); differ; slot = (slot + 1) & (size - 1) {
			if hashes[slot] == 0 {
				hashes[slot] = hash
				break
			}
			differ = hashes[slot] != hash
		}
		return nil
	})
	return differ, err
}

func (j *joiner) addOld(e *entry) error {
	state := j.keys.find(uint32(j.hash(e.key)), e, true)
	state.rows++
	if state.rows > 1 && j.plan.Keyed() {
		return j.duplicateKey(equality.Old, e, state.line)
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
			return j.duplicateKey(equality.New, e, state.line)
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
	return j.sendPair(j.keys.record(state), e.record, oldLine, e.line)
}

// sendPair compares two rows of one key.
func (j *joiner) sendPair(before, after []byte, oldLine, newLine int64) error {
	c := change.Change{Op: table.Update, Before: before, After: after}
	if !j.plan.SameBytesAreEqual || !bytes.Equal(c.Before, c.After) {
		j.old.Load(c.Before)
		j.new.Load(c.After)
		var fault *equality.Fault
		c.Changed, fault = j.matcher.Changed(j.old, j.new)
		if fault != nil {
			return j.recordFailure(equality.New, newLine, j.faultError(fault, oldLine, newLine))
		}
	}
	if len(c.Changed) == 0 {
		c.Op = table.Unchanged
		if !j.Unchanged {
			j.omitted++
			return nil
		}
	}
	return j.send(newLine, &c)
}

// sendDeletes sends the partition's unmatched old rows. Without a key it has to read them again, because keyTable
// keeps only one of several equal rows.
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

// deleteUnmatched takes the first of several equal rows for the matched ones, and deletes the rest, as the indexed
// join does.
func (j *joiner) deleteUnmatched(e *entry) error {
	if state := j.keys.find(uint32(j.hash(e.key)), e, false); state.matched > 0 {
		state.matched--
		return nil
	}
	return j.send(e.line, &change.Change{Op: table.Delete, Before: e.record})
}

func (j *joiner) duplicateKey(side equality.Side, e *entry, firstLine int64) error {
	return j.recordFailure(side, e.line, j.plan.DuplicateKey(side, e.key, firstLine, e.line))
}

// errRecorded ends the join of one partition after recordFailure. The other partitions go on, since they may fail on
// an earlier line.
var errRecorded = errors.New("the join has failed")

// recordFailure keeps the failure with the lowest line on each side, so that the error does not depend on the order
// of the joins.
func (j *joiner) recordFailure(side equality.Side, line int64, err error) error {
	j.results.Lock()
	defer j.results.Unlock()
	if earliest := &j.results.failures[side]; earliest.err == nil || line < earliest.line {
		*earliest = failure{line, err}
	}
	return errRecorded
}

func (j *joiner) send(line int64, c *change.Change) error {
	if j.results.sorter == nil {
		return nil
	}
	position := uint64(line)
	if c.Op == table.Delete {
		position |= 1 << 63
	}
	var order [8]byte
	binary.BigEndian.PutUint64(order[:], position)
	j.sortable = stream.AppendSortable(j.sortable, order[:], c)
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
