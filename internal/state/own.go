package state

import (
	"cmp"
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// ObservedTable is in each schema that has a history. See package observed.
const ObservedTable OwnTable = "rowdrift_observed"

// OwnTable is the name of a table that rowdrift keeps for all the targets of a schema.
type OwnTable string

// Beside returns its SQL name in the schema of a target.
func (t OwnTable) Beside(dialect engine.Dialect, target address.TableName) string {
	return dialect.Quote(target.Schema) + "." + dialect.Quote(dialect.Traits().Fold(string(t)))
}

// Exists reports whether the schema of a target has it.
func (t OwnTable) Exists(ctx context.Context, session engine.Session, target address.TableName) (bool, error) {
	name := address.TableName{Schema: target.Schema, Name: session.Dialect().Traits().Fold(string(t))}
	tables, err := engine.TablesLike(ctx, session, name)
	return slices.Contains(tables, name), err
}

// Create makes it in the schema of a target, unless it exists. It may commit.
func (t OwnTable) Create(ctx context.Context, writer engine.TableCreator, target address.TableName, definitions []string) error {
	create := func() error {
		if found, err := t.Exists(ctx, writer, target); err != nil || found {
			return err
		}
		return writer.Exec(ctx, writer.CreateTableSQL(t.Beside(writer.Dialect(), target), definitions))
	}
	if serializer := writer.WriteAbilities().CreateSerializer; serializer != nil {
		return serializer.SerializeCreate(ctx, address.TableName{Schema: target.Schema, Name: string(t)}, create)
	}
	return create()
}

// OwnTypes returns the column types for a target's name, and for text of any length.
func OwnTypes(dialect engine.Dialect) (name, document string) {
	traits := dialect.Traits()
	return cmp.Or(traits.NameType, "VARCHAR(255)"), cmp.Or(traits.DocumentType, "TEXT")
}
