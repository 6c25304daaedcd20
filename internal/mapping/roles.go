package mapping

import (
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// assignRoles takes from the comparison which columns are filled by the source, compared and in the key.
func (b *builder) assignRoles() error {
	shape := &b.Comparison.Shape
	b.IndexOf = shape.Before.Cells
	var compared []string
	for i, paired := range shape.Schema.Columns {
		if paired.Added || paired.Removed {
			continue
		}
		column := &b.Columns[b.IndexOf[i]]
		column.SourceIndex = i
		column.IsKey = slices.Contains(shape.Schema.Key, i)
		if incoming := shape.After.Columns[shape.After.Cells[i]]; !incoming.Mixed && !column.Mixed && column.Kind == table.Text && !b.Target.IsFile && !incoming.MeetsArray(&column.Column.Column) {
			column.CopiedFrom = shape.After.Cells[i]
		}
		column.Compared = !paired.Ignored && !column.IsKey
		if column.Compared {
			compared = append(compared, column.Name)
		}
		column.Tracked = column.Compared && (len(b.Settings.Track) == 0 || slices.Contains(b.Settings.Track, column.Name))
	}
	b.Settings.Key = nil
	for _, i := range shape.Schema.Key {
		b.Key = append(b.Key, b.IndexOf[i])
		b.Settings.Key = append(b.Settings.Key, b.Columns[b.IndexOf[i]].Name)
	}
	if err := b.checkKey(); err != nil {
		return err
	}
	if b.Hash != None {
		b.chooseDigestColumns(compared)
	}
	return nil
}

func (b *builder) checkKey() error {
	const mostKeyColumns = 62
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	if len(b.Key) > mostKeyColumns {
		return fmt.Errorf("the key has more than %d columns; name fewer with -k", mostKeyColumns)
	}
	if b.Target.State != nil && b.Target.State.SCD == 2 && !b.options.Reset && !slices.Equal(sorted(b.Target.State.Key), sorted(b.Settings.Key)) {
		return b.Info.ErrorAt(0, fmt.Errorf("its versions are kept by the key %q; leave out -k, or pass --reset", b.Target.State.Key))
	}
	for _, name := range b.options.Track {
		if i := slices.IndexFunc(b.Columns, func(c Column) bool { return c.Name == name }); i < 0 || !b.Columns[i].Compared {
			return &table.ColumnError{Option: "track", Column: name, Reason: "is in the key or is not compared; track another"}
		}
	}
	return nil
}

// cover decides which columns the digests are of. Only a run that sees every row can change that.
func (b *builder) chooseDigestColumns(compared []string) {
	hash := &b.Settings.Hash
	slices.Sort(compared)
	indexOf := func(name string) int {
		return slices.IndexFunc(b.Columns, func(c Column) bool { return c.Name == name })
	}
	// Digests that cover a column which was dropped describe values that are gone.
	if slices.ContainsFunc(hash.Covers, func(name string) bool { return indexOf(name) == None || b.Columns[indexOf(name)].Missing }) {
		hash.Version = 0
	}
	isNew := b.Columns[b.Hash].Missing
	b.DigestsAreValid = hash.Version == digestVersion && slices.Equal(hash.Covers, compared) && !isNew
	if b.UsesDigests && !b.DigestsAreValid || hash.Version != digestVersion {
		// A row that this run does not see keeps its digest, unless there are none yet.
		hash.Version = 0
		hash.Covers = compared
		if isNew || b.UsesDigests && !b.IsPartial {
			hash.Version = digestVersion
		}
	}
	for _, name := range hash.Covers {
		b.DigestColumns = append(b.DigestColumns, indexOf(name))
	}
}

// KeysCanBeLookedUp reports whether the target has only one spelling for each key.
func (m *Mapping) KeysCanBeLookedUp() bool {
	return !slices.ContainsFunc(m.Comparison.Pairs(), func(pair equality.Pair) bool {
		column := &m.Columns[m.IndexOf[pair.Column]]
		isFormattedByRun := column.Untyped && !column.Mixed
		hasOneForm := column.Kind == pair.Kind && column.Storage == source.Converted && (column.Kind == table.Text || column.Kind == table.Integer)
		return pair.Key && (pair.Lenient || pair.Kind == table.JSON || column.Mixed && !hasOneForm || column.Kind == table.Text && pair.Kind != table.Text && !isFormattedByRun)
	})
}

// The digest is stored, so docs/sync.md specifies it and any change needs a new version.
const (
	digestVersion = 1
	DigestDigits  = 32
)
