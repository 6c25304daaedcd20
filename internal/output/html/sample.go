package html

import (
	"cmp"
	"slices"
)

// row is a change as JSON, and its place among all changes.
type row struct {
	place int64
	json  []byte
}

// stratum keeps an evenly spaced sample of a run of rows whose length is not
// known: every row at first, and every other one of those whenever it is full.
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
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.place, b.place) })
	return slices.CompactFunc(rows, func(a, b row) bool { return a.place == b.place })
}
