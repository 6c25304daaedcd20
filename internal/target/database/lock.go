package database

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
)

// lockOrder is the same in every run, so that two runs cannot deadlock.
func (r Request) lockOrder() []int {
	order := make([]int, len(r.Tables))
	names := make([]string, len(r.Tables))
	for i := range order {
		order[i] = i
		names[i] = strings.ToLower(r.Tables[i].name().Name)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(names[a], names[b]) })
	return order
}

func (r Request) locksTables() bool { return !r.DryRun && !r.TakesNoTableLock }

// lockAndDescribe follows the first run lock. It takes the other locks, and reads the tables' definitions and states.
func (t *Target) lockAndDescribe(ctx context.Context, request Request, order []int) error {
	writer := t.session.writer
	if locker := writer.WriteAbilities().RunLocker; locker != nil && !request.DryRun && request.RunLock == nil {
		for _, i := range order[1:] {
			if err := locker.AcquireRunLock(ctx, request.Tables[i].name()); err != nil {
				return request.errorAt(i, err)
			}
		}
	}
	versions, err := t.relock(ctx, request, order)
	if err != nil {
		return err
	}
	catalog := &listingSession{Session: writer, isForMany: len(order) > 1, tables: map[string][]address.TableName{}}
	for _, i := range order {
		t.tables[i] = newLockedTable(writer, catalog, request.Tables[i], request.DryRun)
		if err := t.describe(ctx, t.tables[i], versions[i], request.locksTables()); err != nil {
			return &target.TableError{Index: i, Err: err}
		}
	}
	return t.loadStates(ctx, request)
}

// relock locks the tables that the session has locked before. It returns the versions of their definitions, by index.
func (t *Target) relock(ctx context.Context, request Request, order []int) ([]string, error) {
	versions := make([]string, len(order))
	var indexes []int
	var tables []*engine.Table
	for _, i := range order {
		if known := t.session.tables[request.Tables[i].key()]; known != nil {
			indexes = append(indexes, i)
			tables = append(tables, known.table)
		}
	}
	if len(tables) == 0 || !request.locksTables() {
		return versions, nil
	}
	found, err := t.session.writer.WriteAbilities().Reuser.RelockTables(ctx, tables)
	if err != nil {
		return nil, request.errorOfRunLock(order, err)
	}
	for i, version := range found {
		versions[indexes[i]] = version
	}
	return versions, nil
}

// describe takes a table's definition from the session if that has its version, and else from the catalog.
func (t *Target) describe(ctx context.Context, locked *lockedTable, version string, locks bool) error {
	key := locked.location.key()
	known := t.session.tables[key]
	if known != nil && known.isValidAt(version) {
		found := known.table.Clone()
		found.Session = locked.Session
		locked.setTable(found)
		return nil
	}
	delete(t.session.tables, key)
	if err := locked.describe(ctx, locks); err != nil {
		return err
	}
	if !locked.Exists || !locks || t.options.Connection == nil {
		return nil
	}
	// The address may have come to mean another table than the one whose version was read.
	if known == nil || known.table.Name != locked.Name {
		version = ""
	}
	t.session.tables[key] = newDescription(locked.Table, version)
	return nil
}

// loadStates comes after all locks, and reads each schema's state table once.
func (t *Target) loadStates(ctx context.Context, request Request) error {
	names := map[string][]string{}
	for _, locked := range t.tables {
		if locked.Exists {
			names[locked.Name.Schema] = append(names[locked.Name.Schema], locked.Name.Name)
		}
	}
	loaded := map[string]state.Loaded{}
	for i, locked := range t.tables {
		if !locked.Exists {
			continue
		}
		schema := locked.Name.Schema
		if _, isLoaded := loaded[schema]; !isLoaded {
			rows, err := state.LoadAll(ctx, t.session.writer, schema, names[schema], t.session.hasStateTable[schema])
			if err != nil {
				return request.errorAt(i, err)
			}
			loaded[schema] = rows
			t.session.hasStateTable[schema] = len(rows) > 0
		}
		stored, err := loaded[schema].State(locked.Name.Name)
		if err != nil {
			return request.errorAt(i, err)
		}
		locked.setState(stored)
	}
	return nil
}

// listingSession lists each schema once, so that finding many tables does not take quadratic time.
// It does not see the tables that are created after that.
type listingSession struct {
	engine.Session
	// isForMany is set if one listing costs less than a search for each table.
	isForMany bool
	tables    map[string][]address.TableName
}

func (s *listingSession) Abilities() engine.Abilities {
	abilities := s.Session.Abilities()
	if s.isForMany {
		abilities.NameSearcher = nil
	}
	return abilities
}

func (s *listingSession) Tables(ctx context.Context, schema string) ([]address.TableName, error) {
	if _, isListed := s.tables[schema]; !isListed {
		tables, err := s.Session.Tables(ctx, schema)
		if err != nil {
			return nil, err
		}
		s.tables[schema] = tables
	}
	return slices.Clone(s.tables[schema]), nil
}
