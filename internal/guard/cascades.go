package guard

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/plan"
)

// CheckCascades holds the rows that a plan's deletes take along from other tables to --max-deletes.
// A number of rows is a limit for all tables together. A share, like the default, holds for each table by its own size.
func CheckCascades(ctx context.Context, p *plan.Plan) error {
	total := p.Tally.Deleted
	for _, cascade := range p.Cascades.Tables {
		total += cascade.Deleted
		if err := checkCascade(ctx, p, cascade, total); err != nil {
			return p.Info.ErrorAt(0, err)
		}
		if cascade.Changed > 0 {
			p.Run.Notify(fmt.Sprintf("%s: its deletes clear the references of %s in %s", p.Info.Name, display.Counted(cascade.Changed, "row"), cascade.Table))
		}
	}
	return nil
}

// checkCascade takes the number of rows that all tables lose so far.
func checkCascade(ctx context.Context, p *plan.Plan, cascade plan.Cascade, total int64) error {
	l := limitsOf(p.Mapping)
	limit := l.explicit()
	switch {
	case cascade.IsHidden && limit.AllowsAll():
		p.Run.Notify(fmt.Sprintf("%s: its deletes cascade to %s, whose rows the user may not count", p.Info.Name, cascade.Table))
		return nil
	case cascade.IsHidden:
		return fmt.Errorf("its deletes cascade to %s, whose rows the user may not count; grant SELECT on that table, or pass --max-deletes 100%%", cascade.Table)
	case cascade.Deleted == 0 || limit.AllowsAll():
		return nil
	case !limit.IsShare && limit.IsExceededBy(total, 0):
		return fmt.Errorf("its deletes cascade to %s of %s, which makes %s in all, %s; check the source and the key, or pass --max-deletes 100%%",
			display.Counted(cascade.Deleted, "row"), cascade.Table, display.Count(total), l.excess(total, 0, true))
	case l.excess(cascade.Deleted, 0, false) == "":
		// A table of any size may lose so few.
		return nil
	}
	size, err := engine.Count(ctx, p.Target.Session, "SELECT COUNT(*) FROM "+cascade.SQL)
	if err != nil {
		return err
	}
	reason := l.excess(cascade.Deleted, size, false)
	if reason == "" {
		return nil
	}
	return fmt.Errorf("its deletes cascade to %s of the %s of %s, %s; check the source and the key, or pass --max-deletes 100%%",
		display.Count(cascade.Deleted), display.Counted(size, "row"), cascade.Table, reason)
}
