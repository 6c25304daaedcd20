package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
)

// BaseTableLister is a Session that can tell the tables which hold rows of their own
// from views, partitions and the like.
type BaseTableLister interface {
	// BaseTables lists at least those among the Tables of a schema, and none of the others.
	BaseTables(ctx context.Context, schema string) ([]address.TableName, error)
}

// VirtualTableLister is a Session with tables that are neither BaseTables nor views, and that may hold rows of their own.
type VirtualTableLister interface {
	VirtualTables(ctx context.Context) ([]address.TableName, error)
}

// ForeignKeyLister is a Writer whose engine has foreign keys.
type ForeignKeyLister interface {
	// ForeignKeys lists at least those between the Tables of a schema.
	ForeignKeys(ctx context.Context, schema string) ([]ForeignKey, error)
}

// RunLocker is a Writer that can change several tables in one transaction.
type RunLocker interface {
	// AcquireRunLock waits for one more table, as ConnectWriter did for the first. It comes before any table is read.
	AcquireRunLock(ctx context.Context, name address.TableName) error
}

// ReferenceLister is a Writer whose deletes can reach other tables.
type ReferenceLister interface {
	// ForeignKeysTo lists those that refer to a table, from any schema.
	ForeignKeysTo(ctx context.Context, parent address.TableName) ([]ForeignKey, error)
}

// ConstraintDeferrer is a Writer that can put some constraints off until the commit.
type ConstraintDeferrer interface {
	DeferConstraints(ctx context.Context) error
}

// ForeignKey is a reference from the Columns of one table to the Referenced ones of another, or of itself.
type ForeignKey struct {
	Child, Parent       address.TableName
	Columns, Referenced []string
	// Cascades is set when deleting a parent deletes or changes its children, and is not refused.
	// Deletes is set too if it deletes them.
	Cascades, Deletes bool
}

// QueryForeignKeys reads a row for each column of each key, in order: the child's
// schema and name, the key's name, the parent's schema and name, the column, the
// one that it refers to, and "2" if a delete deletes children, "1" if it changes them, or else "0".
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
