package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

func (s *session) Tables(ctx context.Context, schema string) ([]address.TableName, error) {
	return s.tablesWhere(ctx, schema, "")
}

// SearchTables does not ask for the exact name, which the catalog would look up by rules of its own.
func (s *session) SearchTables(ctx context.Context, name address.TableName) ([]address.TableName, error) {
	return s.tablesWhere(ctx, name.Schema, " AND LOWER(CONVERT(table_name USING utf8mb4)) = LOWER("+s.dialect.Text(name.Name)+")")
}

// tablesWhere takes more conditions, each after an AND.
func (s *session) tablesWhere(ctx context.Context, schema, more string) ([]address.TableName, error) {
	condition := "table_schema = DATABASE()"
	switch {
	case schema != "":
		condition = "LOWER(CONVERT(table_schema USING utf8mb4)) = LOWER(" + s.dialect.Text(schema) + ")"
	case s.scope.Database == "":
		return nil, errors.New("the address names no database; add one to the URL's path, or name the table as database.table")
	}
	return engine.QueryNames(ctx, s, "SELECT table_schema, table_name FROM information_schema.tables WHERE "+condition+more+" ORDER BY 2")
}

// whereNamed picks a table from a view of the catalog, whose comparison can ignore case.
func (s *session) whereNamed(name address.TableName) string {
	return " WHERE table_schema = " + s.dialect.Text(name.Schema) + " AND table_name = " + s.dialect.Text(name.Name)
}

func (s *session) DescribeTable(ctx context.Context, name address.TableName) (*engine.Relation, error) {
	relation := &engine.Relation{From: mysqlScript.Name(name.Schema, name.Name)}
	// The catalog silently leaves out the columns that the user may not read. This query fails instead.
	if _, err := s.DescribeQuery(ctx, "SELECT * FROM "+relation.From); err != nil {
		return nil, err
	}
	catalog := func(list, view, rest string) ([][]string, error) {
		schema := "table_schema"
		if view == "check_constraints" {
			schema = "constraint_schema"
		}
		// The catalog's own comparison can ignore case.
		rows, err := engine.All(ctx, s, "SELECT "+schema+", table_name, "+list+" FROM information_schema."+view+
			" WHERE "+schema+" = "+s.dialect.Text(name.Schema)+" AND table_name = "+s.dialect.Text(name.Name)+rest, 2+len(strings.Split(list, ", ")))
		rows = slices.DeleteFunc(rows, func(row []string) bool { return row[0] != name.Schema || row[1] != name.Name })
		for i := range rows {
			rows[i] = rows[i][2:]
		}
		return rows, err
	}
	columns, columnsErr := catalog("column_name, data_type, column_type, collation_name, "+
		"COALESCE(numeric_precision,character_maximum_length), COALESCE(numeric_scale,datetime_precision), is_nullable, extra, column_default", "columns", " ORDER BY ordinal_position")
	indexes, indexesErr := catalog("index_name, column_name, index_name = 'PRIMARY', nullable <> 'YES' AND column_name IS NOT NULL",
		"statistics", " AND non_unique = 0 ORDER BY index_name, seq_in_index")
	sizes, sizesErr := catalog("table_rows", "tables", "")
	var checks [][]string
	var checksErr error
	if s.dialect.mariaDB {
		checks, checksErr = catalog("check_clause", "check_constraints", "")
	}
	for _, err := range []error{columnsErr, indexesErr, sizesErr, checksErr} {
		if err != nil {
			return nil, err
		}
	}
	for _, c := range columns {
		if isRowNumber(c[0], c[7]) {
			indexes = slices.DeleteFunc(indexes, func(index []string) bool { return index[1] == rowNumber })
			continue
		}
		column := describeColumn(c[0], c[1], strings.Contains(c[2], " unsigned"), int(engine.Number(c[4])), int(engine.Number(c[5])))
		column.Declared = c[2]
		column.Collation = c[3]
		column.NotNull = c[6] == "NO"
		// MySQL prints a constant default without quotes, and flags an expression in "extra".
		column.ComputesDefault = s.dialect.mariaDB && engine.IsExpression(c[8]) || strings.Contains(c[7], "DEFAULT_GENERATED") || strings.HasPrefix(c[8], "CURRENT_TIMESTAMP")
		column.AutoUpdated = strings.Contains(strings.ToLower(c[7]), "on update")
		column.AutoIncrement = strings.Contains(c[7], "auto_increment")
		column.Generated = strings.Contains(c[7], "VIRTUAL") || strings.Contains(c[7], "STORED") || strings.Contains(c[7], "PERSISTENT")
		// MariaDB's JSON is text with a check. Its quotes depend on the SQL mode.
		jsonChecks := []string{"json_valid(" + s.dialect.Quote(c[0]) + ")", `json_valid("` + strings.ReplaceAll(c[0], `"`, `""`) + `")`}
		if slices.ContainsFunc(checks, func(check []string) bool { return slices.Contains(jsonChecks, check[0]) }) {
			column.Kind = table.JSON
			column.AltKinds = []table.Kind{table.Text}
		}
		relation.Columns = append(relation.Columns, column)
	}
	relation.AddIndexes(indexes)
	for _, size := range sizes {
		relation.Rows = engine.Number(size[0])
	}
	return relation, nil
}

func (s *session) DescribeQuery(ctx context.Context, query string) ([]engine.Column, error) {
	done := s.conn.Line.Use()
	types, err := s.conn.ColumnTypes(ctx, query+"\nLIMIT 0")
	done()
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	columns := make([]engine.Column, len(types))
	for i, described := range types {
		typeName, unsigned := strings.CutPrefix(strings.ToLower(described.DatabaseTypeName()), "unsigned ")
		precision, scale, _ := described.DecimalSize()
		if typeName != "decimal" {
			precision = 0
		}
		columns[i] = describeColumn(described.Name(), typeName, unsigned, int(precision), int(min(scale, 65)))
	}
	return columns, nil
}

func (s *session) BaseTables(ctx context.Context, schema string) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, "SELECT table_schema, table_name FROM information_schema.tables"+
		" WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND "+s.isSchema("table_schema", schema))
}

// isSchema is a condition on a column of the catalog. Its form lets the server open one database only.
func (s *session) isSchema(column, schema string) string {
	if schema == "" {
		return column + " = DATABASE()"
	}
	return column + " = " + s.dialect.Text(schema)
}
