package local

import (
	"slices"

	"github.com/rowdrift/rowdrift/internal/spill"
)

// column is an array with an entry for each old row. It grows by pages, because
// copying it to grow would double its memory for a moment.
type column[T uint32 | uint64] struct {
	pages [][]T
	// spare is the room for further pages.
	spare  []T
	onHeap int64
}

const (
	pageBits = 16
	pageSize = 1 << pageBits
	// mostPagesAtOnce makes an allocation large enough for the system's huge pages, which random access needs.
	mostPagesAtOnce = 16
)

func (c *column[T]) at(row uint32) *T { return &c.pages[row>>pageBits][row&(pageSize-1)] }

// append lets the first page grow on the heap, so that a small table takes little.
func (c *column[T]) append(arena *spill.Arena, values []T) error {
	for len(values) > 0 {
		switch {
		case len(c.pages) == 0:
			c.pages = append(c.pages, nil)
		case len(c.pages[len(c.pages)-1]) == pageSize:
			if err := c.addPage(arena); err != nil {
				return err
			}
		}
		last := &c.pages[len(c.pages)-1]
		taken := min(len(values), pageSize-len(*last))
		*last = append(*last, values[:taken]...)
		values = values[taken:]
	}
	return nil
}

func (c *column[T]) addPage(arena *spill.Arena) (err error) {
	if len(c.spare) == 0 {
		before := arena.OnHeap()
		c.spare, err = spill.Array[T](arena, pageSize*min(len(c.pages), mostPagesAtOnce))
		if err != nil {
			return err
		}
		c.onHeap += arena.OnHeap() - before
	}
	c.pages = append(c.pages, c.spare[:0:pageSize])
	c.spare = c.spare[pageSize:]
	return nil
}

// release empties the column, and lets the arena count its memory as free.
func (c *column[T]) release(arena *spill.Arena) {
	arena.Unreserve(c.onHeap)
	*c = column[T]{}
}

// newColumn returns a column of zeros.
func newColumn[T uint32 | uint64](arena *spill.Arena, rows uint32) (c column[T], err error) {
	all, err := spill.Array[T](arena, int(rows))
	c.pages = slices.Collect(slices.Chunk(all, pageSize))
	return c, err
}

func (c *column[T]) clear() {
	for _, page := range c.pages {
		clear(page)
	}
}
