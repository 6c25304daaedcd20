package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
)

// closedVersions sums up the history of a key that was deleted and now returns.
//
// A plan is made from current rows alone, so it takes such a key for new, and numbers its versions from 1. The
// inserter corrects that. If the key has the versions 1 and 2, and the second ended at 10:00, the planned version 1
// becomes version 3. Nor may it start before 10:00, or versions would overlap. If it does, it starts at 10:00.
// One of the two times is then from the clock, or they are of one log: a change that is really late is spliced instead.
type closedVersions struct {
	// number is that of the Reopen action.
	number int64
	// version is the key's highest version number, and ended the latest time at which a version ended.
	version int64
	ended   time.Time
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
			switch {
			case hasCurrent:
				return errors.New("a key that is new within --where has a current version outside it; widen --where")
			case ended.After(value.Later(ins.Now, ins.Run.AsOf).AddDate(10, 0, 0)):
				return fmt.Errorf("it has versions that end on %s, which looks like an open end; say so with --open-end", ended.Format(time.DateOnly))
			}
			ins.closed = append(ins.closed, closedVersions{number: engine.Number(cells[0]), version: engine.Number(cells[1]), ended: ended})
			return nil
		})
		if err != nil {
			return err
		}
	}
	slices.SortFunc(ins.closed, func(a, b closedVersions) int { return cmp.Compare(a.number, b.number) })
	return nil
}

// closedVersionsOf returns the zero value for an action whose key has no history.
func (ins *inserter) closedVersionsOf(number int64) closedVersions {
	i, found := slices.BinarySearchFunc(ins.closed, number, func(c closedVersions, number int64) int { return cmp.Compare(c.number, number) })
	if !found {
		return closedVersions{}
	}
	return ins.closed[i]
}

// checkEarlyReturn is for a key that returns at a time before its last version ended. It fails unless the time may be moved up.
func (ins *inserter) checkEarlyReturn(at, ended time.Time) error {
	isFromClock := ins.Run.AsOf.IsZero() && at.Equal(ins.TimeOf(time.Time{}))
	if isFromClock || !ins.Observes {
		return nil
	}
	return plan.CheckKnown(ins.Mapping, ended, at)
}

// isBefore is false for the zero time, which stands for NULL and for infinity.
func isBefore(at, other time.Time) bool { return !at.IsZero() && at.Before(other) }
