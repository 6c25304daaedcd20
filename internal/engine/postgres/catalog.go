package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

func (s *session) Tables(ctx context.Context, schema string) ([]address.TableName, error) {
	return s.tablesWhere(ctx, schema, "true")
}

// SearchTables tries the exact name first, since only that has an index. As text, a long name is not cut to match another.
func (s *session) SearchTables(ctx context.Context, name address.TableName) ([]address.TableName, error) {
	tables, err := s.tablesWhere(ctx, name.Schema, "c.relname = "+s.dialect.Text(name.Name))
	isExact := func(found address.TableName) bool { return name.Schema == "" || found == name }
	if err != nil || slices.ContainsFunc(tables, isExact) {
		return tables, err
	}
	return s.tablesWhere(ctx, name.Schema, "lower(c.relname) = "+s.dialect.Text(strings.ToLower(name.Name)))
}

func (s *session) tablesWhere(ctx context.Context, schema, condition string) (tables []address.TableName, err error) {
	if schema == "" {
		condition += " AND pg_table_is_visible(c.oid) AND n.nspname <> 'pg_catalog'"
	}
	err = engine.Each(ctx, s, `SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND `+condition+` ORDER BY 2`, 2, func(cells []string) error {
		if schema == "" || strings.EqualFold(cells[0], schema) {
			tables = append(tables, address.TableName{Schema: cells[0], Name: cells[1]})
		}
		return nil
	})
	return tables, err
}

