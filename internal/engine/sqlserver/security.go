package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// origin is the column of a table in this database that a query reads.
type origin struct {
	table  address.TableName
	column string
	// isSelected is not set for a key that the server adds only to describe the query.
	isSelected bool
}

// origins looks through views and derived tables. The server names no origin for an expression.
func (s *session) origins(ctx context.Context, query string) (origins []origin, err error) {
	err = engine.Each(ctx, s, "SELECT source_database, source_schema, source_table, source_column, CAST(is_hidden AS int)"+
		" FROM sys.dm_exec_describe_first_result_set("+s.dialect.Text(query)+", NULL, 1) ORDER BY column_ordinal", 5, func(cells []string) error {
		if strings.EqualFold(cells[0], s.scope.Database) {
			origins = append(origins, origin{address.TableName{Schema: cells[1], Name: cells[2]}, cells[3], cells[4] == "0"})
		}
		return nil
	})
	return origins, err
}

// checkMasks fails for a query that would give this user masks in place of values, which would
// be copied, and would make different rows equal. Before SQL Server 2022, UNMASK exists only
// for a whole database, and the question about a column gives NULL.
func (s *session) checkMasks(ctx context.Context, query string) error {
	masked, err := engine.All(ctx, s, "SELECT s.name, o.name, c.name FROM sys.masked_columns c JOIN sys.objects o ON o.object_id = c.object_id"+
		" JOIN sys.schemas s ON s.schema_id = o.schema_id WHERE c.is_masked = 1"+
		" AND COALESCE(HAS_PERMS_BY_NAME(CONCAT(QUOTENAME(s.name), '.', QUOTENAME(o.name)), 'OBJECT', 'UNMASK', c.name, 'COLUMN'),"+
		" HAS_PERMS_BY_NAME(NULL, 'DATABASE', 'UNMASK'), 0) = 0", 3)
	if err != nil || len(masked) == 0 {
		return err
	}
	origins, err := s.origins(ctx, query)
	for _, cells := range masked {
		if slices.Contains(origins, origin{address.TableName{Schema: cells[0], Name: cells[1]}, cells[2], true}) {
			return fmt.Errorf("column %q is masked for this user, who would read masks in place of its values; have UNMASK granted, or name a query that leaves it out", cells[2])
		}
	}
	return err
}

// Visibility covers the filter predicates on the source and on the tables that it selects from,
// their functions, and the user. The catalog has only the policies whose definition the user may view.
func (s *session) Visibility(ctx context.Context, t *engine.Table) (string, error) {
	predicates, err := engine.All(ctx, s, "SELECT s.name, o.name, f.predicate_definition, USER_NAME() FROM sys.security_predicates f"+
		" JOIN sys.security_policies p ON p.object_id = f.object_id JOIN sys.objects o ON o.object_id = f.target_object_id"+
		" JOIN sys.schemas s ON s.schema_id = o.schema_id WHERE p.is_enabled = 1 AND f.predicate_type = 0 ORDER BY s.name, o.name", 4)
	if err != nil || len(predicates) == 0 {
		return engine.AllRows, err
	}
	origins, err := s.origins(ctx, "SELECT * FROM "+t.From)
	if err != nil {
		return "", err
	}
	var rules [][]string
	for _, cells := range predicates {
		filtered := address.TableName{Schema: cells[0], Name: cells[1]}
		if filtered != t.Name && !slices.ContainsFunc(origins, func(o origin) bool { return o.table == filtered }) {
			continue
		}
		// The predicate is a call, as in ([dbo].[is_own]([tenant])).
		function, _, _ := strings.Cut(strings.TrimLeft(cells[2], "("), "](")
		body, err := engine.One(ctx, s, "SELECT OBJECT_DEFINITION(OBJECT_ID("+s.dialect.Text(function+"]")+"))", 1)
		if err != nil {
			return "", err
		}
		rules = append(rules, cells, body)
	}
	return engine.VisibilityUnder(rules), nil
}
