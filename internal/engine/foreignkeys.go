package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
)

// ForeignKeyLister lists foreign keys, so that tables can be written in an order that satisfies them.
type ForeignKeyLister interface {
	// ForeignKeys lists the foreign keys between the tables of a schema. It may include others.
	ForeignKeys(ctx context.Context, schema string) ([]ForeignKey, error)
}

// ReferenceLister is for engines in which a delete can cascade to other tables.
type ReferenceLister interface {
	// ForeignKeysTo lists the foreign keys that refer to a table, from any schema.
	ForeignKeysTo(ctx context.Context, parent address.TableName) ([]ForeignKey, error)
}

// ConstraintDeferrer postpones the checks of deferrable constraints until the commit.
type ConstraintDeferrer interface {
	DeferConstraints(ctx context.Context) error
}

// ForeignKey is a reference from the Columns of one table to the Referenced ones of another, or of itself.
type ForeignKey struct {
	Child, Parent       address.TableName
	Columns, Referenced []string
	// Cascades is set when deleting a parent row deletes or updates its children, and Deletes too if it deletes
	// them.
	Cascades, Deletes bool
}

// QueryForeignKeys runs a query that has one row for each column of each foreign key, in order. Its cells are:
//
//	0, 1  the child's schema and name
//	2     the key's name or id
//	3, 4  the parent's schema and name
//	5, 6  the child's column, and the one that it refers to
//	7     "2" if a delete deletes the children, "1" if it updates them, else "0"
func QueryForeignKeys(ctx context.Context, session Session, query string) (keys []ForeignKey, err error) {
	var last [3]string
	err = Each(ctx, session, query, 8, func(cells []string) error {
		if name := [3]string(cells); name != last {
			last = name
			keys = append(keys, ForeignKey{
				Child: address.TableName{Schema: cells[0], Name: cells[1]}, Parent: address.TableName{Schema: cells[3], Name: cells[4]},
				Cascades: cells[7] != "0", Deletes: cells[7] == "2",
			})
		}
		key := &keys[len(keys)-1]
		key.Columns = append(key.Columns, cells[5])
		key.Referenced = append(key.Referenced, cells[6])
		return nil
	})
	return keys, err
}
