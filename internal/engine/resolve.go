package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
)

// ErrNoTable is wrapped by Resolve when the database has no such table.
var ErrNoTable = errors.New("there is no such table, or the user may not see it")

// NameSearcher finds a table without a list of all, so that finding each of many does not take quadratic time.
type NameSearcher interface {
	// SearchTables returns those of Session.Tables that have a name, which is in ASCII. If none has, it returns at
	// least those that have it in another case.
	SearchTables(ctx context.Context, name address.TableName) ([]address.TableName, error)
}

// TablesLike returns a part of Session.Tables that has all which a name can stand for.
func TablesLike(ctx context.Context, session Session, name address.TableName) ([]address.TableName, error) {
	// Servers do not agree on the letter case of other characters.
	isPlain := !strings.ContainsFunc(name.Name, func(r rune) bool { return r < ' ' || r > '~' })
	if searcher := session.Abilities().NameSearcher; searcher != nil && isPlain {
		return searcher.SearchTables(ctx, name)
	}
	return session.Tables(ctx, name.Schema)
}

// Resolve finds the table that an address names: exactly, or else in another case.
func Resolve(ctx context.Context, session Session, database address.Database) (address.TableName, error) {
	if session.Abilities().NameSearcher != nil {
		if name, err := search(ctx, session, database); !errors.Is(err, ErrNoTable) {
			return name, err
		}
	}
	// Only a list of all tables can suggest another name.
	return resolveAmong(database, func(wanted address.TableName) ([]address.TableName, error) { return session.Tables(ctx, wanted.Schema) })
}

// search is Resolve for a caller who has no use for the advice that comes with ErrNoTable.
func search(ctx context.Context, session Session, database address.Database) (address.TableName, error) {
	return resolveAmong(database, func(wanted address.TableName) ([]address.TableName, error) {
		if database.Table == "" {
			return session.Tables(ctx, wanted.Schema)
		}
		return TablesLike(ctx, session, wanted)
	})
}

func resolveAmong(database address.Database, list func(wanted address.TableName) ([]address.TableName, error)) (address.TableName, error) {
	var names []string
	for _, wanted := range database.CandidateNames() {
		tables, err := list(wanted)
		if err != nil {
			return address.TableName{}, err
		}
		var similar []address.TableName
		for _, candidate := range tables {
			if candidate.Name == wanted.Name && (wanted.Schema == "" || candidate.Schema == wanted.Schema) {
				return candidate, nil
			}
			if strings.EqualFold(candidate.Name, wanted.Name) {
				similar = append(similar, candidate)
			}
			if wanted.Schema != "" {
				candidate.Name = candidate.Schema + "." + candidate.Name
			}
			names = append(names, candidate.Name)
		}
		if len(similar) == 1 {
			return similar[0], nil
		}
	}
	switch {
	case database.Table == "" && len(names) > 0:
		return address.TableName{}, fmt.Errorf("the address names no table; add one after a #, as in #%s, or a query as in #(select …)", names[0])
	case database.Table == "":
		return address.TableName{}, errors.New("the address names no table; add one after a #, or a query as in #(select …)")
	case strings.Contains(database.Table, "*"):
		return address.TableName{}, fmt.Errorf("%w; * is no pattern, and stands only for all tables, as in #* or #schema.*; choose among them with --tables", ErrNoTable)
	case len(names) == 0:
		return address.TableName{}, fmt.Errorf("%w; check the database, the schema and the user's rights", ErrNoTable)
	}
	return address.TableName{}, fmt.Errorf("%w; %s", ErrNoTable, display.Suggest(database.Table, names))
}
