package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

func (s *session) Tables(ctx context.Context, schema string) ([]address.TableName, error) {
	return s.list(ctx, schema, "o.type IN ('U', 'V')")
}

func (s *session) list(ctx context.Context, schema, condition string) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, "SELECT s.name, o.name FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id WHERE "+condition+
		" AND "+s.isSchema(schema)+" ORDER BY CASE WHEN s.name = SCHEMA_NAME() THEN 0 ELSE 1 END, o.name")
}

// isSchema is a condition on s. Without a schema, the server looks in the user's own and then in dbo.
func (s *session) isSchema(schema string) string {
	if schema == "" {
		return "s.name IN (SCHEMA_NAME(), 'dbo')"
	}
	return "LOWER(s.name) = LOWER(" + s.dialect.Text(schema) + ")"
}

func (s *session) objectID(name address.TableName) string {
	return "OBJECT_ID(" + s.dialect.Text(script.Name(name.Schema, name.Name)) + ")"
}

func (s *session) DescribeTable(ctx context.Context, name address.TableName) (relation *engine.Relation, err error) {
	relation = &engine.Relation{From: script.Name(name.Schema, name.Name)}
	if relation.Columns, err = s.DescribeQuery(ctx, "SELECT * FROM "+relation.From); err != nil {
		return nil, err
	}
	if err := s.addStorage(ctx, name, relation.Columns); err != nil {
		return nil, err
	}
	indexes, err := engine.All(ctx, s, "SELECT i.index_id, c.name, CAST(i.is_primary_key AS int),"+
		" CASE WHEN c.is_nullable = 0 AND i.has_filter = 0 AND i.is_disabled = 0 THEN 1 ELSE 0 END"+
		" FROM sys.indexes i JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id"+
		" JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id"+
		" WHERE i.object_id = "+s.objectID(name)+" AND i.is_unique = 1 AND k.key_ordinal > 0 ORDER BY i.index_id, k.key_ordinal", 4)
	if err != nil {
		return nil, err
	}
	relation.AddIndexes(indexes)
	rows, err := s.Try(ctx, "SELECT SUM(p.[rows]) FROM sys.partitions p WHERE p.object_id = "+s.objectID(name)+" AND p.index_id IN (0, 1)")
	relation.Rows = engine.Number(rows)
	if err != nil && !errors.Is(err, engine.ErrRefused) {
		return nil, err
	}
	return relation, nil
}

// addStorage marks the period columns of a temporal table, computed defaults, and the columns that were created under ANSI_PADDING OFF.
func (s *session) addStorage(ctx context.Context, name address.TableName, columns []engine.Column) error {
	query := "SELECT c.name, c.generated_always_type, CAST(c.is_ansi_padded AS int), d.definition FROM sys.columns c" +
		" LEFT JOIN sys.default_constraints d ON d.parent_object_id = c.object_id AND d.parent_column_id = c.column_id WHERE c.object_id = " + s.objectID(name)
	return engine.Each(ctx, s, query, 4, func(cells []string) error {
		i := slices.IndexFunc(columns, func(c engine.Column) bool { return c.Name == cells[0] })
		if i < 0 {
			return nil
		}
		column := &columns[i]
		column.ComputesDefault = engine.IsExpression(cells[3])
		if engine.Number(cells[1]) != 0 {
			column.Generated = true
			column.WriteStamp = true
		}
		// The setting does not reach a type of the size max, nor a binary that is NOT NULL.
		varies := column.Type == "varchar" || column.Type == "varbinary" || column.Type == "binary" && !column.NotNull
		column.Trims = cells[2] == "0" && varies && !strings.HasSuffix(column.Declared, "(max)")
		return nil
	})
}

// DescribeQuery asks the server, since the driver gives no collation, and panics on a type that it does not know.
func (s *session) DescribeQuery(ctx context.Context, query string) (columns []engine.Column, err error) {
	// Only running the query reveals a missing privilege.
	if err := s.Exec(ctx, s.dialect.Traits().Limit(query, 0)); err != nil {
		return nil, err
	}
	if err := s.checkMasks(ctx, query); err != nil {
		return nil, err
	}
	described, err := engine.All(ctx, s, "SELECT name, COALESCE(system_type_name, user_type_name), collation_name, CAST(is_nullable AS int),"+
		" CAST(is_identity_column AS int), CAST(is_computed_column AS int), error_message"+
		" FROM sys.dm_exec_describe_first_result_set("+s.dialect.Text(query)+", NULL, 0) ORDER BY column_ordinal", 7)
	for _, c := range described {
		if c[6] != "" {
			return nil, fmt.Errorf("the server cannot describe it: %s", c[6])
		}
		column := describe(c[0], c[1])
		column.Collation = c[2]
		column.NotNull = c[3] == "0"
		column.AutoIncrement = c[4] == "1"
		column.Generated = column.Generated || c[5] == "1"
		columns = append(columns, column)
	}
	return columns, err
}

func (s *session) TablesNamed(ctx context.Context, name string) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, "SELECT s.name, o.name FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id"+
		" WHERE o.type = 'U' AND o.name = "+s.dialect.Text(name)+" ORDER BY 1")
}

func (s *session) BaseTables(ctx context.Context, schema string) ([]address.TableName, error) {
	return s.list(ctx, schema, "o.type = 'U' AND o.is_ms_shipped = 0")
}
