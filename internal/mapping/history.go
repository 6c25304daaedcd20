package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
)

// prepareHistory follows the roles. It sees to what only SCD 2 has.
func (b *builder) prepareHistory() error {
	settings := &b.Settings
	if b.Run.AsOfColumn != "" && (b.Watermark == None || b.IsKeyless()) {
		return errors.New("--as-of column needs a key, and a column that is not generated in the target; name them with -k and --as-of")
	}
	if settings.SCD != 2 {
		return nil
	}
	if !b.Target.KeepsObservations && (b.Run.Backfill || len(settings.Previous)+len(settings.OverwriteAll) > 0) {
		return fmt.Errorf("a history in %s takes no --backfill, --previous or --overwrite-all; leave that out, or keep the history in a database", b.Target.Engine)
	}
	for _, name := range settings.OverwriteAll {
		if slices.Contains(settings.Track, name) || slices.Contains(settings.Previous, name) {
			return fmt.Errorf("--overwrite-all leaves no earlier value of column %q, so it cannot be in --track or --previous too; name those anew without it", name)
		}
		if index := b.indexOf(name); index != None {
			b.Columns[index].OverwritesAll = true
		}
	}
	b.Observes = b.Target.KeepsObservations && b.Input.Kind != Log && !b.options.FollowsLog
	if b.Observes {
		b.numberColumns()
	}
	return nil
}

func (b *builder) numberColumns() {
	numbers := map[string]int{}
	for number, name := range b.Observed.Columns {
		numbers[name] = number
	}
	describing := []int{b.From, b.To, b.Current, b.Version, b.Surrogate, b.DeletedAt, b.Hash, b.DbtID, b.DbtUpdatedAt, b.IsDeleted}
	b.Observed.Columns = slices.Clip(b.Observed.Columns)
	for index := range b.Columns {
		if slices.Contains(describing, index) {
			continue
		}
		column := &b.Columns[index]
		number, isKnown := numbers[column.Name]
		if !isKnown {
			number = len(b.Observed.Columns)
			b.Observed.Columns = append(b.Observed.Columns, column.Name)
		}
		column.Number = number
	}
}

// WithNewest returns a mapping that knows how far its history has come, and so whether its extract is a backfill.
func (m *Mapping) WithNewest(newest time.Time) *Mapping {
	changed := *m
	stated := m.Inputs.Times.Latest()
	changed.Newest = value.Later(newest, stated)
	asOf := m.Run.AsOf
	// A reading of the clock makes an extract late only if the user says that it may be.
	isLate := asOf.Before(stated) || m.Run.Backfill && asOf.Before(newest)
	changed.IsBackfill = m.Observes && m.Target.Exists && m.Input.Kind == Comparison && !asOf.IsZero() && isLate
	if changed.IsBackfill && m.Hash != None && !m.DigestsAreValid {
		// It does not renew the digests of the current rows.
		changed.Settings.Hash.Version = 0
	}
	return &changed
}

// IsExtract reports whether the run sees its source as it was at one time.
func (m *Mapping) IsExtract() bool { return m.Input.Kind == Comparison && m.Run.AsOfColumn == "" }

// NotesUnchanged reports whether an extract may need a note for each row that it leaves as it is. That is so if it
// does not speak for all keys, so that its time alone does not tell which it had.
func (m *Mapping) NotesUnchanged() bool {
	return m.Observes && m.IsExtract() && !m.Run.AsOf.IsZero() && (m.Target.IsScoped || m.Settings.Deletes == state.IgnoreDeletes)
}

// StatedTime returns a change's time as its input gave it, or the zero time.
func (m *Mapping) StatedTime(committed time.Time) time.Time {
	return cmp.Or(m.Run.AsOf, committed).UTC()
}

// TakesEarly reports whether a whole row of some time is taken even if it is an insert that finds a row, or an update
// that finds none. The changes in between may yet come. But a row from the clock may be newer than its change.
func (m *Mapping) TakesEarly(committed time.Time) bool {
	if !m.Observes || m.StatedTime(committed).IsZero() {
		return false
	}
	at := m.TimeOf(committed).UnixMicro()
	return !slices.ContainsFunc(m.Inputs.Times.Clock, func(readings state.Span) bool { return at < readings[1] })
}

// SentColumns appends those that the source fills, less any that are unsent, which may be empty.
func (m *Mapping) SentColumns(dst observed.Columns, unsent []bool) observed.Columns {
	for index := range m.Columns {
		column := &m.Columns[index]
		if column.SourceIndex != None && (len(unsent) == 0 || !unsent[index]) {
			dst = dst.With(column.Number)
		}
	}
	return dst
}

// OpenFrom returns the earliest end of a version that stands for none.
func (m *Mapping) OpenFrom() time.Time { return m.Settings.History.OpenFromTime() }

// TimeIn returns the zero time for a column that is None, NULL or infinite.
func (m *Mapping) TimeIn(row []Cell, index int) time.Time {
	if index == None || !row[index].Set {
		return time.Time{}
	}
	return row[index].Time(&m.Columns[index].Column)
}

// MarksDeletes reports whether a current row may stand for a deleted one.
func (m *Mapping) MarksDeletes() bool { return m.DeletedAt != None || m.IsDeleted != None }

// IsMarked reports whether a row is flagged, or is a version for a delete.
func (m *Mapping) IsMarked(row []Cell) bool {
	return m.DeletedAt != None && row[m.DeletedAt].Set || m.IsDeletedVersion(row)
}

// OverwrittenInAll returns the indexes of the columns of --overwrite-all.
func (m *Mapping) OverwrittenInAll() []int {
	return slices.DeleteFunc(m.All(), func(index int) bool { return !m.Columns[index].OverwritesAll })
}

// ColumnsByNumber returns the index of each of Observed.Columns, or None.
func (m *Mapping) ColumnsByNumber() []int {
	indexes := slices.Repeat([]int{None}, len(m.Observed.Columns))
	for index := range m.Columns {
		if number := m.Columns[index].Number; number != None {
			indexes[number] = index
		}
	}
	return indexes
}

// HasFlagColumn reports whether the target already has the column of --deletes flag.
func (m *Mapping) HasFlagColumn() bool { return m.DeletedAt != None && !m.Columns[m.DeletedAt].Missing }
