package html

import (
	"cmp"
	"slices"
)

// row is a change as JSON, and its position among all changes.
type row struct {
	position int64
	json     []byte
}

// stratum keeps an evenly spaced sample of a stream of rows of unknown length. It starts by keeping
// every row. Whenever it is full, it drops every second one and doubles its stride: with room
// for 3, it holds rows 1 2 3, then 1 3 5, then 1 5 9.
type stratum struct {
	mostRows, mostBytes int
	seen, stride        int64
	rows                []row
	bytes               int
}

func newStratum(mostRows, mostBytes int) *stratum {
	return &stratum{mostRows: mostRows, mostBytes: mostBytes, stride: 1}
}

// wants counts the next row, and reports whether it must be given to keep.
func (s *stratum) wants() bool {
	s.seen++
	return (s.seen-1)&(s.stride-1) == 0
}

// keep never drops the first row, however large it is.
func (s *stratum) keep(r row) {
	s.rows = append(s.rows, r)
	s.bytes += len(r.json)
	for len(s.rows) > 1 && (len(s.rows) > s.mostRows || s.bytes > s.mostBytes) {
		kept := 0
		s.bytes = 0
		for i := 0; i < len(s.rows); i += 2 {
			s.bytes += len(s.rows[i].json)
			s.rows[kept] = s.rows[i]
			kept++
		}
		clear(s.rows[kept:])
		s.rows = s.rows[:kept]
		s.stride *= 2
	}
}

// merge returns each row that any of the strata holds, in order.
func merge(strata []*stratum) []row {
	var rows []row
	for _, s := range strata {
		rows = append(rows, s.rows...)
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.position, b.position) })
	return slices.CompactFunc(rows, func(a, b row) bool { return a.position == b.position })
}
