package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// ChangedSince uses the snapshot's oldest running transaction as the checkpoint. That transaction may commit
// later, with a lower id than rows which were already read.
func (s *session) ChangedSince(ctx context.Context, t *engine.Table, previous string) (engine.Window, error) {
	const remedy = "; use --by column:NAME or --by diff"
	if t.Name.Name == "" {
		return engine.Window{}, errors.New("a query has no row versions" + remedy)
	}
	// age() counts back from an id that is fixed for the transaction. The age of xmax reveals that id.
	cells, err := engine.One(ctx, s, s.withDescendants(t)+`SELECT pg_snapshot_xmin(s), pg_snapshot_xmax(s), age(pg_snapshot_xmax(s)::xid),
		(SELECT max(relkind::text) FROM pg_class JOIN family USING (oid) WHERE relkind IN ('v', 'f')) FROM pg_current_snapshot() s`, 4)
	switch {
	case err != nil:
		return engine.Window{}, err
	case cells[3] == "v":
		return engine.Window{}, errors.New("a view has no row versions" + remedy)
	case cells[3] == "f":
		return engine.Window{}, errors.New("a foreign table has no row versions" + remedy)
	}
	xmax, err := strconv.ParseInt(cells[1], 10, 64)
	window := windowOf(previous, xmax, engine.Number(cells[2]))
	window.Next = cells[0]
	return window, err
}

// windowOf takes 64-bit transaction ids, which include the epoch. A row's xmin has only 32 bits, so a row from
// an earlier epoch may be selected too. It is then found to be unchanged.
func windowOf(previous string, xmax, ageOfXmax int64) engine.Window {
	const oldest = 1<<31 - 1<<24
	from, err := strconv.ParseInt(previous, 10, 64)
	age := xmax - from + ageOfXmax
	switch {
	case previous == "":
		return engine.Window{}
	case err != nil || from > xmax:
		return engine.Window{Reason: "the stored position is ahead of the source"}
	case age > oldest:
		return engine.Window{Reason: "transaction ids have wrapped around since the last run"}
	default:
		return engine.Window{Condition: fmt.Sprintf("age(xmin) BETWEEN 0 AND %d", age)}
	}
}
