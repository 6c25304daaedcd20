package diff

import (
	"context"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// FollowState has each table that rowdrift keeps read as it was written: by its
// stored key and, against a table without the columns that rowdrift fills, as
// its current rows without them. A history that is read whole is keyed by version.
func FollowState(ctx context.Context, older, newer source.Table, notify func(string)) error {
	tables := [2]source.Table{older, newer}
	columns := [2][]source.Column{older.Info().Columns, newer.Info().Columns}
	for side, t := range tables {
		kept, ok := t.(*engine.Table)
		if !ok || kept.Name.Name == "" {
			continue
		}
		stored, err := state.Load(ctx, kept.Session, kept.Name)
		if err != nil {
			return t.Info().ErrorAt(0, err)
		}
		if stored == nil {
			continue
		}
		stored.Describe(kept)
		// The stored key comes before any primary key.
		hasStoredKey := slices.Equal(kept.Key, stored.Key)
		if hasStoredKey && side == 1 {
			older.Info().Key = nil
		}
		var hidden []string
		for _, name := range stored.Managed() {
			if own := spelled(columns[side], name); own != "" && spelled(columns[1-side], name) == "" {
				hidden = append(hidden, own)
			}
		}
		dialect := kept.Session.Dialect()
		var conditions []string
		if slices.Contains(hidden, stored.History.To) {
			conditions = append(conditions, stored.History.IsCurrent(dialect, ""))
			kept.Info().HistoryKey = stored.Key
		} else if hasStoredKey {
			kept.Key = slices.Concat(kept.Key, versionKey(stored.History, columns[side], hidden))
		}
		if flag := spelled(columns[side], state.DeletedAt); slices.Contains(hidden, flag) {
			conditions = append(conditions, dialect.Quote(flag)+" IS NULL")
		}
		if len(conditions) > 0 {
			notify(t.Info().Name + ": compared by its current rows only; name a query to compare others")
		}
		kept.Managed = hidden
		kept.Narrow(func(name string) bool { return slices.Contains(hidden, name) }, strings.Join(conditions, " AND "))
	}
	return nil
}

// versionKey returns the compared column that tells the versions of a key apart, if there is one.
func versionKey(history state.History, columns []source.Column, hidden []string) []string {
	for _, name := range []string{history.Version, history.From} {
		if own := spelled(columns, name); own != "" && !slices.Contains(hidden, own) {
			return []string{own}
		}
	}
	return nil
}

// spelled returns a name as it is, or else in the case that a column has it, or "" if none has.
func spelled(columns []source.Column, name string) (found string) {
	for _, column := range columns {
		if column.Name == name || found == "" && strings.EqualFold(column.Name, name) {
			found = column.Name
		}
	}
	return found
}
