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

// Resolve finds the table that an address names: exactly, or else in another case.
func Resolve(ctx context.Context, session Session, database address.Database) (address.TableName, error) {
	var names []string
	for _, wanted := range database.CandidateNames() {
		tables, err := session.Tables(ctx, wanted.Schema)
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
