package parquet

import (
	"bytes"

	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/spill"
)

// cursor walks the pages of one leaf, a row group at a time. It decodes a page only if the header does not tell the
// number and the size of its rows.
type cursor struct {
	leaf  *leaf
	pool  *spill.Pool
	codec format.CompressionCodec
	// unread starts at the next page, and unreadSlots is what the row group has from there.
	unread      []byte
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

var errCounts = damaged("a column does not have the rows of its row group")

func (c *cursor) start(file []byte, at chunkMetadata) error {
	start := at.Pages
	if at.Dictionary > 0 && (at.Dictionary < start || start == 0) {
		start = at.Dictionary
	}
	if at.Type != c.leaf.physical || start < 0 || start > int64(len(file)) {
		return damaged("its footer misplaces a column")
	}
	// Old writers left the dictionary's header out of the size, so only the count of slots ends a column.
	c.codec = at.Codec
	c.unread = file[start:]
	c.unreadSlots = at.Values
	return nil
}

// finish fails unless the row group was read to its end.
func (c *cursor) finish() error {
	done := c.unreadSlots == 0 && c.left() == 0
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
func (c *cursor) fill() error {
	for c.left() == 0 {
		if c.unreadSlots <= 0 {
			return errCounts
		}
		p, err := c.readPage()
		if err == nil && p.header.Type == format.DictionaryPage {
			err = c.takeDictionary(p)
		} else if err == nil && p.slots > 0 {
			err = c.takePage(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) readPage() (*page, error) {
	p := &page{leaf: c.leaf, codec: c.codec, pool: c.pool}
	size, ok := decodeThrift(c.unread, &p.header)
	in := input{data: c.unread[size:]}
	h := &p.header
	p.stored = in.take(uint64(h.StoredSize))
	c.unread = in.data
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
	case !ok || in.failed || p.slots < 0 || h.Size < 0:
		return nil, damaged("the header of a page cannot be decoded")
	case p.slots > maxSlots || h.Size > largestPage:
		return nil, errLargePage
	}
	return p.hold(), nil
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
func (c *cursor) take(segments []segment, rows int) ([]segment, error) {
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
		if err := c.fill(); err != nil {
			return segments, err
		}
	}
}
