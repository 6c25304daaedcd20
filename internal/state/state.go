// Package state is what earlier runs stored about a target, in its table rowdrift_state.
package state

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Version is that of the stored form. Fields may be added without raising it.
const Version = 1

// guardedVersion is that of a state which a release that knows only Version would misread, and so must not write: one
// with private columns or without a key, a history that mixes the types or has versions for deletes, one that
// shares its slot with other tables, and one that its log alone does not bring up to date.
const guardedVersion = 2

// TableName is in each schema that has a target.
const TableName = "rowdrift_state"

// DeletedAt is the column of --deletes flag.
const DeletedAt = "deleted_at"

// State is what one target remembers. Columns have the target's names. The parts are stored as one flat JSON object.
type State struct {
	Settings
	Checkpoint
	Inputs
	// Observed is set under SCD 2.
	Observed Observed `json:"observed,omitzero"`
	// Last is what the last write did.
	Last Counts `json:"last,omitzero"`
	// Redefinition is mostly nil.
	Redefinition *Redefinition `json:"redefinition,omitempty"`
	// Upgraded is set if Load had to fill in fields that the first release did not store.
	Upgraded bool `json:"-"`
}

// Settings say how a target keeps its rows. They are the options that it remembers.
type Settings struct {
	SCD   int      `json:"scd"`
	Key   []string `json:"key"`
	Track []string `json:"track,omitempty"`
	// Previous and OverwriteAll are the columns of those options, under SCD 2.
	Previous     []string `json:"previous,omitempty"`
	OverwriteAll []string `json:"overwrite_all,omitempty"`
	// Keyless is set for a mirror that is a multiset of rows. It outlasts --reset.
	Keyless bool `json:"keyless,omitempty"`
	// History is set under SCD 2.
	History History `json:"history,omitzero"`
	// Deletes is the last value of --deletes, and MaxDeletes the strictest of --max-deletes.
	Deletes    string `json:"deletes,omitempty"`
	MaxDeletes string `json:"max_deletes,omitempty"`
	// HasFlags is set once a run has flagged deleted rows, and HasStaleRows once one has left them unmarked.
	HasFlags     bool `json:"flags,omitempty"`
	HasStaleRows bool `json:"leaves,omitempty"`
	Hash         Hash `json:"hash,omitzero"`
	// Kinds has the kinds that their columns' types do not show, as of a UUID in a text column.
	Kinds map[string]string `json:"kinds,omitempty"`
	// Currencies has the currency of each column of numbers that amounts such as $5 were stored in.
	Currencies map[string]string `json:"currencies,omitempty"`
	// Private outlasts --reset.
	Private Private `json:"private,omitzero"`
}

// Checkpoint is how far a target has come in its input. It commits together with the rows,
// so a run that is killed resumes exactly where the rows are. Each kind of source fills its own fields.
type Checkpoint struct {
	// Applied is the digest of the change file that the last write came from.
	Applied string `json:"applied,omitempty"`
	// Windows are those of the feeds, and of the change files with positions, that were applied since the last sync.
	Windows []Window `json:"windows,omitempty"`
	// ReadThrough is the position in its log up to which a change table was read. A sync drops it.
	ReadThrough string `json:"read_through,omitempty"`
	// SetAside is dropped by a sync of the whole table.
	SetAside SetAside `json:"set_aside,omitzero"`
	// Capture is set while a sync follows its source by anything but a comparison.
	Capture Capture `json:"capture,omitzero"`
}

// Counts are numbers of rows.
type Counts struct {
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
}

// History names the columns of a table of versions. The last three may be absent.
type History struct {
	From      string `json:"from"`
	To        string `json:"to"`
	Current   string `json:"current,omitempty"`
	Version   string `json:"version,omitempty"`
	Surrogate string `json:"surrogate,omitempty"`
	// OpenEnd is a timestamp in UTC that stands for NULL in To.
	OpenEnd string `json:"open_end,omitempty"`
	// OpenCell, if set, is the open end as an adopted table formats it. It need not be a timestamp: it may be infinity.
	OpenCell string `json:"open_cell,omitempty"`
	// LastSurrogate is at least each surrogate key whose version has been joined to another, so that none is used again.
	LastSurrogate int64 `json:"last_surrogate,omitempty"`
	// IsIndexed is set while an index of the current versions is the quickest way to them.
	IsIndexed bool `json:"indexed,omitempty"`
	// Dbt is set for a dbt snapshot.
	Dbt Dbt `json:"dbt,omitzero"`
}

// Dbt names the further columns with which a dbt snapshot describes a version. Each may be absent.
type Dbt struct {
	ID        string `json:"id,omitempty"`
	UpdatedAt string `json:"updated_at,omitempty"`
	IsDeleted string `json:"is_deleted,omitempty"`
}

// Observed sums up what package observed keeps beside a history.
type Observed struct {
	// Runs counts the runs that have stored something there.
	Runs int64 `json:"runs,omitempty"`
	// Columns numbers the columns that those refer to, so it only grows. Held are those of which they may keep values.
	Columns []string `json:"columns,omitempty"`
	Held    []string `json:"held,omitempty"`
	// Newest, if it is known, is not before any time in the history or beside it. It is in microseconds since 1970.
	Newest *int64 `json:"newest,omitempty"`
	// Truncated is the time of a feed's last truncate.
	Truncated Reached `json:"truncated,omitzero"`
}

