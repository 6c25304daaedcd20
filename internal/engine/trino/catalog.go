package trino

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// schema fills in the default. Trino keeps all names in lower case.
func (s *session) schema(name string) string {
	if name == "" {
		return s.config.Schema
	}
	return strings.ToLower(name)
}

func (s *session) Tables(ctx context.Context, schema string) (tables []address.TableName, err error) {
	if s.snapshot == nil {
		return s.list(ctx, schema, "")
	}
	schema = s.schema(schema)
	if s.snapshot.tables[schema] == nil {
		s.snapshot.tables[schema], err = s.list(ctx, schema, "")
	}
	return slices.Clone(s.snapshot.tables[schema]), err
}

func (s *session) BaseTables(ctx context.Context, schema string) ([]address.TableName, error) {
	return s.list(ctx, schema, " AND table_type = 'BASE TABLE'")
}

func (s *session) list(ctx context.Context, schema, condition string) (tables []address.TableName, err error) {
	schema = s.schema(schema)
	if schema == "" {
		return nil, nil
	}
	query := "SELECT table_name FROM information_schema.tables WHERE table_schema = " + dialect{}.Text(schema) + condition
	err = engine.Each(ctx, s.autocommit(), query, 1, func(cells []string) error {
		tables = append(tables, address.TableName{Schema: schema, Name: cells[0]})
		return nil
	})
	slices.SortFunc(tables, func(a, b address.TableName) int { return strings.Compare(a.Name, b.Name) })
	return tables, err
}

// fullName is valid in a session of any catalog.
func (s *session) fullName(name address.TableName) string {
	return script.Name(s.config.Catalog, name.Schema, name.Name)
}

func (s *session) DescribeTable(ctx context.Context, name address.TableName) (relation *engine.Relation, err error) {
	relation = &engine.Relation{From: s.fullName(name)}
	relation.Columns, err = s.DescribeQuery(ctx, "SELECT * FROM "+relation.From)
	return relation, err
}

func (s *session) DescribeQuery(ctx context.Context, query string) (columns []engine.Column, err error) {
	empty := "(" + query + "\n) q LIMIT 0"
	err = s.run(ctx, "SELECT * FROM "+empty, nil, func(rows driver.Rows) {
		for i, name := range rows.Columns() {
			length, _ := rows.(driver.RowsColumnTypeLength).ColumnTypeLength(i)
			precision, scale, _ := rows.(driver.RowsColumnTypePrecisionScale).ColumnTypePrecisionScale(i)
			typeName := strings.ToLower(rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))
			columns = append(columns, describeColumn(name, typeName, int(max(length, precision)), int(scale)))
		}
	})
	for i := 0; i < len(columns) && err == nil; i++ {
		err = s.checkType(ctx, &columns[i], empty)
	}
	return columns, err
}

// checkType marks a column as unreadable if its type is not supported. For a nested type it asks the server for
// the name, with its fields in their own case.
func (s *session) checkType(ctx context.Context, column *engine.Column, empty string) (err error) {
	if isNested(column) {
		one := engine.Operand{Column: column, SQL: "arbitrary(" + dialect{}.Quote(column.Name) + ")"}
		column.Type, err = s.Try(ctx, "SELECT coalesce("+dialect{}.Output(one)+", typeof("+one.SQL+")) FROM (SELECT * FROM "+empty+")")
	} else if _, known := knownTypes[column.Type]; !known {
		err = engine.ErrRefused
	}
	if errors.Is(err, engine.ErrRefused) {
		*column = engine.UnreadableColumn(column.Name, column.Declared)
		return nil
	}
	return err
}
