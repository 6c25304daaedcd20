package parquet

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// pairedTable is one side of a Pair. It gives the blocks that were read early, and then the rest of its table.
type pairedTable struct {
	source.Table
	pair *Pair
	side int
	// kept is set at the indexes of the columns that a stub has.
	kept []bool
	// held has the blocks that were read early, and end what the table returned after them.
	held []*heldBlock
	end  error
	// keys has those of the blocks so far, while stubs are being dropped.
	keys keySet
	// stubs and wholes count the rows of the held blocks that are finished.
	stubs, wholes atomic.Int64
}

// heldBlock is a block that was read early.
type heldBlock struct {
	// block and batch are nil once the rows are in data or spooled.
	block *source.Block
	batch *batch
	// passed counts the rows of a new block that have had their chance to meet a partner.
	passed int
	// users counts its meetings, and the Pair until all rows are passed. The last one finishes the block.
	users atomic.Int32

	// data has the batch's dropped stubs as a field, and then the records.
	data    []byte
	spooled spill.Extent
}

// readEarly returns nil at the end of the table or on a failure, which it leaves to the time when the table is read.
func (t *pairedTable) readEarly(ctx context.Context, size int) *heldBlock {
	h := &heldBlock{block: new(source.Block)}
	if buffer, found := t.pair.buffers.Get().(*[]byte); found {
		h.block.Buffer = *buffer
	}
	t.end = t.Table.Next(ctx, h.block, size)
	if t.end != nil {
		return nil
	}
	h.batch = t.batchOf(h.block)
	h.users.Store(1)
	t.held = append(t.held, h)
	return h
}

// batchOf returns nil unless the block's rows are still a batch with the table's own columns.
func (t *pairedTable) batchOf(block *source.Block) *batch {
	b, ok := block.Columns.(*batch)
	block.Columns = nil
	if !ok || len(b.schema.columns) != len(t.kept) {
		return nil
	}
	b.kept = t.kept
	b.states = make([]rowState, b.rows)
	return b
}

// release finishes and holds a block after its last user.
func (t *pairedTable) release(h *heldBlock) {
	if h.users.Add(-1) > 0 || h.batch == nil {
		return
	}
	block := h.block
	b := h.batch
	h.batch = nil
	line, err := block.Finish(block)
	if err == nil {
		err = t.pair.hold(h, slices.Concat(spill.AppendField(nil, b.dropped), block.Data))
	}
	if err != nil {
		t.pair.hasFailed.Store(true)
		h.block = &source.Block{Finish: func(*source.Block) (int, error) { return line, err }}
		return
	}
	stubs := b.countStubs()
	t.stubs.Add(int64(stubs))
	t.wholes.Add(int64(b.rows - stubs))
	h.block = nil
	t.pair.buffers.Put(new(block.Buffer))
}

func (p *Pair) hold(h *heldBlock, data []byte) (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.onHeap+int64(len(data)) > p.options.Limits.Memory/16 {
		h.spooled, err = p.spool.Append(data)
		return err
	}
	p.onHeap += int64(len(data))
	h.data = data
	return nil
}

func (t *pairedTable) Next(ctx context.Context, block *source.Block, size int) error {
	p := t.pair
	if !p.isStarted {
		if err := p.start(ctx, size); err != nil {
			return err
		}
	}
	if len(t.held) > 0 {
		t.giveHeld(block, size)
		return ctx.Err()
	}
	if t.end != nil {
		return t.end
	}
	if err := t.Table.Next(ctx, block, size); err != nil || t.side == newSide {
		return err
	}
	p.pairUp(ctx, block, t.batchOf(block), size)
	return nil
}

func (t *pairedTable) giveHeld(block *source.Block, size int) {
	h := t.held[0]
	t.held[0] = nil
	t.held = t.held[1:]
	if h.block != nil {
		if h.batch != nil {
			h.batch.dropsStubs = false
		}
		*block = *h.block
		return
	}
	*block = source.Block{Buffer: block.Spare(size), Finish: func(block *source.Block) (_ int, err error) {
		data := h.data
		if data == nil {
			if data, err = t.pair.spool.Read(nil, h.spooled); err != nil {
				return 0, err
			}
		}
		dropped, records := spill.Field(data)
		block.Data = records
		if len(dropped) > 0 && !t.pair.hasUniqueKeys {
			block.Buffer = restoreStubs(block.Buffer, records, dropped, t.pair.options.Key[0][t.side], len(t.kept))
			block.Data = block.Buffer
		}
		return 0, nil
	}}
}