// Hash describes the stored row digests.
type Hash struct {
	Column  string   `json:"column"`
	Version int      `json:"version"`
	Covers  []string `json:"covers"`
}

// Previous names the column in which SCD 3 keeps the last value of a tracked one.
func Previous(tracked string) string { return tracked + "_previous" }

// ChangedAt names the column in which SCD 3 keeps when a tracked one changed.
func ChangedAt(tracked string) string { return tracked + "_changed_at" }

// WithPrevious returns the columns that have their previous value beside them.
func (s *Settings) WithPrevious() []string {
	if s.SCD == 3 {
		return s.Track
	}
	return s.Previous
}

// Tracks reports whether a change in a column makes a version under SCD 2.
func (s *Settings) Tracks(column string) bool {
	if len(s.Track) > 0 {
		return slices.Contains(s.Track, column)
	}
	return !slices.Contains(s.Previous, column) && !slices.Contains(s.OverwriteAll, column)
}

// Managed returns the columns that rowdrift fills itself.
func (s *Settings) Managed() []string {
	names := []string{s.History.From, s.History.To, s.History.Current, s.History.Version, s.History.Surrogate, s.Hash.Column}
	names = append(names, s.History.Dbt.ID, s.History.Dbt.UpdatedAt, s.History.Dbt.IsDeleted)
	if s.HasFlags {
		names = append(names, DeletedAt)
	}
	for _, name := range s.WithPrevious() {
		names = append(names, Previous(name), ChangedAt(name))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// String returns the state as it is stored.
func (s *State) String() string {
	settings, _ := json.Marshal(s) // it holds only strings, numbers and booleans
	return string(settings)
}

func (s *State) version() int {
	mixesTypes := len(s.Previous) > 0 || len(s.OverwriteAll) > 0 || s.History.Dbt.IsDeleted != ""
	if mixesTypes || len(s.Private.Rules) > 0 || s.Keyless || s.Capture.Stream != "" || s.Capture.Due != "" || s.Redefinition != nil {
		return guardedVersion
	}
	return Version
}

// IsCurrent is the SQL condition for the versions that are not closed, with a prefix such as "t." before the column.
func (h History) IsCurrent(dialect engine.Dialect, prefix string) string {
	return fmt.Sprintf("(%[1]s IS NULL OR %[1]s >= %s)", prefix+dialect.Quote(h.To), dialect.Traits().TimeLiteral(h.OpenFrom()))
}

// OpenFrom is the earliest end that stands for none, as SQL writes a time.
func (h History) OpenFrom() string {
	// A table that was adopted may have a far date for its open end, without saying so.
	open := "9999-01-01"
	if h.OpenEnd != "" {
		open = min(open, strings.Replace(strings.TrimSuffix(h.OpenEnd, value.Midnight), "T", " ", 1))
	}
	return open
}

// OpenFromTime is OpenFrom as a time.
func (h History) OpenFromTime() time.Time {
	// It is rowdrift's own text.
	open, _ := value.ParseTime([]byte(h.OpenFrom()))
	return open
}

// IsEnd is the opposite of IsCurrent, for one cell. NULL is empty, and any other text that is no time may be "infinity".
func IsEnd(text []byte, openFrom time.Time) bool {
	if len(text) == 0 {
		return false
	}
	var at time.Time
	// An instant's own format is much quicker to read.
	err := at.UnmarshalText(text)
	if err != nil {
		at, err = value.ParseTime(text)
	}
	return err == nil && at.Before(openFrom)
}

// IsTrue is the opposite of IsNotDeleted, for one cell.
func IsTrue(text []byte) bool {
	return len(text) > 0 && slices.ContainsFunc([]string{"true", "t", "y", "1"}, func(word string) bool { return strings.EqualFold(word, string(text)) })
}

// IsNotDeleted is the SQL condition for the rows in which a column such as dbt_is_deleted is not true.
// dbt writes the words True and False, but a table may have them in any type.
func IsNotDeleted(dialect engine.Dialect, column *engine.Column) string {
	name := dialect.Quote(column.Name)
	if column.Kind == table.Text || column.Mixed {
		return fmt.Sprintf("(%[1]s IS NULL OR LOWER(%[1]s) NOT IN ('true', 't', 'y', '1'))", name)
	}
	return fmt.Sprintf("(%[1]s IS NULL OR %[1]s = '0')", name)
}

// Describe corrects a table's description by its state: its key, and the kinds that its types hide.
func (s *State) Describe(t *engine.Table) {
	has := func(name string) bool {
		return slices.ContainsFunc(t.Columns, func(column engine.Column) bool { return column.Name == name })
	}
	if !slices.ContainsFunc(s.Key, func(name string) bool { return !has(name) }) {
		t.Key = s.Key
	}
	for i := range t.Columns {
		if kind, found := value.KindNamed(s.Kinds[t.Columns[i].Name]); found {
			RestoreKind(&t.Columns[i], kind)
		}
	}
	t.Redescribe()
}

// RestoreKind makes a column read as the kind that it was created for, such as a UUID that is
// stored as text. It reports whether the column's type hides that kind.
func RestoreKind(column *engine.Column, kind table.Kind) bool {
	switch {
	case column.Mixed || column.Kind == kind:
		return false
	case column.Kind == table.Text:
		column.Untyped = true
	case column.Kind == table.Timestamp && kind == table.Instant:
		column.Kind = kind
	default:
		return false
	}
	return true
}
