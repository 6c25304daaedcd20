package local

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// early reads a table until its first block is asked for, so that the work on the new
// table need not wait for the old one's server. Blocks that do not last go to a temporary file.
type early struct {
	source.Table
	spool *spill.File
	held  []heldBlock
	// last ends the held blocks: with an error of Next, or a block that is still in memory.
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

// readEarly returns the table to read in place of t, and a function to call when done with it.
func readEarly(ctx context.Context, t source.Table, limits spill.Limits) (_ source.Table, done func()) {
	e := &early{Table: t, spool: spill.NewFile(limits.TempDir)}
	ctx, cancel := context.WithCancel(ctx)
	e.reading.Go(func() { e.err = pipeline.Guard(func() error { return e.read(ctx, limits.BlockSize) }) })
	return e, func() {
		e.wanted.Store(true)
		cancel()
		e.reading.Wait()
		e.spool.Close()
	}
}

func (e *early) read(ctx context.Context, size int) error {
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
		if block.Lasting {
			e.held = append(e.held, heldBlock{lasting: block.Data})
			continue
		}
		extent, err := e.spool.Append(block.Data)
		if err != nil {
			// Reading early is only a gain, which a full disk can do without.
			e.last = block
			return nil
		}
		e.held = append(e.held, heldBlock{spooled: extent})
	}
	return nil
}

func (e *early) Next(ctx context.Context, block *source.Block, size int) error {
	e.wanted.Store(true)
	e.reading.Wait()
	switch {
	case len(e.held) > 0 && e.held[0].lasting != nil:
		*block = source.Block{Data: e.held[0].lasting, Lasting: true, Buffer: block.Buffer}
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
