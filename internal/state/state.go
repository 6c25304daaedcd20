// Package state is what earlier runs stored about a target, in its table rowdrift_state.
package state

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Version is that of the stored form. Fields may be added without raising it.
const Version = 1

// TableName is in each schema that has a target.
const TableName = "rowdrift_state"

// DeletedAt is the column of --deletes flag.
const DeletedAt = "deleted_at"

// State is one target's. Columns go by the target's names. The parts are stored as one flat JSON object.
type State struct {
	Settings
	Checkpoint
	Inputs
	// Last is what the last write did.
	Last Counts `json:"last,omitzero"`
	// Upgraded is set if Load had to fill in fields that the first release did not store.
	Upgraded bool `json:"-"`
}

// Settings say how a target keeps its rows. They are the options that it remembers.
type Settings struct {
	SCD   int      `json:"scd"`
	Key   []string `json:"key"`
	Track []string `json:"track,omitempty"`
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
	// OpenCell, if set, is the open end as an adopted table spells it. It may be no timestamp, as infinity is not.
	OpenCell string `json:"open_cell,omitempty"`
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

// Managed returns the columns that rowdrift fills itself.
func (s *Settings) Managed() []string {
	names := []string{s.History.From, s.History.To, s.History.Current, s.History.Version, s.History.Surrogate, s.Hash.Column}
	if s.HasFlags {
		names = append(names, DeletedAt)
	}
	for i := 0; i < len(s.Track) && s.SCD == 3; i++ {
		names = append(names, Previous(s.Track[i]), ChangedAt(s.Track[i]))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// String returns the state as it is stored.
func (s *State) String() string {
	settings, _ := json.Marshal(s) // it holds only strings, numbers and booleans
	return string(settings)
}

// IsCurrent is the SQL condition for the versions that are not closed, with the columns after a prefix.
func (h History) IsCurrent(dialect engine.Dialect, prefix string) string {
	// A table that was adopted may have a far date for its open end, without saying so.
	open := "9999-01-01"
	if h.OpenEnd != "" {
		open = min(open, strings.Replace(strings.TrimSuffix(h.OpenEnd, value.Midnight), "T", " ", 1))
	}
	return fmt.Sprintf("(%[1]s IS NULL OR %[1]s >= %s)", prefix+dialect.Quote(h.To), dialect.Traits().TimeLiteral(open))
}

// Table returns the SQL name of the state table beside a target.
func Table(dialect engine.Dialect, target address.TableName) string {
	return dialect.Quote(target.Schema) + "." + dialect.Quote(dialect.Traits().Fold(TableName))
}

func exists(ctx context.Context, session engine.Session, target address.TableName) (bool, error) {
	tables, err := session.Tables(ctx, target.Schema)
	return slices.Contains(tables, address.TableName{Schema: target.Schema, Name: session.Dialect().Traits().Fold(TableName)}), err
}

// Load returns nil for a table that has no state, or whose state is hidden from the session.
// Any other failure is an error, since a history without its state would be written as a mirror.
func Load(ctx context.Context, session engine.Session, target address.TableName) (*State, error) {
	dialect := session.Dialect()
	// Asking first keeps an error out of the server's log.
	if found, err := exists(ctx, session, target); err != nil || !found {
		return nil, err
	}
	stored := func(column string) (string, error) {
		cell, err := session.Try(ctx, "SELECT "+column+" FROM "+Table(dialect, target)+" WHERE target = "+dialect.Text(target.Name))
		if err != nil {
			return "", fmt.Errorf("reading %s: %w", TableName, err)
		}
		return cell, nil
	}
	version, err := stored("MAX(version)")
	if version == "" && (err == nil || engine.IsInaccessible(err)) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	settings, err := stored("settings")
	if err != nil {
		return nil, err
	}
	if engine.Number(version) > Version {
		return nil, fmt.Errorf("its row in %s has version %s, which is newer than this rowdrift; upgrade rowdrift", TableName, version)
	}
	loaded := &State{}
	if err := json.Unmarshal([]byte(settings), loaded); err != nil {
		return nil, fmt.Errorf("its row in %s is damaged: %w; delete that row", TableName, err)
	}
	// Every release but the first stores a policy for deletes.
	if loaded.Deletes == "" {
		writtenAt, err := stored("written_at")
		if err != nil {
			return nil, err
		}
		loaded.upgrade(writtenAt)
	}
	return loaded, nil
}

// Create makes the state table, unless it exists. It may commit.
func Create(ctx context.Context, writer engine.TableCreator, target address.TableName) error {
	if queue := writer.WriteAbilities().CreateSerializer; queue != nil {
		return queue.SerializeCreate(ctx, address.TableName{Schema: target.Schema, Name: TableName}, func() error { return create(ctx, writer, target) })
	}
	return create(ctx, writer, target)
}

func create(ctx context.Context, writer engine.TableCreator, target address.TableName) error {
	if found, err := exists(ctx, writer, target); err != nil || found {
		return err
	}
	traits := writer.Dialect().Traits()
	return writer.Exec(ctx, writer.CreateTableSQL(Table(writer.Dialect(), target),
		[]string{
			"target " + cmp.Or(traits.NameType, "VARCHAR(255)") + " NOT NULL PRIMARY KEY", "version INTEGER NOT NULL",
			"settings " + cmp.Or(traits.DocumentType, "TEXT") + " NOT NULL", "written_at VARCHAR(40) NOT NULL",
		}))
}

// Save replaces the target's state, in the writer's transaction.
func (s *State) Save(ctx context.Context, writer engine.Writer, target address.TableName, at string) error {
	return saveRow(ctx, writer, target, s.String(), at)
}

func saveRow(ctx context.Context, writer engine.Writer, target address.TableName, settings, at string) error {
	dialect := writer.Dialect()
	from := Table(dialect, target)
	name := dialect.Text(target.Name)
	text := dialect.Text(settings)
	// A write that finds no row would lock a gap, on which runs for two targets can deadlock.
	found, err := engine.All(ctx, writer, "SELECT 1 FROM "+from+" WHERE target = "+name, 1)
	if err != nil {
		return err
	}
	statement := fmt.Sprintf("INSERT INTO %s (target, version, settings, written_at) VALUES (%s, %d, %s, '%s')", from, name, Version, text, at)
	if len(found) > 0 {
		statement = fmt.Sprintf("UPDATE %s SET version = %d, settings = %s, written_at = '%s' WHERE target = %s", from, Version, text, at, name)
	}
	return writer.Exec(ctx, statement)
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
			Reveal(&t.Columns[i], kind)
		}
	}
	t.Redescribe()
}

// Reveal has a column read as the kind that it was created for. It reports whether that was needed.
func Reveal(column *engine.Column, kind table.Kind) bool {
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
