package open

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/iceberg/rest"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
)

// NameOf returns a target's address as messages give it, without a password.
func NameOf(target string) string {
	if address.Scheme(target) == address.Iceberg {
		at, _ := rest.Parse(target) // the name is enough
		return at.Name
	}
	if database, found, _ := address.ParseDatabase(target); found {
		return database.String()
	}
	file, _ := address.ParseFile(target, address.FileOptions{})
	return file.Path
}

// PrivateOfFile returns the private columns that a file remembers, if a sync has written it.
func (r Request) PrivateOfFile(ctx context.Context) (state.Private, error) {
	at, info, err := r.describeFile()
	if err != nil || !formats[at.Format].canBeTarget() || !r.CanBeReadAgain() || at.Web != nil {
		return state.Private{}, nil //nolint:nilerr // opening the file reports it
	}
	store, name, err := r.storeAt(ctx, at.Path)
	if err != nil {
		return state.Private{}, info.ErrorAt(0, err)
	}
	stored, _, err := state.LoadBeside(ctx, store, name)
	bucket, isBucket := store.(*remote.Store)
	if isBucket && storage.MayBeMissing(err) {
		if bucket.IsListed(ctx, state.NameBeside(name)) {
			return stored, info.ErrorAt(0, storage.Explain("read its private columns in "+store.URL(state.NameBeside(name)), err))
		}
		return state.Private{}, nil
	}
	if err != nil {
		return stored, info.ErrorAt(0, err)
	}
	return stored, nil
}

// Source opens the source of a sync, with its columns private.
func Source(ctx context.Context, request Request) (source.Table, error) {
	rows, err := withStoredState(ctx, request)
	if err != nil {
		return nil, err
	}
	masked, err := request.Private.Table(rows)
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	return masked, nil
}

// withStoredState opens a table. One that is itself a target keeps its stored key and kinds.
func withStoredState(ctx context.Context, request Request) (source.Table, error) {
	rows, err := Table(ctx, request)
	if err != nil {
		return nil, err
	}
	stored, err := diff.StoredState(ctx, rows)
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	if stored == nil {
		return rows, nil
	}
	if err := request.Private.CheckSource(stored.Private); err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	rows.Info().CopyOf = stored.Origin
	if t, isInDatabase := rows.(*engine.Table); isInDatabase && stored.SCD != 2 {
		stored.Describe(t)
	} else if stored.SCD != 2 {
		stored.DescribeInfo(rows.Info())
	}
	return rows, nil
}

