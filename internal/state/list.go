package state

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// Entry is a target and its state, which is empty if only an unfinished first copy is on record.
type Entry struct {
	*State
	Name      address.TableName
	WrittenAt time.Time
	Slots     []Slot
}

// List returns the entries of a schema's tables, by name. For an empty schema it looks in all that it can find.
func List(ctx context.Context, session engine.Session, schema string) (entries []Entry, err error) {
	var candidates []address.TableName
	if finder := session.Abilities().TableFinder; finder != nil && schema == "" {
		candidates, err = finder.TablesNamed(ctx, session.Dialect().Traits().Fold(TableName))
	} else {
		candidates, err = session.Tables(ctx, schema)
	}
	if err != nil {
		return nil, err
	}
	for _, candidate := range candidates {
		if !strings.EqualFold(candidate.Name, TableName) {
			continue
		}
		if entries, err = appendEntries(ctx, entries, session, candidate); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Name.Schema, b.Name.Schema), cmp.Compare(a.Name.Name, b.Name.Name))
	})
	return entries, nil
}

// appendEntries reads one state table. It leaves out the tables that have been dropped, unless they still follow a log.
func appendEntries(ctx context.Context, entries []Entry, session engine.Session, stateTable address.TableName) ([]Entry, error) {
	tables, err := session.Tables(ctx, stateTable.Schema)
	if err != nil {
		return nil, err
	}
	rows, err := engine.All(ctx, session, "SELECT target, written_at FROM "+Table(session.Dialect(), stateTable), 2)
	if err != nil {
		return nil, err
	}
	found := map[string]Entry{}
	for _, row := range rows {
		key := address.TableName{Schema: stateTable.Schema, Name: row[0]}
		writtenAt, _ := time.Parse(time.RFC3339, row[1])
		if strings.HasPrefix(key.Name, slotsPrefix) {
			record, err := loadSlotsRow(ctx, session, key)
			if err != nil {
				return nil, err
			}
			entry := found[record.Table]
			entry.Slots = record.Slots
			entry.WrittenAt = cmp.Or(entry.WrittenAt, writtenAt)
			found[record.Table] = entry
			continue
		}
		stored, err := Load(ctx, session, key)
		if err != nil {
			return nil, err
		}
		if stored != nil && (slices.Contains(tables, key) || stored.Capture.By == ByLog) {
			found[key.Name] = Entry{State: stored, WrittenAt: writtenAt, Slots: found[key.Name].Slots}
		}
	}
	for name, entry := range found {
		entry.Name = address.TableName{Schema: stateTable.Schema, Name: name}
		entry.State = cmp.Or(entry.State, &State{})
		entries = append(entries, entry)
	}
	return entries, nil
}
