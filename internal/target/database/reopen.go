package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
)

// closedVersions are those of the key of the Reopen action that has a number.
type closedVersions struct {
	number int64
	target.ClosedVersions
}

// readClosedVersions fills ins.closed for the Reopen actions whose keys the table has.
func (ins *inserter) readClosedVersions(ctx context.Context) error {
	m := ins.Mapping
	t := ins.table
	staged, err := t.stage(ctx, m, ins.Actions, target.ReopenedStage, plan.Reopen, nil)
	if err != nil {
		return err
	}
	version := "0"
	if m.Version != mapping.None {
		version = "t." + t.dialect.Quote(m.Settings.History.Version)
	}
	for _, part := range staged.parts() {
		query := fmt.Sprintf("SELECT %[1]s, MAX(%s), %s, SUM(CASE WHEN %s THEN 1 ELSE 0 END) FROM %s s JOIN %s t ON %s GROUP BY %[1]s",
			t.operand("s.", numberColumn).SQL, version, t.maxSQL(m, m.To, t.endedSQL(m, "t.")), m.Settings.History.IsCurrent(t.dialect, "t."), part.from, t.from, part.keyCondition("t."))
		err := engine.Each(ctx, part.writer, query, 4, func(cells []string) error {
			ended, _ := value.ParseTime([]byte(cells[2]))
			hasCurrent := cells[3] != "0"
			if hasCurrent {
				return errors.New("a key that is new within --where has a current version outside it; widen --where")
			}
			closed := target.ClosedVersions{Version: engine.Number(cells[1]), Ended: ended}
			ins.closed = append(ins.closed, closedVersions{engine.Number(cells[0]), closed})
			return closed.CheckEnd(m)
		})
		if err != nil {
			return err
		}
	}
	slices.SortFunc(ins.closed, func(a, b closedVersions) int { return cmp.Compare(a.number, b.number) })
	return nil
}

// closedVersionsOf returns the zero value for an action whose key has no history.
func (ins *inserter) closedVersionsOf(number int64) target.ClosedVersions {
	i, found := slices.BinarySearchFunc(ins.closed, number, func(c closedVersions, number int64) int { return cmp.Compare(c.number, number) })
	if !found {
		return target.ClosedVersions{}
	}
	return ins.closed[i].ClosedVersions
}
