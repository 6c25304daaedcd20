package oracle

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

func (s *session) Tables(ctx context.Context, schema string) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, s.selectTables(schema)+" UNION ALL SELECT owner, view_name FROM all_views WHERE "+s.isSchema("owner", schema)+" ORDER BY 2")
}

// selectTables leaves out temporary tables, and those that store another table's indexes, overflow or nested
// rows.
func (s *session) selectTables(schema string) string {
	return "SELECT owner, table_name FROM all_tables WHERE " + s.isSchema("owner", schema) +
		" AND temporary = 'N' AND secondary = 'N' AND nested = 'NO' AND NVL(iot_type, 'IOT') = 'IOT'"
}

func (s *session) isSchema(column, schema string) string {
	if schema == "" {
		return column + " = " + s.dialect.Text(s.scope.Database)
	}
	return "UPPER(" + column + ") = UPPER(" + s.dialect.Text(schema) + ")"
}

func (s *session) isTable(prefix string, name address.TableName) string {
	return prefix + "owner = " + s.dialect.Text(name.Schema) + " AND " + prefix + "table_name = " + s.dialect.Text(name.Name)
}

func (s *session) DescribeTable(ctx context.Context, name address.TableName) (*engine.Relation, error) {
	relation := &engine.Relation{From: script.Name(name.Schema, name.Name)}
	isTable := s.isTable("", name)
	// ALL_TAB_COLUMNS includes invisible columns, which have no column_id, but not the server's own hidden
	// ones.
	columns, err := engine.All(ctx, s, "SELECT column_name, data_type, data_precision, data_scale, data_length, char_length, char_used, nullable, virtual_column"+
		" FROM all_tab_cols WHERE "+isTable+" AND column_name IN (SELECT column_name FROM all_tab_columns WHERE "+isTable+") ORDER BY column_id NULLS LAST, column_name", 9)
	if err != nil {
		return nil, err
	}
	// Before 12.1 there is no such view.
	identity, err := s.Try(ctx, "SELECT MAX(column_name) FROM all_tab_identity_cols WHERE "+isTable)
	if err != nil && !errors.Is(err, engine.ErrRefused) {
		return nil, err
	}
	for _, c := range columns {
		column := s.dialect.describe(c[0], declarationOf(c[1], c[2], c[3], c[4], c[5], c[6]))
		column.NotNull = c[7] == "N"
		column.Generated = c[8] == "YES"
		column.AutoIncrement = c[0] == identity
		// The catalog calls an XMLTYPE virtual, because a hidden column stores it.
		column.Generated = column.Generated && column.Type != "XMLTYPE"
		relation.Columns = append(relation.Columns, column)
	}
	if err := s.addConstraints(ctx, name, relation); err != nil {
		return nil, err
	}
	rows, err := engine.One(ctx, s, "SELECT MAX(num_rows) FROM all_tables WHERE "+isTable, 1)
	if err != nil {
		return nil, err
	}
	relation.Rows = engine.Number(rows[0])
	return relation, nil
}

// addConstraints trusts a constraint as a key only if it is enabled and validated, and so holds for older rows
// too.
func (s *session) addConstraints(ctx context.Context, name address.TableName, relation *engine.Relation) error {
	rows, err := engine.All(ctx, s, "SELECT k.constraint_name, c.column_name, CASE WHEN k.constraint_type = 'P' THEN 1 ELSE 0 END,"+
		" CASE WHEN k.status = 'ENABLED' AND k.validated = 'VALIDATED' THEN 1 ELSE 0 END"+
		" FROM all_constraints k JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name"+
		" WHERE "+s.isTable("k.", name)+" AND k.constraint_type IN ('P', 'U') ORDER BY k.constraint_name, c.position", 4)
	if err != nil {
		return err
	}
	indexes, err := engine.All(ctx, s, "SELECT i.index_name, c.column_name, 0, 0"+
		" FROM all_indexes i JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name"+
		" WHERE i.table_owner = "+s.dialect.Text(name.Schema)+" AND i.table_name = "+s.dialect.Text(name.Name)+
		" AND i.uniqueness = 'UNIQUE' ORDER BY i.index_name, c.column_position", 4)
	for _, row := range rows {
		if row[2] != "1" && !slices.ContainsFunc(relation.Columns, func(c engine.Column) bool { return c.Name == row[1] && c.NotNull }) {
			row[3] = "0"
		}
	}
	relation.AddIndexes(rows)
	relation.AddIndexes(indexes)
	return err
}

func (s *session) DescribeQuery(ctx context.Context, query string) ([]engine.Column, error) {
	defer s.line.watch(ctx)()
	types, err := s.Conn.ColumnTypes(ctx, s.dialect.Traits().Limit(query, 0))
	if err = s.Failure(ctx, err); err != nil {
		return nil, err
	}
	columns := make([]engine.Column, len(types))
	for i, described := range types {
		columns[i] = s.dialect.describe(described.Name(), declarationFromDriver(described))
		// The driver does not tell which character set text is in.
		if strings.Contains(columns[i].Type, "CHAR") {
			columns[i].Declared = ""
			columns[i].Opaque = columns[i].Size > longestConverted
		}
	}
	return columns, nil
}

func (s *session) TablesNamed(ctx context.Context, name string) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, "SELECT owner, table_name FROM all_tables WHERE table_name = "+s.dialect.Text(name)+" ORDER BY 1")
}

func (s *session) BaseTables(ctx context.Context, schema string) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, s.selectTables(schema))
}
