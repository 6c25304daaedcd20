package mapping

import (
	"cmp"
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
		if cell := shape.After.Cells[i]; b.takesTextAsItIs(column, shape.After.Columns[cell]) {
			column.CopiedFrom = cell
		}
		column.Compared = !paired.Ignored && !column.IsKey
		if column.Compared {
			compared = append(compared, column.Name)
		}
		column.IsUnfilled = slices.Contains(b.Input.Unfilled, column.Name)
		column.Tracked = column.Compared && !column.IsUnfilled && b.Settings.Tracks(column.Name)
	}
	b.Settings.Key = nil
	for _, i := range shape.Schema.Key {
		b.Key = append(b.Key, b.IndexOf[i])
		b.Settings.Key = append(b.Settings.Key, b.Columns[b.IndexOf[i]].Name)
	}
	if b.IsKeyless() && b.Input.Kind == Comparison && !b.Target.IsScoped {
		b.Settings.Key = b.deferredKey
	}
	b.Settings.Keyless = len(b.Settings.Key) == 0
	if err := b.checkKey(); err != nil {
		return err
	}
	if b.Hash != None {
		b.chooseDigestColumns(compared)
	}
	return nil
}

func (b *builder) takesTextAsItIs(column *Column, incoming source.Column) bool {
	isText := column.Kind == table.Text && !column.Mixed
	return isText && !b.Target.IsStyled && !incoming.Mixed && !incoming.MeetsArray(&column.Column.Column)
}

func (b *builder) checkKey() error {
	// NullsOf has a bit for each.
	const mostKeyColumns = 62
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	if len(b.Key) > mostKeyColumns {
		return fmt.Errorf("the key has more than %d columns; name fewer with -k", mostKeyColumns)
	}
	if b.Target.State != nil && b.Target.State.SCD == 2 && !b.options.Reset && !slices.Equal(sorted(b.Target.State.Key), sorted(b.Settings.Key)) {
		return b.Info.ErrorAt(0, fmt.Errorf("its versions are kept by the key %q; leave out -k, or pass --reset", b.Target.State.Key))
	}
	return cmp.Or(
		b.checkCompared("track", b.options.Track, "track another"),
		b.checkCompared("previous", b.options.Previous, "name another"),
		b.checkCompared("overwrite-all", b.options.OverwriteAll, "name another"),
	)
}

func (b *builder) checkCompared(option string, names []string, remedy string) error {
	for _, name := range names {
		if i := b.indexOf(name); i == None || !b.Columns[i].Compared {
			return &table.ColumnError{Option: option, Column: name, Reason: "is in the key or is not compared; " + remedy}
		}
	}
	return nil
}

// KeysCanBeLookedUp reports whether the target's engine finds the same row for a key as the comparison does.
// It does not where one key can be stored in several forms, such as 'a' and 'A' under --ignore-case, or '7' and '07' as a number.
func (m *Mapping) KeysCanBeLookedUp() bool {
	for _, pair := range m.Comparison.Pairs() {
		if pair.Key && !hasOneForm(&m.Columns[m.IndexOf[pair.Column]], pair) {
			return false
		}
	}
	return true
}

func hasOneForm(column *Column, pair equality.Pair) bool {
	switch {
	case pair.Lenient || pair.Kind == table.JSON:
		return false
	case column.Mixed:
		isConverted := column.Kind == pair.Kind && column.Storage == source.Converted
		return isConverted && (column.Kind == table.Text || column.Kind == table.Integer)
	case column.Kind == table.Text && pair.Kind != table.Text:
		return column.Untyped
	}
	return true
}
