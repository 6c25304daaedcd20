package engine

// QuickHash is an engine's own way to a number of 60 bits from some cells. It costs a server a
// fraction of what Dialect.Digest does, but is not cryptographic, and no other engine computes it.
//
// Two servers that have the same one give QuickHashes that compare equal.
type QuickHash interface {
	// Compatible reports whether two columns hash equal values, and only those, to the same number.
	Compatible(a, b *Column) bool
	// SQL hashes the cells with a salt of letters and digits. The result is never NULL.
	SQL(cells []Operand, salt string) string
	// Func is SQL in Go, for values of the columns' kinds. Where it spells a value in another way
	// than the server, the two numbers differ. The function belongs to one goroutine.
	Func(columns []*Column, salt string) func(values []Value) int64
}

// Value is a cell as the kind of its column spells it.
type Value struct {
	Text []byte
	Null bool
}

// QuickHashMask keeps the bits of a QuickHash.
const QuickHashMask = 1<<60 - 1

// RowFinder is a Dialect that can note some rows while it scans a table for an aggregate, and
// then reach them by an index. That spares a second scan.
type RowFinder interface {
	// NoteRows is an aggregate over the rows that pass a condition. It must come first in its select
	// list. It is empty if the indexed column is of no use.
	NoteRows(indexed Operand, condition string) string
	// NotedRows turns the value of that aggregate into a condition that at least those rows pass.
	// It is empty if they were too many.
	NotedRows(indexed Operand, noted string) string
}
