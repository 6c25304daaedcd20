package parquet

import (
	"bytes"
	"context"

	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/spill"
)

// cursor walks the pages of one leaf, a row group at a time. It decodes a page only if the header does not tell the
// number and the size of its rows.
type cursor struct {
	leaf *leaf
	// index is that of the leaf in the schema.
	index int
	pool  *spill.Pool
	codec format.CompressionCodec
	// unread starts at the next page, and unreadSlots is what the row group has from there. Only they end a column.
	unread      chunkReader
	unreadSlots int64
	dictionary  *page
	// entrySize is the bytes to expect of an entry of the dictionary.
	entrySize int

	page *page
	slot int
	// weight is the bytes to expect of a row in the page.
	rowSize int
}

// segment is a run of a page's slots. It holds a reference to the page, which must be released.
type segment struct {
	page     *page
	from, to int
}

var (
	errCounts = damaged("a column does not have the rows of its row group")
	errHeader = damaged("the header of a page cannot be decoded")
)

func (c *cursor) start(unread chunkReader, at chunkMetadata) {
	c.codec = at.Codec
	c.unread = unread
	c.unreadSlots = at.Values
}

// finish fails unless the row group was read to its end.
func (c *cursor) finish() error {
	done := c.unreadSlots == 0 && c.left() == 0
	c.unread.close()
	c.page.release()
	c.dictionary.release()
	c.page = nil
	c.dictionary = nil
	if !done {
		return errCounts
	}
	return nil
}

// left returns the slots that remain in the page.
func (c *cursor) left() int {
	if c.page == nil {
		return 0
	}
	return c.page.slots - c.slot
}

// fill moves on to a page that has slots left.
func (c *cursor) fill(ctx context.Context) error {
	for c.left() == 0 {
		if c.unreadSlots <= 0 {
			return errCounts
		}
		p, err := c.readPage(ctx)
		switch {
		case err != nil:
		case p.header.Type == format.DictionaryPage:
			err = c.takeDictionary(p)
		case p.slots > 0:
			err = c.takePage(p)
		default:
			p.release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readHeader decodes from more and more bytes, since nothing tells the size of a header.
func (c *cursor) readHeader(ctx context.Context, header *pageHeader) error {
	const largestHeader = 16 << 20
	most := min(c.unread.left(), largestHeader)
	for seen := int64(0); seen < most; {
		data, err := c.unread.peek(ctx, min(2*seen+1, most))
		if err != nil {
			return err
		}
		if size, ok := decodeThrift(data, header); ok {
			c.unread.skip(int64(size))
			return nil
		}
		seen = int64(len(data))
	}
	return errHeader
}

func (c *cursor) readPage(ctx context.Context) (*page, error) {
	p := &page{leaf: c.leaf, codec: c.codec, pool: c.pool}
	h := &p.header
	if err := c.readHeader(ctx, h); err != nil {
		return nil, err
	}
	switch h.Type {
	case format.DataPage:
		p.slots = int(h.V1.Count)
		p.encoding = h.V1.Encoding
	case format.DataPageV2:
		p.slots = int(h.V2.Count)
		p.encoding = h.V2.Encoding
	case format.DictionaryPage:
		p.slots = int(h.Dictionary.Count)
		p.encoding = format.Plain
	}
	switch {
	case h.StoredSize < 0 || int64(h.StoredSize) > c.unread.left() || p.slots < 0 || h.Size < 0:
		return nil, errHeader
	case p.slots > maxSlots || h.Size > largestPage:
		return nil, errLargePage
	}
	return p.hold(), c.unread.readStored(ctx, p, int64(h.StoredSize))
}

func (c *cursor) takeDictionary(p *page) error {
	if c.dictionary != nil {
		return errPage
	}
	if err := p.load(true); err != nil {
		return err
	}
	// The average size would make a block far too large if every row had the longest entry, so bound the error.
	const maxExcess = 16
	c.dictionary = p
	c.entrySize = int(p.header.Size) / max(p.slots, 1)
	for _, entry := range p.values.spans {
		c.entrySize = max(c.entrySize, int(entry.size)/maxExcess)
	}
	return nil
}

func (c *cursor) takePage(p *page) error {
	c.page.release()
	c.page = p
	c.slot = 0
	c.unreadSlots -= int64(p.slots)
	c.rowSize = int(p.header.Size) / p.slots
	if c.dictionary != nil && p.isIndexed() {
		p.dictionary = c.dictionary.hold()
		c.rowSize = c.entrySize
	}
	if c.leaf.depth > 0 || p.encoding == format.DeltaByteArray {
		if err := p.load(true); err != nil {
			return err
		}
		if p.dictionary == nil {
			c.rowSize = len(p.values.data) / p.slots
		}
	}
	c.rowSize++
	if c.leaf.appendText != nil {
		c.rowSize = 2*max(c.rowSize, c.leaf.width) + c.leaf.Scale
	}
	if c.leaf.depth > 0 {
		c.rowSize *= p.slots / max(bytes.Count(p.repetitions, []byte{0}), 1)
	}
	return nil
}

// take appends the segments of the next rows. Unless the leaf repeats, they must be in the page.
func (c *cursor) take(ctx context.Context, segments []segment, rows int) ([]segment, error) {
	if c.leaf.depth == 0 {
		c.slot += rows
		return append(segments, segment{c.page.hold(), c.slot - rows, c.slot}), nil
	}
	// A row starts at each slot of repetition level 0, and may go on in the next page.
	for {
		from := c.slot
		for ; c.left() > 0 && (rows > 0 || c.page.repetitions[c.slot] > 0); c.slot++ {
			if c.page.repetitions[c.slot] == 0 {
				rows--
			}
		}
		if c.slot > from {
			segments = append(segments, segment{c.page.hold(), from, c.slot})
		}
		if c.left() > 0 || rows == 0 && c.unreadSlots == 0 {
			return segments, nil
		}
		if err := c.fill(ctx); err != nil {
			return segments, err
		}
	}
}
