package parquet

import (
	"context"
	"io"
	"sync"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// PairOptions describe a comparison by key, in which a key must not repeat and unchanged rows are only counted.
type PairOptions struct {
	// Key and Compared hold, for each pair of columns, its index in the old table and in the new. Two cells with the
	// same text must be equal, and so must two NULLs.
	Key, Compared [][2]int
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
type Pair struct {
	Old, New source.Table

	older, newer source.Table
	options      PairOptions
	// kept is set, for each side, at the indexes of the columns that a stub has.
	kept      [2][]bool
	aligner   aligner
	isStopped bool
	// held has the blocks of the new table that were read early, and end what the table returned after them.
	held []*heldBlock
	end  error
	// pending has the last of those, whose rows may still meet their partners.
	pending []*heldBlock

	mutex  sync.Mutex
	onHeap int64
	spool  *spill.File
	// stubs and wholes count the rows of the new table's finished blocks.
	stubs, wholes int64
	buffers       sync.Pool
}

const (
	oldSide = 0
	newSide = 1
)

// NewPair takes two tables that have not been read. Close it, and then them.
func NewPair(older, newer source.Table, options PairOptions) *Pair {
	p := &Pair{older: older, newer: newer, options: options, spool: spill.NewFile(options.Limits.TempDir)}
	p.Old = pairedTable{older, p.nextOld}
	p.New = pairedTable{newer, p.nextNew}
	return p
}

// Close releases what is held of the new table.
func (p *Pair) Close() { p.spool.Close() }

type pairedTable struct {
	source.Table
	next func(context.Context, *source.Block, int) error
}

func (t pairedTable) Next(ctx context.Context, block *source.Block, size int) error {
	return t.next(ctx, block, size)
}

// batchOf returns nil unless the block's rows are still a batch with the table's own columns.
func batchOf(t source.Table, block *source.Block) *batch {
	b, ok := block.Columns.(*batch)
	block.Columns = nil
	if !ok || len(b.schema.columns) != len(t.Info().Columns) {
		return nil
	}
	return b
}

func (p *Pair) nextOld(ctx context.Context, block *source.Block, size int) error {
	if err := p.older.Next(ctx, block, size); err != nil {
		return err
	}
	old := batchOf(p.older, block)
	if p.isStopped {
		return nil
	}
	if p.kept[oldSide] == nil {
		p.chooseKept()
	}
	keys, ok := old.appendKeys(p.aligner.older[:0], p.options.Key, oldSide)
	p.aligner.older = keys
	if !ok || !p.pays() || !p.readEarly(ctx, block.LowMemory, size) {
		p.isStopped = true
		return nil
	}
	meetings := p.meet()
	finish := block.Finish
	block.Finish = func(block *source.Block) (line int, err error) {
		for _, m := range meetings {
			if len(m.runs) > 0 {
				markStubs([2]*batch{old, m.batch}, m.runs, p.options.Compared)
			}
		}
		old.kept = p.kept[oldSide]
		line, err = finish(block)
		for _, m := range meetings {
			p.release(m.heldBlock)
		}
		return line, err
	}
	return nil
}

func (p *Pair) chooseKept() {
	p.kept = [2][]bool{make([]bool, len(p.older.Info().Columns)), make([]bool, len(p.newer.Info().Columns))}
	for _, columns := range [][][2]int{p.options.Key, p.options.Kept()} {
		for _, cells := range columns {
			for side, cell := range cells {
				if cell >= 0 {
					p.kept[side][cell] = true
				}
			}
		}
	}
}

// pays reports whether the stubs so far make up for having to hold the other rows.
func (p *Pair) pays() bool {
	const trial = 32 << 10
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.wholes < p.stubs+trial
}

// readEarly reads the new table until it is some blocks ahead of the old, and reports whether any rows are pending.
// It leaves a failure to the time when that table is read.
func (p *Pair) readEarly(ctx context.Context, isLowMemory bool, size int) bool {
	const (
		leastAhead = 4
		mostAhead  = 32
	)
	for p.end == nil && len(p.pending) < mostAhead && (len(p.pending) < leastAhead || len(p.aligner.newer) < len(p.aligner.older)) {
		h := &heldBlock{block: &source.Block{LowMemory: isLowMemory}}
		if buffer, found := p.buffers.Get().(*[]byte); found {
			h.block.Buffer = *buffer
		}
		if p.end = p.newer.Next(ctx, h.block, size); p.end != nil {
			break
		}
		h.users.Store(1)
		p.held = append(p.held, h)
		h.batch = batchOf(p.newer, h.block)
		keys, ok := h.batch.appendKeys(p.aligner.newer, p.options.Key, newSide)
		if !ok {
			return false
		}
		p.aligner.newer = keys
		h.batch.kept = p.kept[newSide]
		h.batch.states = make([]rowState, h.batch.rows)
		p.pending = append(p.pending, h)
	}
	return len(p.pending) > 0 && (p.end == nil || p.end == io.EOF) //nolint:errorlint // a failed read may wrap io.EOF
}

// meeting is what a block of the old table has to do with one of the new. It is a user of that block.
type meeting struct {
	*heldBlock
	runs []run
}

// meet divides the aligner's runs among the pending blocks, and hands over the blocks that it has passed.
func (p *Pair) meet() (meetings []meeting) {
	runs, passed := p.aligner.align()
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