// States returns what is stored about a target, or about all those in a schema or a database, and about their streams.
func States(ctx context.Context, request Request) ([]state.Entry, error) {
	if request.IsLake() {
		return lakeEntries(ctx, request)
	}
	if !request.InDatabase() {
		// A database file that is missing gets the engine's own error.
		request.Address += "#"
		if !request.InDatabase() {
			return nil, errors.New("only a database or a Delta table keeps a record of runs; name one, as in warehouse.db or postgres://dw/db#orders")
		}
	}
	var entries []state.Entry
	err := peek(ctx, request, func(session engine.Session, database address.Database) (err error) {
		entries, err = statesIn(ctx, session, database)
		return err
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func statesIn(ctx context.Context, session engine.Session, database address.Database) ([]state.Entry, error) {
	if database.Query != "" {
		return nil, errors.New("a query is no target; name a table, or only the database")
	}
	if schema, every := database.EveryTable(); every || database.Table == "" {
		return state.List(ctx, session, schema)
	}
	name, err := engine.Resolve(ctx, session, database)
	if errors.Is(err, engine.ErrNoTable) {
		return stateWithoutTable(ctx, session, database, err)
	}
	if err != nil {
		return nil, err
	}
	entries, err := state.List(ctx, session, name.Schema)
	entries = onlyTable(entries, name)
	if err == nil && len(entries) == 0 {
		err = errors.New("no run into it is on record; rowdrift status without the table shows those that have one")
	}
	return entries, err
}

// onlyTable returns the entry of a table, if it has one, and then that of its stream.
func onlyTable(entries []state.Entry, name address.TableName) (found []state.Entry) {
	i := slices.IndexFunc(entries, func(entry state.Entry) bool { return entry.Name == name })
	if i < 0 {
		return nil
	}
	found = append(found, entries[i])
	for _, entry := range entries {
		if entry.IsStream() && entry.Name != name && entry.Stream != nil && entry.Stream == entries[i].Stream {
			found = append(found, entry)
		}
	}
	return found
}

// stateWithoutTable finds a target that was dropped or never finished, but may still have a replication slot.
func stateWithoutTable(ctx context.Context, session engine.Session, database address.Database, missing error) ([]state.Entry, error) {
	for _, wanted := range database.CandidateNames() {
		entries, err := statesInSchema(ctx, session, wanted.Schema)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if strings.EqualFold(entry.Name.Name, wanted.Name) {
				return onlyTable(entries, entry.Name), nil
			}
		}
	}
	return nil, missing
}

// statesInSchema is state.List, except that an empty schema means only the schemas on the session's search path.
func statesInSchema(ctx context.Context, session engine.Session, schema string) ([]state.Entry, error) {
	entries, err := state.List(ctx, session, schema)
	if err != nil || schema != "" {
		return entries, err
	}
	visible, err := session.Tables(ctx, "")
	return slices.DeleteFunc(entries, func(entry state.Entry) bool {
		return !slices.ContainsFunc(visible, func(table address.TableName) bool { return table.Schema == entry.Name.Schema })
	}), err
}

// Followers returns the targets that have a position or a replication slot, of one table or all those of a schema, and their streams.
func Followers(ctx context.Context, request Request) ([]state.Entry, error) {
	if !request.InDatabase() {
		return nil, errors.New("only a table in a database or a Delta table follows a source; name one, as in warehouse.db#orders, or all, as in 'warehouse.db#*'")
	}
	_, database, info, err := request.locate()
	if err != nil {
		return nil, err
	}
	if database.Table == "" {
		return nil, info.ErrorAt(0, errors.New("the address names no table; add one after a #, or #* for all"))
	}
	session, err := Session(ctx, request)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	var entries []state.Entry
	if schema, every := database.EveryTable(); every {
		entries, err = statesInSchema(ctx, session, schema)
	} else {
		entries, err = statesIn(ctx, session, database)
	}
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	return slices.DeleteFunc(entries, func(entry state.Entry) bool {
		return entry.Capture.By == "" && len(entry.Slots) == 0 && !entry.IsStream()
	}), nil
}

// NameOfTable returns the address of a table that the request stands for, as messages give it.
func (r Request) NameOfTable(table address.TableName) string {
	_, database, info, _ := r.locate() // it has been opened
	if _, every := database.EveryTable(); every && !state.IsStreamName(table.Name) {
		return database.Naming(table).String()
	}
	return info.Name
}

// UpdateState commits a change to the state of a table or a stream in the request's database.
// It waits for other runs into that, but takes no lock that an application would notice.
func UpdateState(ctx context.Context, request Request, table address.TableName, dryRun bool, change func(engine.Writer) error) error {
	registered, database, info, err := request.locate()
	if err != nil {
		return err
	}
	info.Name = request.NameOfTable(table)
	if registered.ConnectWriter == nil {
		return info.ErrorAt(0, errors.New("a table of this engine keeps no position; delete its row in "+state.TableName))
	}
	writer, err := registered.ConnectWriter(ctx, database.Naming(table), dryRun)
	if err != nil {
		return info.ErrorAt(0, err)
	}
	defer writer.Close()
	err = change(writer)
	if err == nil && !dryRun {
		err = writer.Commit(context.WithoutCancel(ctx))
	}
	if err != nil {
		return info.ErrorAt(0, err)
	}
	return nil
}
