package trino

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

type writer struct{ *session }

func connectMerger(ctx context.Context, database address.Database) (engine.Merger, error) {
	s, err := connect(ctx, database)
	if err != nil {
		return nil, err
	}
	if err := s.checkConnector(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return writer{s}, nil
}

// checkConnector accepts only Iceberg. Most others have no MERGE, or one that can fail half done.
func (s *session) checkConnector(ctx context.Context) error {
	found, err := engine.All(ctx, s, "SELECT connector_name FROM system.metadata.catalogs WHERE catalog_name = "+dialect{}.Text(s.config.Catalog), 1)
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		return fmt.Errorf("there is no catalog %q, or the user may not see it; check its name in the URL", s.config.Catalog)
	case found[0][0] != "iceberg":
		return fmt.Errorf("the catalog %q has the connector %s, which rowdrift cannot write through; name a table in an Iceberg catalog, or the database by its own URL",
			s.config.Catalog, found[0][0])
	}
	return nil
}

// DescribeTable also finds the columns that are NOT NULL.
func (w writer) DescribeTable(ctx context.Context, name address.TableName) (*engine.Relation, error) {
	relation, err := w.session.DescribeTable(ctx, name)
	if err != nil {
		return nil, err
	}
	required, err := engine.All(ctx, w, fmt.Sprintf("SELECT column_name FROM information_schema.columns WHERE table_schema = %s AND table_name = %s AND is_nullable = 'NO'",
		dialect{}.Text(name.Schema), dialect{}.Text(name.Name)), 1)
	for i, column := range relation.Columns {
		relation.Columns[i].NotNull = slices.ContainsFunc(required, func(cells []string) bool { return cells[0] == column.Name })
	}
	return relation, err
}

func (w writer) QualifyName(ctx context.Context, name address.TableName) (address.TableName, string, error) {
	name = address.TableName{Schema: w.schema(name.Schema), Name: strings.ToLower(name.Name)}
	found, err := engine.All(ctx, w, "SELECT 1 FROM information_schema.schemata WHERE schema_name = "+dialect{}.Text(name.Schema), 1)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("there is no schema %q, or the user may not see it; check its name, or create it", name.Schema)
	}
	return name, w.fullName(name), err
}

// CreateTableSQL leaves out a primary key, which Trino does not have.
func (writer) CreateTableSQL(table string, definitions []string) string {
	definitions = slices.Clone(definitions)
	for i := range definitions {
		definitions[i] = strings.TrimSuffix(definitions[i], " PRIMARY KEY")
	}
	return "CREATE TABLE IF NOT EXISTS " + table + " (" + strings.Join(definitions, ", ") + ")"
}

func (writer) OpenSessionLike(ctx context.Context, other engine.Session) (engine.Session, error) {
	source, ok := other.(*session)
	if !ok {
		return nil, errors.New("the source is not in Trino")
	}
	opened, err := open(ctx, source.config)
	if err != nil {
		return nil, err
	}
	return opened, nil
}
