package engine

import "context"

// RetentionInspector is for engines that purge their change tables by age, whether or not the changes were
// read.
type RetentionInspector interface {
	// Retention returns what a change table still has. It is the zero value if the server cannot tell.
	Retention(ctx context.Context, t *Table) (Retention, error)
}

// Retention is the range of commits whose changes are all in a change table. Both ends
// are positions in the log, in lower-case hexadecimal digits of one length.
type Retention struct {
	// Lost is the last position before the range, and Newest the last in it.
	Lost, Newest string
}
