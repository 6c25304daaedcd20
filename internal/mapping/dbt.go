package mapping

import (
	"crypto/md5" //nolint:gosec // dbt defines the identifier so
	"encoding/hex"
	"errors"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

// The columns with which a dbt snapshot describes a version, beside its start and its end.
const (
	dbtID        = "dbt_scd_id"
	dbtUpdatedAt = "dbt_updated_at"
	dbtIsDeleted = "dbt_is_deleted"
)

// nameDbtColumns finds those that the target has and the source does not fill. dbt may add one at any time.
func (b *builder) nameDbtColumns(from *source.Info) {
	history := &b.Settings.History
	nameOf := func(name string) string {
		existing := b.Target.existing(name)
		isTaken := hasName(source.Names(from.Columns), name) || hasName([]string{history.From, history.Surrogate}, name)
		if existing == None || isTaken || !b.Target.KeepsObservations || b.Target.Columns[existing].Generated {
			return ""
		}
		return b.Target.Columns[existing].Name
	}
	history.Dbt = state.Dbt{ID: nameOf(dbtID), UpdatedAt: nameOf(dbtUpdatedAt), IsDeleted: nameOf(dbtIsDeleted)}
}

func (b *builder) addDbtColumns() error {
	use := func(name string) int {
		if name == "" {
			return None
		}
		return b.use(b.Target.existing(name))
	}
	names := b.Settings.History.Dbt
	b.DbtID = use(names.ID)
	b.DbtUpdatedAt = use(names.UpdatedAt)
	b.IsDeleted = use(names.IsDeleted)
	if b.IsDeleted != None && b.Settings.Deletes == state.FlagDeletes {
		return errors.New("it has dbt_is_deleted, so a delete makes a version; pass --deletes apply in place of flag")
	}
	return nil
}

// IsDbtSnapshot reports whether dbt may write the table too.
func (m *Mapping) IsDbtSnapshot() bool { return m.Settings.History.Dbt != state.Dbt{} }

// DbtIDCell returns a version's dbt_scd_id. That is the MD5 of its key and its start, as PostgreSQL casts them to
// text, joined by |. In a version for a delete, the identifier of the version before it stands in for the key.
func (m *Mapping) DbtIDCell(arena *[]byte, row, previous []Cell) Cell {
	var room [128]byte
	text := room[:0]
	if previous != nil && m.IsDeletedVersion(row) {
		text = append(text, previous[m.DbtID].Plain(&m.Columns[m.DbtID].Column)...)
		text = append(text, '|')
	} else {
		for _, index := range m.Key {
			text = appendAsCast(text, &m.Columns[index].Column, row[index])
			text = append(text, '|')
		}
	}
	text = appendAsCast(text, &m.Columns[m.From].Column, row[m.From])
	sum := md5.Sum(text) //nolint:gosec // as above
	return CellOf(arena, &m.Columns[m.DbtID].Column, table.Text, hex.AppendEncode(text[:0], sum[:]))
}

func appendAsCast(dst []byte, column *engine.Column, c Cell) []byte {
	at := c.Time(column)
	switch {
	case column.Kind == table.Timestamp && !at.IsZero():
		return at.AppendFormat(dst, time.DateTime+".999999")
	case column.Kind == table.Instant && !at.IsZero():
		return at.AppendFormat(dst, time.DateTime+".999999+00")
	}
	return append(dst, c.Plain(column)...)
}

// IsDeletedVersion reports whether a row's dbt_is_deleted is true. state.IsNotDeleted is its opposite in SQL.
func (m *Mapping) IsDeletedVersion(row []Cell) bool {
	return m.IsDeleted != None && state.IsTrue(row[m.IsDeleted].Plain(&m.Columns[m.IsDeleted].Column))
}

// IsDeletedCell is FlagCell with dbt's words.
func IsDeletedCell(arena *[]byte, column *engine.Column, isDeleted bool) Cell {
	switch {
	case column.Kind != table.Text:
		return FlagCell(arena, column, isDeleted)
	case isDeleted:
		return CellOf(arena, column, table.Text, []byte("True"))
	}
	return CellOf(arena, column, table.Text, []byte("False"))
}