func (s *session) DescribeTable(ctx context.Context, name address.TableName) (*engine.Relation, error) {
	relation := &engine.Relation{From: plainName(name.Schema, name.Name)}
	var err error
	if relation.Columns, err = s.DescribeQuery(ctx, "SELECT * FROM "+relation.From); err != nil {
		return nil, err
	}
	// Describing needs no privilege, so check SELECT now. Otherwise its lack would show in a statement on both
	// tables, where it is unclear which is at fault.
	if err := s.Exec(ctx, "SELECT * FROM "+relation.From+" LIMIT 0"); err != nil {
		return nil, err
	}
	oid := s.dialect.Text(relation.From) + "::regclass"
	traits, err := engine.All(ctx, s, `SELECT attnotnull::int, (attgenerated <> '')::int,
			(attidentity <> '' OR coalesce(pg_get_expr(adbin, adrelid) LIKE 'nextval(%', false))::int, pg_get_expr(adbin, adrelid), (attidentity = 'a')::int
		FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
		WHERE attrelid = `+oid+` AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, 5)
	if err != nil {
		return nil, err
	}
	for i, row := range traits[:min(len(traits), len(relation.Columns))] {
		column := &relation.Columns[i]
		column.NotNull = row[0] == "1"
		column.Generated = row[1] == "1"
		column.AutoIncrement = row[2] == "1"
		column.ComputesDefault = engine.IsExpression(row[3])
		column.IdentityAlways = row[4] == "1"
	}
	if s.database.URL.Query().Get(engine.OwnRowsOption) == "true" {
		relation.OwnRows = "tableoid = " + oid
	}
	// A constraint does not reach the rows of tables that inherit from this one.
	indexes, err := engine.All(ctx, s, `SELECT i.indexrelid, a.attname, i.indisprimary::int,
			(a.attnotnull AND (c.relkind = 'p' OR NOT c.relhassubclass))::int
		FROM pg_index i JOIN pg_class c ON c.oid = i.indrelid
		CROSS JOIN unnest(i.indkey::int2[]) WITH ORDINALITY k (attnum, place)
		JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
		WHERE i.indrelid = `+oid+` AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
			AND k.place <= i.indnkeyatts
		ORDER BY i.indexrelid, k.place`, 4)
	if err != nil {
		return nil, err
	}
	relation.AddIndexes(indexes)
	// A table that was never analysed is guessed at from its size.
	rows, err := engine.One(ctx, s, `SELECT sum(CASE WHEN reltuples > 0 THEN reltuples ELSE pg_relation_size(oid) / 200 END)::bigint
		FROM pg_class WHERE relkind <> 'p' AND (oid = `+oid+` OR oid IN (SELECT relid FROM pg_partition_tree(`+oid+`)))`, 1)
	if err != nil {
		return nil, err
	}
	relation.Rows = engine.Number(rows[0])
	return relation, nil
}

func (s *session) DescribeQuery(ctx context.Context, query string) ([]engine.Column, error) {
	// The description gives a domain's base type.
	done := s.line.Use()
	described, err := s.conn.Prepare(ctx, "", query, nil)
	done()
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	list := []string{"(0, 0, 0)"}
	for i, field := range described.Fields {
		list = append(list, fmt.Sprintf("(%d, %d, %d)", i, field.DataTypeOID, field.TypeModifier))
	}
	columns := make([]engine.Column, len(described.Fields))
	err = engine.Each(ctx, s, `SELECT place, `+typeFactsSQL+`
		FROM (VALUES `+strings.Join(list, ", ")+`) fields (place, type, modifier) JOIN pg_type t ON oid = type::oid`, 5, func(cells []string) error {
		i := engine.Number(cells[0])
		field := described.Fields[i]
		columns[i] = newBaseType(cells[1:], int(field.TypeModifier)).describe(field.Name)
		return nil
	})
	return columns, err
}

// typeFactsSQL selects what newBaseType takes, given a row t of pg_type and a modifier. The last column is the type
// of an array's elements, unless they are rows or commas do not separate them.
const typeFactsSQL = `CASE WHEN t.typcategory = 'A' THEN '` + typeArray + `'
		WHEN t.typnamespace <> 'pg_catalog'::regnamespace THEN '` + typeOther + `' ELSE t.typname::text END,
	format_type(t.oid, modifier), (t.typnamespace <> 'pg_catalog'::regnamespace)::int,
	(SELECT CASE WHEN b.typnamespace = 'pg_catalog'::regnamespace THEN b.typname::text ELSE '` + typeOther + `' END
		FROM pg_type e JOIN pg_type b ON b.oid = coalesce(nullif(e.typbasetype, 0), e.oid)
		WHERE e.typarray = t.oid AND e.oid = t.typelem AND b.typtype <> 'c' AND b.typdelim = ',' AND b.typcategory <> 'A')`

// baseType is a type that is no domain. It is part of a stored definition.
type baseType struct {
	Name     string `json:"n"`
	Modifier int    `json:"m"`
	Declared string `json:"d"`
	Custom   bool   `json:"c,omitempty"`
	Element  string `json:"e,omitempty"`
}

func newBaseType(facts []string, modifier int) baseType {
	return baseType{Name: facts[0], Modifier: modifier, Declared: facts[1], Custom: facts[2] == "1", Element: facts[3]}
}

func (t baseType) describe(name string) engine.Column {
	column := describeColumn(name, t.Name, t.Modifier)
	column.Declared = t.Declared
	column.Custom = t.Custom
	if t.Element != "" {
		describeElements(&column, t.Element, t.Modifier)
	}
	return column
}

func (s *session) ParentTables(ctx context.Context) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, `SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'f') AND c.oid IN (SELECT inhparent FROM pg_inherits)`)
}

func (s *session) Partitions(ctx context.Context) (partitions []engine.Partition, err error) {
	err = engine.Each(ctx, s, `WITH RECURSIVE tree AS (
			SELECT oid, oid AS root FROM pg_class WHERE relkind = 'p' AND NOT relispartition
			UNION ALL SELECT inhrelid, root FROM tree JOIN pg_inherits ON inhparent = tree.oid)
		SELECT cn.nspname, c.relname, rn.nspname, r.relname FROM tree
		JOIN pg_class c ON c.oid = tree.oid JOIN pg_namespace cn ON cn.oid = c.relnamespace
		JOIN pg_class r ON r.oid = tree.root JOIN pg_namespace rn ON rn.oid = r.relnamespace
		WHERE tree.oid <> tree.root ORDER BY 1, 2`, 4, func(cells []string) error {
		partitions = append(partitions, engine.Partition{
			Name: address.TableName{Schema: cells[0], Name: cells[1]},
			Root: address.TableName{Schema: cells[2], Name: cells[3]},
		})
		return nil
	})
	return partitions, err
}

func (s *session) TablesNamed(ctx context.Context, name string) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, `SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'r'
		AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND c.relname = `+s.dialect.Text(name))
}

func (s *session) BaseTables(ctx context.Context, _ string) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, `SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p', 'f') AND NOT c.relispartition`)
}
