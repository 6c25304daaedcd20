package local

import (
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/table"
)

// rise follows a series of ranks, to tell whether each is above the one before. No key then repeats among them.
type rise struct {
	first, last       uint64
	hasAny, hasFallen bool
}

func (r *rise) add(rank uint64) { r.join(rise{first: rank, last: rank, hasAny: true}) }

// join continues the series with another.
func (r *rise) join(next rise) {
	switch {
	case !next.hasAny:
	case !r.hasAny:
		*r = next
	default:
		r.hasFallen = r.hasFallen || next.hasFallen || next.first <= r.last
		r.last = next.last
	}
}

// addInsert reports the row in new as an insert, and keeps its key for the search for repeats.
func (f *finder) addInsert(l *lookup) {
	// Keys that follow each other share a partition, and so are written together.
	const neighbourBits = 12
	f.reported++
	f.probed.batch.Add(table.Insert, nil, f.new.Raw, nil)
	if !f.plan.Keyed() {
		return
	}
	f.key = f.matcher.AppendKey(f.key[:0], equality.New, f.new)
	f.probed.inserted.add(partitionOf(f.seed.Spread(l.rank>>neighbourBits)&^f.DropHashBits, 0), l.line, f.key, nil)
	f.probed.insertedRanks.add(l.rank)
}
