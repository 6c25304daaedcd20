package parquet

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// PairOptions describe a comparison by key, in which a key must not repeat and unchanged rows are only counted.
type PairOptions struct {
	// Key and Compared hold, for each pair of columns, its index in the old table and in the new. Two cells with the
	// same text must be equal, and so must two NULLs.
	Key, Compared [][2]int
	// HasExactKey is set if two different integers are never the same key.
	HasExactKey bool
	// Kept returns further columns whose cells are needed of every row. It is called at the first Next.
	Kept   func() [][2]int
	Limits spill.Limits
}

// Pair reads two tables side by side, to save formatting the rows that they have in common. Where it finds that two
// rows have the same stored values in all compared columns, it gives both as stubs, which have only the key:
//
//	old      new      Old gives    New gives
//	1,a,b    1,a,b    1,,          1,,
//	2,c,d    2,c,x    2,c,d        2,c,x
//	3,e,f    4,e,f    3,e,f        4,e,f
//
// Comparing the two results finds the same changes and the same repeated keys, on the same lines. Which rows become
// stubs never matters, so finding them may rest on guesses. Pair stops guessing once that does not pay, as for tables
// in different orders, and with a block that is not Parquet's.
//
// All of Old must be read and finished before New, which until then is held on the heap and in a temporary file.
// The Pair may leave the stubs out as well: see Dropped.
type Pair struct {
	Old, New source.Table

	tables  [2]*pairedTable
	options PairOptions
	aligner aligner
	// pending has the last blocks of the new table, whose rows may still meet their partners.
	pending              []*heldBlock
	isStarted, isStopped bool
	// dropsStubs is set while all keys so far are in the tables' sets. hasUniqueKeys is the result.
	dropsStubs, hasUniqueKeys bool
	hasFailed                 atomic.Bool

	mutex   sync.Mutex
	onHeap  int64
	spool   *spill.File
	buffers sync.Pool
}

const (
	oldSide = 0
	newSide = 1
)

// NewPair takes two tables that have not been read. Close it, and then them.
func NewPair(older, newer source.Table, options PairOptions) *Pair {
	p := &Pair{options: options, spool: spill.NewFile(options.Limits.TempDir)}
	for side, t := range [2]source.Table{older, newer} {
		p.tables[side] = &pairedTable{Table: t, pair: p, side: side, kept: make([]bool, len(t.Info().Columns))}
	}
	p.Old = p.tables[oldSide]
	p.New = p.tables[newSide]
	return p
}

// Close releases what is held of the tables.
func (p *Pair) Close() { p.spool.Close() }

func (p *Pair) start(ctx context.Context, size int) error {
	p.isStarted = true
	kept := slices.Concat(p.options.Key, p.options.Kept())
	for _, cells := range kept {
		for side, cell := range cells {
			if cell >= 0 {
				p.tables[side].kept[cell] = true
			}
		}
	}
	p.dropsStubs = len(kept) == 1 && p.options.HasExactKey
	if !p.dropsStubs {
		return nil
	}
	return p.readWithoutStubs(ctx, size)
}

// pairUp has a block of the old table find its stubs, and those of the new table, when it is finished.
func (p *Pair) pairUp(ctx context.Context, block *source.Block, old *batch, size int) {
	if p.isStopped {
		return
	}
	keys, ok := old.appendKeys(p.aligner.older[:0], p.options.Key, oldSide)
	p.aligner.older = keys
	p.isStopped = !ok || !p.pays() || !p.fillPending(ctx, size)
	if p.isStopped {
		return
	}
	p.tables[oldSide].noteKeys(old, keys)
	meetings := p.meet(p.aligner.align())
	finish := block.Finish
	block.Finish = func(block *source.Block) (line int, err error) {
		for _, m := range meetings {
			if len(m.runs) > 0 {
				markStubs([2]*batch{old, m.batch}, m.runs, p.options.Compared)
			}
		}
		line, err = finish(block)
		p.release(meetings)
		return line, err
	}
}

func (p *Pair) release(meetings []meeting) {
	for _, m := range meetings {
		p.tables[newSide].release(m.heldBlock)
	}
}

// pays reports whether the stubs so far make up for having to hold the other rows.
func (p *Pair) pays() bool {
	const trial = 32 << 10
	return !slices.ContainsFunc(p.tables[:], func(t *pairedTable) bool { return t.wholes.Load() >= t.stubs.Load()+trial })
}

// fillPending reads the new table until it is some blocks ahead of the old. It reports false if it meets a failure, or
// a block without keys.
func (p *Pair) fillPending(ctx context.Context, size int) bool {
	const (
		leastAhead = 4
		mostAhead  = 32
	)
	newer := p.tables[newSide]
	for newer.end == nil && len(p.pending) < mostAhead && (len(p.pending) < leastAhead || len(p.aligner.newer) < len(p.aligner.older)) {
		h := newer.readEarly(ctx, size)
		if h == nil {
			break
		}
		keys, ok := h.batch.appendKeys(p.aligner.newer, p.options.Key, newSide)
		if !ok {
			return false
		}
		newer.noteKeys(h.batch, keys[len(p.aligner.newer):])
		p.aligner.newer = keys
		p.pending = append(p.pending, h)
	}
	return newer.end == nil || isAtEnd(newer)
}

// meeting is what a block of the old table has to do with one of the new. It is a user of that block.
type meeting struct {
	*heldBlock
	runs []run
}

// meet divides the aligner's runs among the pending blocks, and hands over the blocks that it has passed.
func (p *Pair) meet(runs []run, passed int) (meetings []meeting) {
	for start := 0; start < passed; {
		h := p.pending[0]
		left := h.batch.rows - h.passed
		end := min(start+left, passed)
		m := meeting{heldBlock: h}
		for len(runs) > 0 && runs[0].first[newSide] < end {
			r := &runs[0]
			rows := min(r.rows, end-r.first[newSide])
			m.runs = append(m.runs, run{[2]int{r.first[oldSide], r.first[newSide] - start + h.passed}, rows})
			*r = run{[2]int{r.first[oldSide] + rows, r.first[newSide] + rows}, r.rows - rows}
			if r.rows == 0 {
				runs = runs[1:]
			}
		}
		h.passed += end - start
		if h.passed < h.batch.rows {
			h.users.Add(1)
		} else {
			p.pending = p.pending[1:]
		}
		meetings = append(meetings, m)
		start = end
	}
	return meetings
}
