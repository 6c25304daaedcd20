package open

import (
	"context"
	"errors"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/state"
)

// NameOf returns a target's address as messages give it, without a password.
func NameOf(target string) string {
	if database, found, _ := address.ParseDatabase(target); found {
		return database.String()
	}
	file, _ := address.ParseFile(target, address.FileOptions{})
	return file.Path
}

// States returns what is stored about a target, or about all those in a schema or a database.
func States(ctx context.Context, request Request) ([]state.Entry, error) {
	if !request.InDatabase() {
		// A database file that is missing gets the engine's own error.
		if request.Address += "#"; !request.InDatabase() {
			return nil, errors.New("only a database keeps a record of runs; name one, as in warehouse.db or postgres://dw/db#orders")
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
	if err != nil {
		return nil, err
	}
	entries, err := state.List(ctx, session, name.Schema)
	if entries = slices.DeleteFunc(entries, func(entry state.Entry) bool { return entry.Name != name }); err == nil && len(entries) == 0 {
		err = errors.New("no run into it is on record; leave out the table to see those that have one")
	}
	return entries, err
}
