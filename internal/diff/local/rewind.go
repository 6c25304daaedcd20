package local

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/source"
)

// pausable ends a pass early, without losing the blocks that are in flight.
type pausable struct {
	source.Table
	paused atomic.Bool
}

func (p *pausable) Next(ctx context.Context, block *source.Block, size int) error {
	if p.paused.Load() {
		return io.EOF
	}
	return p.Table.Next(ctx, block, size)
}

// rewound reads a table from its start again: first from the store, which it
// empties, and then on from where the table was paused.
type rewound struct {
	source.Table
	blocks []storedBlock
}

func (s *store) rewind(t source.Table) source.Table {
	again := &rewound{Table: t, blocks: s.blocks}
	s.arena.Close()
	*s = store{spool: s.spool, arena: s.arena}
	return again
}

func (r *rewound) Next(ctx context.Context, block *source.Block, size int) error {
	if len(r.blocks) == 0 {
		return r.Table.Next(ctx, block, size)
	}
	*block = source.Block{Data: r.blocks[0].data, Buffer: block.Buffer}
	r.blocks[0] = storedBlock{}
	r.blocks = r.blocks[1:]
	return nil
}
