package layout

import (
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// follow takes from the plan which columns are fed, compared and in the key.
func (l *Layout) follow() error {
	shape := &l.Plan.Shape
	l.PlaceOf = shape.Before.Cells
	var compared []string
	for i, paired := range shape.Schema.Columns {
		if paired.Added || paired.Removed {
			continue
		}
		column := &l.Columns[l.PlaceOf[i]]
		column.Fed = i
		column.IsKey = slices.Contains(shape.Schema.Key, i)
		if own := shape.After.Columns[shape.After.Cells[i]]; !own.Mixed && !column.Mixed && column.Kind == table.Text && !l.Found.IsFile && !own.MeetsArray(&column.Column.Column) {
			column.Copies = shape.After.Cells[i]
		}
		column.Compared = !paired.Ignored && !column.IsKey
		if column.Compared {
			compared = append(compared, column.Name)
		}
		column.Tracked = column.Compared && (len(l.Settings.Track) == 0 || slices.Contains(l.Settings.Track, column.Name))
	}
	l.Settings.Key = nil
	for _, i := range shape.Schema.Key {
		l.Key = append(l.Key, l.PlaceOf[i])
		l.Settings.Key = append(l.Settings.Key, l.Columns[l.PlaceOf[i]].Name)
	}
	if err := l.checkKey(); err != nil {
		return err
	}
	if l.Hash != None {
		l.cover(compared)
	}
	return nil
}

func (l *Layout) checkKey() error {
	const mostKeyColumns = 62
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	if len(l.Key) > mostKeyColumns {
		return fmt.Errorf("the key has more than %d columns; name fewer with -k", mostKeyColumns)
	}
	if l.Stored != nil && l.Stored.SCD == 2 && !l.Reset && !slices.Equal(sorted(l.Stored.Key), sorted(l.Settings.Key)) {
		return l.Info.ErrorAt(0, fmt.Errorf("its versions are kept by the key %q; leave out -k, or pass --reset", l.Stored.Key))
	}
	for _, name := range l.Track {
		if i := slices.IndexFunc(l.Columns, func(c Column) bool { return c.Name == name }); i < 0 || !l.Columns[i].Compared {
			return &table.ColumnError{Option: "track", Column: name, Reason: "is in the key or is not compared; track another"}
		}
	}
	return nil
}

// cover settles which columns the digests are of. Only a run that sees every row can change that.
func (l *Layout) cover(compared []string) {
	hash := &l.Settings.Hash
	slices.Sort(compared)
	placeOf := func(name string) int {
		return slices.IndexFunc(l.Columns, func(c Column) bool { return c.Name == name })
	}
	// Digests that cover a column which was dropped describe values that are gone.
	if slices.ContainsFunc(hash.Covers, func(name string) bool { return placeOf(name) == None || l.Columns[placeOf(name)].Missing }) {
		hash.Version = 0
	}
	isNew := l.Columns[l.Hash].Missing
	l.DigestsHold = hash.Version == digestVersion && slices.Equal(hash.Covers, compared) && !isNew
	if renews := l.HashColumn != ""; renews && !l.DigestsHold || hash.Version != digestVersion {
		// A row that this run does not see keeps its digest, unless there are none yet.
		hash.Version = 0
		hash.Covers = compared
		if isNew || renews && !l.Partial {
			hash.Version = digestVersion
		}
	}
	for _, name := range hash.Covers {
		l.Covered = append(l.Covered, placeOf(name))
	}
}

// KeysCanBeLookedUp reports whether the target has only one spelling for each key.
func (l *Layout) KeysCanBeLookedUp() bool {
	return !slices.ContainsFunc(l.Plan.Pairs(), func(pair equality.Pair) bool {
		own := &l.Columns[l.PlaceOf[pair.Column]]
		spelledHere := own.Untyped && !own.Mixed
		settled := own.Kind == pair.Kind && own.Storage == source.Converted && (own.Kind == table.Text || own.Kind == table.Integer)
		return pair.Key && (pair.Lenient || pair.Kind == table.JSON || own.Mixed && !settled || own.Kind == table.Text && pair.Kind != table.Text && !spelledHere)
	})
}

// The digest is stored, so docs/sync.md specifies it and any change needs a new version.
const (
	digestVersion = 1
	DigestDigits  = 32
)
