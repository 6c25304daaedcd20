package sqlite

import (
	"context"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

func (s *session) Tables(ctx context.Context, schema string) ([]address.TableName, error) {
	if schema != "" && !strings.EqualFold(schema, "main") {
		return nil, nil
	}
	return engine.QueryNames(ctx, s, "SELECT 'main', name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name")
}

func (s *session) DescribeTable(ctx context.Context, name address.TableName) (*engine.Relation, error) {
	relation := &engine.Relation{From: dialect{}.Quote(name.Name)}
	var err error
	if relation.Columns, err = s.DescribeQuery(ctx, "SELECT * FROM "+relation.From); err != nil {
		return nil, err
	}
	// Two kinds of unique index do not make a key. A primary key may hold NULL many times, unless it is the
	// rowid. And a column without an affinity may hold both 7 and '7', which rowdrift takes for one key. The
	// rowid has no index, so the second SELECT lists it under an empty name.
	indexes, err := engine.All(ctx, s, strings.ReplaceAll(`
		SELECT i.name, c.name, i.origin = 'pk', t."notnull" AND t.type <> '' AND upper(t.type) NOT IN ('BLOB', 'ANY'), c.seqno
		FROM pragma_index_list(?) i JOIN pragma_index_info(i.name) c LEFT JOIN pragma_table_xinfo(?) t ON t.cid = c.cid
		WHERE i."unique" AND NOT i.partial
		UNION ALL SELECT '', name, 1, 1, 0 FROM pragma_table_xinfo(?)
		WHERE pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk')
		ORDER BY 1, 5`, "?", dialect{}.Text(name.Name)), 5)
	if err != nil {
		return nil, err
	}
	relation.AddIndexes(indexes)
	traits, err := engine.All(ctx, s, `SELECT "notnull", hidden > 1, dflt_value FROM pragma_table_xinfo(`+dialect{}.Text(name.Name)+") WHERE hidden <> 1 ORDER BY cid", 3)
	if err != nil {
		return nil, err
	}
	for i, row := range traits[:min(len(traits), len(relation.Columns))] {
		relation.Columns[i].NotNull = row[0] == "1"
		relation.Columns[i].Generated = row[1] == "1"
		relation.Columns[i].ComputesDefault = engine.IsExpression(row[2])
	}
	for i := range relation.Columns {
		column := &relation.Columns[i]
		isRowID := len(indexes) > 0 && indexes[0][0] == "" && indexes[0][1] == column.Name
		// The rowid is the one column whose type is certain.
		if isRowID && column.Kind == table.Integer {
			column.Mixed = false
			column.Untyped = false
			column.NotNull = true
			column.AutoIncrement = true
		}
	}
	if err := s.resolveAnyType(ctx, name, relation.Columns); err != nil {
		return nil, err
	}
	return relation, nil
}

// resolveAnyType corrects the columns that are declared ANY outside a STRICT table. Only in such a table does that
// type keep values as they are given. Elsewhere it has numeric affinity, like any unknown type.
func (s *session) resolveAnyType(ctx context.Context, name address.TableName, columns []engine.Column) error {
	if !slices.ContainsFunc(columns, func(c engine.Column) bool { return c.Type == "ANY" }) {
		return nil
	}
	notStrict, err := engine.All(ctx, s, "SELECT 1 FROM pragma_table_list("+dialect{}.Text(name.Name)+") WHERE schema = 'main' AND type = 'table' AND NOT strict", 1)
	if err != nil || len(notStrict) == 0 {
		return err
	}
	for i := range columns {
		if columns[i].Type == "ANY" {
			columns[i].Type = "NUMERIC"
			columns[i].Storage = source.Converted
		}
	}
	return nil
}

func (s *session) DescribeQuery(ctx context.Context, query string) ([]engine.Column, error) {
	types, err := s.conn.ColumnTypes(ctx, query+"\nLIMIT 0")
	if err != nil {
		return nil, explain(ctx, err)
	}
	columns := make([]engine.Column, len(types))
	for i, described := range types {
		columns[i] = describeColumn(described.Name(), described.DatabaseTypeName())
	}
	return columns, nil
}

// BaseTables leaves out virtual tables and their shadow tables.
func (s *session) BaseTables(ctx context.Context, _ string) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, "SELECT schema, name FROM pragma_table_list WHERE type = 'table'")
}

func (s *session) VirtualTables(ctx context.Context) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, "SELECT schema, name FROM pragma_table_list WHERE type = 'virtual'")
}
