package parquet

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// heldBlock is a block of a Pair's new table that was read early.
type heldBlock struct {
	// block and batch are nil once the records are in data or spooled.
	block *source.Block
	batch *batch
	// passed counts the rows that have had their chance to meet a partner.
	passed int
	// users counts the meetings, and the Pair until all rows are passed. The last one finishes the block.
	users atomic.Int32

	data    []byte
	spooled spill.Extent
}

func (p *Pair) release(h *heldBlock) {
	if h.users.Add(-1) > 0 {
		return
	}
	block := h.block
	stubs := 0
	for _, state := range h.batch.states {
		if state == stub {
			stubs++
		}
	}
	wholes := h.batch.rows - stubs
	h.batch = nil
	line, err := block.Finish(block)
	if err == nil {
		err = p.keep(h, block.Data, stubs, wholes)
	}
	if err != nil {
		h.block = &source.Block{Finish: func(*source.Block) (int, error) { return line, err }}
		return
	}
	h.block = nil
	p.buffers.Put(new(block.Buffer))
}

func (p *Pair) keep(h *heldBlock, records []byte, stubs, wholes int) (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stubs += int64(stubs)
	p.wholes += int64(wholes)
	if p.onHeap+int64(len(records)) > p.options.Limits.Memory/32 {
		h.spooled, err = p.spool.Append(records)
		return err
	}
	p.onHeap += int64(len(records))
	h.data = slices.Clone(records)
	return nil
}

func (p *Pair) nextNew(ctx context.Context, block *source.Block, size int) error {
	p.isStopped = true
	p.pending = nil
	if len(p.held) == 0 {
		if p.end != nil {
			return p.end
		}
		return p.newer.Next(ctx, block, size)
	}
	h := p.held[0]
	p.held[0] = nil
	p.held = p.held[1:]
	switch {
	case h.block != nil:
		*block = *h.block
	case h.spooled.Size > 0:
		*block = source.Block{Buffer: block.Spare(size), Finish: func(block *source.Block) (_ int, err error) {
			block.Buffer, err = p.spool.Read(block.Buffer, h.spooled)
			block.Data = block.Buffer
			return 0, err
		}}
	default:
		*block = source.Block{Data: h.data, Buffer: block.Buffer}
	}
	return ctx.Err()
}
