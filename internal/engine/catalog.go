package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
)

// TableFinder searches all schemas, and not only those that Tables lists by default.
type TableFinder interface {
	// TablesNamed lists the tables of that name which the user may read.
	TablesNamed(ctx context.Context, name string) ([]address.TableName, error)
}

// BaseTableLister distinguishes the tables that store rows from views, partitions and the like.
type BaseTableLister interface {
	// BaseTables lists the base tables of a schema. It may include those of other schemas.
	BaseTables(ctx context.Context, schema string) ([]address.TableName, error)
}

// VirtualTableLister lists the tables that are neither base tables nor views, and may still store rows.
type VirtualTableLister interface {
	VirtualTables(ctx context.Context) ([]address.TableName, error)
}

// ParentTableLister is for engines with table inheritance, where a parent also shows its children's rows.
type ParentTableLister interface {
	// ParentTables lists the tables that others inherit from.
	ParentTables(ctx context.Context) ([]address.TableName, error)
	// Partitions lists those of all partitioned tables, at every level.
	Partitions(ctx context.Context) ([]Partition, error)
}

// Partition is a table whose rows are read and written through its topmost partitioned table, Root.
type Partition struct{ Name, Root address.TableName }

// OwnRowsOption is the option of an address that leaves out a parent table's inherited rows, as in ?only=true.
const OwnRowsOption = "only"
