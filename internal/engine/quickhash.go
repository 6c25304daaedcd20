package engine

// QuickHash is an engine's own 60-bit hash of some cells. It costs the server a fraction of what Dialect.Digest
// does, but it is not cryptographic, and no other engine can compute it.
//
// Implementations must be comparable with ==, which is how two servers find a hash that both have.
type QuickHash interface {
	// Compatible reports whether two columns hash equal values, and only those, to the same number.
	Compatible(a, b *Column) bool
	// SQL hashes the cells with a salt of letters and digits. The result is never NULL.
	SQL(cells []Operand, salt string) string
	// Func returns the same hash as a Go function, which is not safe for concurrent use. If it formats a value
	// differently from the server, the hashes differ.
	Func(columns []*Column, salt string) func(values []Value) int64
}

// Value is a cell, in the format of its column's kind.
type Value struct {
	Text []byte
	Null bool
}

// QuickHashMask keeps the bits of a QuickHash.
const QuickHashMask = 1<<60 - 1

// RowFinder collects the keys of some rows while an aggregate scans the table. Those rows can then be fetched
// through an index, without a second scan.
type RowFinder interface {
	// NoteRows is an aggregate that collects the indexed column of the rows that pass a condition. It must come
	// first in the select list. It is empty if the column's type is not supported.
	NoteRows(indexed Operand, condition string) string
	// NotedRows turns the value of that aggregate into a condition that at least those rows pass.
	// It is empty if they were too many.
	NotedRows(indexed Operand, noted string) string
}
