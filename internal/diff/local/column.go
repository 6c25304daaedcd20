package local

import "github.com/rowdrift/rowdrift/internal/spill"

// column is an array with an entry for each old row. It grows by pages, because
// copying it to grow would double its memory for a moment.
type column[T uint32 | uint64] struct{ pages [][]T }

const (
	pageBits = 16
	pageSize = 1 << pageBits
)

func (c *column[T]) at(row uint32) *T { return &c.pages[row>>pageBits][row&(pageSize-1)] }

// append lets the first page grow on the heap, so that a small table takes little.
func (c *column[T]) append(arena *spill.Arena, values []T) error {
	for len(values) > 0 {
		switch {
		case len(c.pages) == 0:
			c.pages = append(c.pages, nil)
		case len(c.pages[len(c.pages)-1]) == pageSize:
			page, err := spill.Array[T](arena, pageSize)
			if err != nil {
				return err
			}
			c.pages = append(c.pages, page[:0])
		}
		last := &c.pages[len(c.pages)-1]
		taken := min(len(values), pageSize-len(*last))
		*last = append(*last, values[:taken]...)
		values = values[taken:]
	}
	return nil
}

func (c *column[T]) clear() {
	for _, page := range c.pages {
		clear(page)
	}
}
