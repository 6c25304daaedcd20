package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Writer is a Session that changes tables, in one transaction. Close rolls back what was not committed.
//
// Inserts are loaded straight into the table. Updates and deletes are loaded into a stage, a temporary table,
// and applied by one join. Without its error checks, an update is:
//
//	w, _ := registered.ConnectWriter(ctx, at, false)
//	defer w.Close()
//	t, _ := engine.Describe(ctx, w, at, "", info)
//	w.LockTable(ctx, t)
//	stage, _ := w.CreateStage(ctx, "changed", columns, key)
//	w.Load(ctx, stage, columns, rows) // each cell has passed through w.Fit
//	w.AfterLoad(ctx, stage, columns, true)
//	match := w.KeyMatch(engine.Operand{id, "t.id"}, engine.Operand{id, "s.id"})
//	count, _ := w.ExecCount(ctx, w.UpdateSQL(t.From, stage, []string{"price"}, match))
//	w.Commit(ctx)
//
// # Locks
//
// A writer holds two locks on its target, which keep out different parties:
//
//   - The run lock keeps out other rowdrift runs. ConnectWriter takes it, by the table's name, so it also
//     covers a table that does not exist yet. Runs queue for it.
//   - The table lock keeps out other programs' writes. LockTable takes it, once the table is described. MySQL
//     has none, and locks only the rows that are written.
//
// A writer does not stay in the queue for a table lock, because every later statement on that table would queue
// behind it. Any call may fail with a *wait.BusyError instead. The caller must then close the writer, which
// frees its locks, and start over after a pause.
//
// The source's snapshot must begin after the run lock is taken. Otherwise a run that had to wait would
// overwrite the other run's rows with older ones.
type Writer interface {
	Session
	WriteAbilities() WriteAbilities
	// QualifyName returns the schema and the name under which a table would be created.
	QualifyName(ctx context.Context, name address.TableName) (address.TableName, error)
	// LockTable keeps other programs from writing to a table, where the engine can. It fails for a table whose
	// changes cannot be rolled back, such as one in MyISAM.
	LockTable(ctx context.Context, t *Table) error
	// Alter runs an ALTER TABLE on a table that LockTable has locked.
	Alter(ctx context.Context, table, statement string) error

	// ColumnsFor chooses a column of this engine for each origin, to hold its values without loss. Each is as
	// DescribeTable would return it once the table is created.
	ColumnsFor(origins []Origin) []Column
	// CreateTableSQL takes the definitions of columns and constraints.
	CreateTableSQL(table string, definitions []string) string
	// CreateStage creates a temporary table, with any index that a join on the key needs, and returns its name
	// as SQL. It does not end the transaction.
	CreateStage(ctx context.Context, name string, columns, key []*Column) (string, error)

	// Fit converts a value from the format of the column's kind to the one that Load takes, and appends it. It
	// fails if the column would not store the value exactly: 1.005 does not fit DECIMAL(5,2), where the server
	// would silently round it.
	Fit(dst []byte, column *Column, text []byte) ([]byte, error)
	// Load inserts records in bulk. Each of their cells is NULL or comes from Fit.
	Load(ctx context.Context, table string, columns []*Column, rows source.Produce) error
	// AfterLoad follows a Load, to bring statistics and sequences up to date.
	AfterLoad(ctx context.Context, table string, columns []*Column, isStage bool) error

	// KeyMatch is Dialect.Match for two columns of one type, in a form that can use an index.
	KeyMatch(a, b Operand) string
	// UpdateSQL and DeleteSQL join a table, aliased t, to a stage, aliased s. UpdateSQL copies the columns,
	// whose names are already quoted, from s to t.
	UpdateSQL(table, stage string, columns []string, condition string) string
	DeleteSQL(table, stage, condition string) string
	// ExecCount runs a statement and returns the number of rows that it matched, changed or not.
	ExecCount(ctx context.Context, statement string) (int64, error)
	Commit(ctx context.Context) error
}

// StageNumber names a column of every stage, which is never NULL and differs from row to row.
const StageNumber = "rowdrift_number"

// RunLocker lets one transaction write several tables.
type RunLocker interface {
	// AcquireRunLock takes the run lock of one more table, as ConnectWriter did for the first. Call it before
	// reading any table.
	AcquireRunLock(ctx context.Context, name address.TableName) error
}

// LockedTableReader has a faster way to read a table that the writer has locked and not yet changed.
type LockedTableReader interface {
	// QueryLocked is Query for a Select of that table with a condition. The rows come in any order.
	QueryLocked(ctx context.Context, t *Table, query string, columns []*Column, emit func(record []byte) error) error
}

// PrimaryKeyAdder lets a new table be filled while its source is read. It is for engines in which a savepoint
// undoes DDL, and in which a writer never blocks a reader.
type PrimaryKeyAdder interface {
	// AddPrimaryKey gives one to a table that the transaction has created. A row that does not allow it is a rejection.
	AddPrimaryKey(ctx context.Context, table string, key []*Column) error
}

// CreateSerializer is for engines in which two runs cannot safely create the same table at once.
type CreateSerializer interface {
	// SerializeCreate calls create under a lock on the table's name, and then commits.
	SerializeCreate(ctx context.Context, name address.TableName, create func() error) error
}

// Origin is a source column, for which a column of the target is to be created.
type Origin struct {
	Column
	// Engine is the Traits.Name of the source, or empty for a file.
	Engine string
	Key    bool
	// HasGivenKind is set if --type names the column's kind.
	HasGivenKind bool
	// Tagged asks SQLite for a column that keeps each cell's kind and exact text. Only rowdrift can read it.
	Tagged bool
	// Referenced, if set, is the integer column that a foreign key has it refer to.
	Referenced *Column
}

// Originator is a source.Table whose columns are an engine's.
type Originator interface {
	Origin(column int) Origin
}

// ExecAll runs statements until one fails, and skips those that are empty.
func ExecAll(ctx context.Context, session Session, statements ...string) error {
	for _, statement := range statements {
		if statement == "" {
			continue
		}
		if err := session.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Quoted returns the columns' names as SQL.
func Quoted(dialect Dialect, columns []*Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = dialect.Quote(column.Name)
	}
	return names
}

// Definitions returns each column's name and declared type.
func Definitions(dialect Dialect, columns []*Column) []string {
	definitions := Quoted(dialect, columns)
	for i, column := range columns {
		definitions[i] += " " + column.Declared
	}
	return definitions
}

// Assignments returns a SET list that copies columns from the alias s, as in "t.a = s.a, t.b = s.b" for the
// prefix "t.".
func Assignments(prefix string, columns []string) (list string) {
	for i, name := range columns {
		if i > 0 {
			list += ", "
		}
		list += prefix + name + " = s." + name
	}
	return list
}

// LongKeys counts the key columns of variable length, which must share the engine's limit on the size of an
// index entry. It is at least 1, so that it can be a divisor.
func LongKeys(origins []Origin) int {
	count := 0
	for _, origin := range origins {
		if origin.Key && (origin.Kind == table.Text || origin.Kind >= table.Interval) {
			count++
		}
	}
	return max(count, 1)
}
