package spill

import (
	"bytes"
	"cmp"
	"slices"
)

// cursor walks one sorted run.
type cursor struct {
	// more returns the next whole entries, or none at the end.
	more       func() ([]byte, error)
	rest       []byte
	key, value []byte
	rank       int
}

func (c *cursor) advance() (found bool, err error) {
	if len(c.rest) == 0 {
		c.rest, err = c.more()
		if len(c.rest) == 0 {
			return false, err
		}
	}
	c.key, c.rest = Field(c.rest)
	c.value, c.rest = Field(c.rest)
	return true, nil
}

func compareCursors(a, b *cursor) int {
	return cmp.Or(bytes.Compare(a.key, b.key), a.rank-b.rank)
}

// Merge walks several sorted runs as one. Of equal keys, an earlier run's come first.
type Merge struct {
	// cursors is sorted, and the first holds the current entry.
	cursors []*cursor
	started bool
	err     error
}

func newMerge(cursors []*cursor) *Merge {
	m := &Merge{}
	for rank, c := range cursors {
		c.rank = rank
		found, err := c.advance()
		m.err = cmp.Or(m.err, err)
		if found {
			m.cursors = append(m.cursors, c)
		}
	}
	slices.SortFunc(m.cursors, compareCursors)
	return m
}

// Next moves to the next entry. It returns false at the end, and after an error.
func (m *Merge) Next() bool {
	if m.started && len(m.cursors) > 0 && m.err == nil {
		first := m.cursors[0]
		var found bool
		found, m.err = first.advance()
		if found {
			position, _ := slices.BinarySearchFunc(m.cursors[1:], first, compareCursors)
			copy(m.cursors, m.cursors[1:position+1])
			m.cursors[position] = first
		} else {
			m.cursors = m.cursors[1:]
		}
	}
	m.started = true
	return len(m.cursors) > 0 && m.err == nil
}

// Value returns the current value, valid until Next.
func (m *Merge) Value() []byte { return m.cursors[0].value }

// Err returns the error that stopped Next, if any.
func (m *Merge) Err() error { return m.err }
