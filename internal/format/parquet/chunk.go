package parquet

import "context"

// chunkReader gives the bytes of a column chunk in their order. Old writers left the dictionary's header out of a
// chunk's size, so it goes on to the end of the file if it is asked to.
type chunkReader struct {
	// mapped is the rest of a file that is in memory. Any other has a fetcher.
	mapped  []byte
	fetcher *fetcher
	offset  int64
	// pieces follow each other, and the first has the offset.
	pieces []piece
}

// left returns the bytes up to the end of the file.
func (c *chunkReader) left() int64 {
	if c.fetcher == nil {
		return int64(len(c.mapped))
	}
	return c.fetcher.size - c.offset
}

// peek returns at least size bytes, which must be left. They are valid until the next skip.
func (c *chunkReader) peek(ctx context.Context, size int64) (data []byte, err error) {
	if c.fetcher == nil {
		return c.mapped, nil
	}
	c.cover(size)
	for i := 0; int64(len(data)) < size; i++ {
		more, err := c.fetcher.await(ctx, c.pieces[i])
		if err != nil {
			return nil, err
		}
		if i == 0 {
			data = more[c.offset-c.pieces[0].offset : len(more) : len(more)]
		} else {
			data = append(data, more[:min(int64(len(more)), size-int64(len(data)))]...)
		}
	}
	return data, nil
}

// cover adds pieces that the plan lacks for the next size bytes.
func (c *chunkReader) cover(size int64) {
	const leastUnplanned = 64 << 10
	end := c.offset
	if len(c.pieces) > 0 {
		end = c.pieces[len(c.pieces)-1].end()
	}
	for end < c.offset+size {
		wanted := max(c.offset+size-end, leastUnplanned)
		r := &request{offset: end, size: min(wanted, c.fetcher.sizes.largest, c.fetcher.size-end), users: 1}
		c.pieces = append(c.pieces, piece{offset: r.offset, size: r.size, request: r})
		end += r.size
	}
}

// skip passes bytes that are left.
func (c *chunkReader) skip(size int64) {
	if c.fetcher == nil {
		c.mapped = c.mapped[size:]
		return
	}
	c.offset += size
	for len(c.pieces) > 0 && c.pieces[0].end() <= c.offset {
		c.fetcher.release(c.pieces[0].request)
		c.pieces = c.pieces[1:]
	}
}

// readStored gives a page the next size bytes, which must be left. They are copied only if they span several pieces.
func (c *chunkReader) readStored(ctx context.Context, p *page, size int64) (err error) {
	if c.fetcher == nil || size == 0 {
		p.stored = c.mapped[:size]
		c.skip(size)
		return nil
	}
	c.cover(size)
	if c.pieces[0].end() < c.offset+size {
		if p.stored, err = p.pool.Get(int(size)); err != nil {
			return err
		}
		p.releaseStored = func() { p.pool.Put(p.stored) }
		return c.readFull(ctx, p.stored)
	}
	data, err := c.peek(ctx, size)
	if err != nil {
		return err
	}
	fetcher := c.fetcher
	shared := c.pieces[0].request
	fetcher.hold(shared)
	p.stored = data[:size]
	p.releaseStored = func() { fetcher.release(shared) }
	c.skip(size)
	return nil
}

func (c *chunkReader) readFull(ctx context.Context, dst []byte) error {
	for len(dst) > 0 {
		// The plan expects small pages, and may have put the rest of a large one far back in the queue.
		for _, p := range c.pieces[:min(len(c.pieces), mostRequests/2)] {
			if p.offset < c.offset+int64(len(dst)) {
				c.fetcher.start(p.request)
			}
		}
		data, err := c.peek(ctx, 1)
		if err != nil {
			return err
		}
		copied := copy(dst, data)
		dst = dst[copied:]
		c.skip(int64(copied))
	}
	return nil
}

// close gives up what has not been read.
func (c *chunkReader) close() {
	for _, p := range c.pieces {
		c.fetcher.release(p.request)
	}
	*c = chunkReader{}
}
