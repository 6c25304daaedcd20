package local

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// prefetchedTable reads a table in the background until its first block is asked for, so that the new table's server
// need not wait for the old one's. Blocks that are not Stable are kept in a temporary file.
type prefetchedTable struct {
	source.Table
	spool *spill.File
	held  []heldBlock
	// After the held blocks comes last, if set: a block that failed to decode or could not be written to the file.
	// Then comes err, if reading failed or reached the end.
	last    *source.Block
	err     error
	wanted  atomic.Bool
	reading sync.WaitGroup
}

// heldBlock is either lasting or spooled.
type heldBlock struct {
	lasting []byte
	spooled spill.Extent
}

// Prefetch is Options.Early for any table. It returns the one to read in place of t, and a function to call when done with it.
func Prefetch(ctx context.Context, t source.Table, limits spill.Limits) (_ source.Table, done func()) {
	e := &prefetchedTable{Table: t, spool: spill.NewFile(limits.TempDir)}
	ctx, cancel := context.WithCancel(ctx)
	e.reading.Go(func() { e.err = pipeline.Guard(func() error { return e.read(ctx, limits.BlockSize) }) })
	return e, func() {
		e.wanted.Store(true)
		cancel()
		e.reading.Wait()
		e.spool.Close()
	}
}

func (e *prefetchedTable) read(ctx context.Context, size int) error {
	for block := new(source.Block); !e.wanted.Load(); {
		if err := e.Table.Next(ctx, block, size); err != nil {
			return err
		}
		if block.Finish != nil {
			line, err := block.Finish(block)
			block.Finish = nil
			if err != nil {
				e.last = &source.Block{Finish: func(*source.Block) (int, error) { return line, err }}
				return nil
			}
		}
		if block.Stable {
			e.held = append(e.held, heldBlock{lasting: block.Data})
			continue
		}
		extent, err := e.spool.Append(block.Data)
		if err != nil {
			// Prefetching is only an optimisation, so on a full disk it just stops.
			e.last = block
			return nil
		}
		e.held = append(e.held, heldBlock{spooled: extent})
	}
	return nil
}

func (e *prefetchedTable) Next(ctx context.Context, block *source.Block, size int) error {
	e.wanted.Store(true)
	e.reading.Wait()
	switch {
	case len(e.held) > 0 && e.held[0].lasting != nil:
		*block = source.Block{Data: e.held[0].lasting, Stable: true, Buffer: block.Buffer}
		e.held = e.held[1:]
		return nil
	case len(e.held) > 0:
		data, err := e.spool.Read(block.Buffer[:0], e.held[0].spooled)
		*block = source.Block{Data: data, Buffer: data}
		e.held = e.held[1:]
		return err
	case e.last != nil:
		*block = *e.last
		e.last = nil
		return nil
	case e.err != nil:
		return e.err
	}
	return e.Table.Next(ctx, block, size)
}
