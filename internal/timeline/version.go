package timeline

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/value"
)

// Version is one of a key's stored rows.
type Version struct {
	Row []mapping.Cell
	// To means nothing if IsOpen.
	From, To time.Time
	IsOpen   bool
	// Number is 0 in a history that has none.
	Number int64
}

// NewVersion reads a row's times.
func (r *Rewinder) NewVersion(row []mapping.Cell) Version {
	m := r.mapping
	v := Version{Row: row, From: m.TimeIn(row, m.From), To: m.TimeIn(row, m.To)}
	v.IsOpen = v.To.IsZero() || !v.To.Before(r.openFrom)
	if m.Version != mapping.None {
		v.Number = row[m.Version].Number(&m.Columns[m.Version].Column)
	}
	return v
}

func compareVersions(a, b Version) int {
	ending := a.To.Compare(b.To)
	switch {
	case a.IsOpen && !b.IsOpen:
		ending = 1
	case b.IsOpen && !a.IsOpen:
		ending = -1
	}
	return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Number, b.Number), ending)
}

var errOverlap = errors.New("its versions overlap or run backwards, so late data has no place among them; rowdrift history check shows which to repair")

// checkOrder fails unless sorted versions follow each other, as far as they reach into the time that is rewound.
func checkOrder(versions []Version, since time.Time) error {
	for i, v := range versions {
		hasNext := i+1 < len(versions)
		switch {
		case v.IsOpen && hasNext:
			return errOverlap
		case v.IsOpen || value.Later(v.From, v.To).Before(since):
		case v.To.Before(v.From), hasNext && versions[i+1].From.Before(v.To):
			return errOverlap
		}
	}
	return nil
}

func sortVersions(versions []Version) { slices.SortFunc(versions, compareVersions) }
