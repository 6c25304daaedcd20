package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
)

// Produce passes each record of a table to emit, without its line end, and
// stops when emit fails. It returns nil only after the last.
type Produce func(ctx context.Context, emit func(record []byte) error) error

// Producer implements Table's Next and Progress for a reader that pushes its rows. The reader starts on the first
// call of Next, in its own goroutine.
type Producer struct {
	produce     Produce
	full, empty chan []byte
	cancel      context.CancelFunc
	// err is set before full is closed.
	err   error
	bytes atomic.Int64
}

// NewProducer returns a Producer that must be stopped.
func NewProducer(produce Produce) *Producer { return &Producer{produce: produce} }

const blocksAhead = 2

// Next fills block with whole records.
func (p *Producer) Next(ctx context.Context, block *Block, size int) error {
	if p.full == nil {
		p.full = make(chan []byte, blocksAhead)
		p.empty = make(chan []byte, blocksAhead+1)
		// A table may be read by several passes, so the end of the first must not cancel the reader.
		var running context.Context
		running, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
		go p.run(running, size)
	}
	if cap(block.Buffer) <= 4*size {
		select {
		case p.empty <- block.Buffer:
		default:
		}
	}
	*block = Block{}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case data, more := <-p.full:
		if !more {
			return p.err
		}
		p.bytes.Add(int64(len(data)))
		*block = Block{Data: data, Buffer: data}
		return nil
	}
}

func (p *Producer) run(ctx context.Context, size int) {
	defer close(p.full)
	var data []byte
	send := func() error {
		select {
		case p.full <- data:
		case <-ctx.Done():
			return ctx.Err()
		}
		select {
		case data = <-p.empty:
			data = data[:0]
		default:
			data = nil
		}
		return nil
	}
	p.err = pipeline.Guard(func() error {
		return p.produce(ctx, func(row []byte) error {
			if len(row) > record.MaxSize {
				return record.ErrTooLong
			}
			if data == nil {
				data = make([]byte, 0, size+size/8)
			}
			data = append(append(data, row...), '\n')
			if len(data) >= size {
				return send()
			}
			return nil
		})
	})
	// The rows before a failure are sent too, so that the error gets the right row number.
	if len(data) > 0 && send() != nil {
		p.err = ctx.Err()
	}
	if errors.Is(p.err, io.EOF) {
		p.err = fmt.Errorf("the table ended early: %w", p.err)
	}
	p.err = cmp.Or(p.err, io.EOF)
}

// Progress returns the bytes of the records so far. Their total is unknown.
func (p *Producer) Progress() (done, total int64) { return p.bytes.Load(), 0 }

// Stop cancels the reader, waits until it has returned, and lets go of its buffers.
func (p *Producer) Stop() {
	if p.full != nil {
		p.cancel()
		for range p.full {
		}
		for len(p.empty) > 0 {
			<-p.empty
		}
	}
}

// Produced is a table whose rows come from a Producer, and that has nothing else to release.
type Produced struct {
	*Producer
	info *Info
}

// NewProduced returns a table that must be closed.
func NewProduced(info *Info, produce Produce) Produced { return Produced{NewProducer(produce), info} }

// Info describes the table.
func (p Produced) Info() *Info { return p.info }

// Verify has nothing to check.
func (p Produced) Verify() error { return nil }

// Close stops the reader.
func (p Produced) Close() error {
	p.Stop()
	return nil
}

// NoRows is the reader of an empty table.
func NoRows(context.Context, func([]byte) error) error { return nil }
