package apply

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/display"
)

// guardCascades counts the rows that the run's deletes take along from other tables, and holds them to --max-deletes.
// A number of rows is a limit for all tables together. A share, like the default, holds for each table by its own size.
func (r *run) guardCascades(ctx context.Context) error {
	cascades, err := write.Cascades(ctx, r.target, r.Decisions)
	if err != nil {
		return r.Info.ErrorAt(0, err)
	}
	total := r.Total().Deleted
	for _, cascade := range cascades {
		total += cascade.Deleted
		if err := r.guardCascade(ctx, cascade, total); err != nil {
			return r.Info.ErrorAt(0, err)
		}
		if cascade.Changed > 0 {
			r.Notify(fmt.Sprintf("%s: its deletes clear the references of %s in %s", r.Info.Name, display.Counted(cascade.Changed, "row"), cascade.Table))
		}
		if cascade.Deleted == 0 {
			continue
		}
		if r.cascaded == nil {
			r.cascaded = map[string]int64{}
		}
		r.cascaded[cascade.Table] = cascade.Deleted
	}
	return nil
}

// guardCascade takes the number of rows that all tables lose so far.
func (r *run) guardCascade(ctx context.Context, cascade write.Cascade, total int64) error {
	limit := r.Limit()
	switch {
	case cascade.IsHidden && limit.LiftsAll():
		r.Notify(fmt.Sprintf("%s: its deletes cascade to %s, whose rows the user may not count", r.Info.Name, cascade.Table))
		return nil
	case cascade.IsHidden:
		return fmt.Errorf("its deletes cascade to %s, whose rows the user may not count; grant SELECT on that table, or pass --max-deletes 100%%", cascade.Table)
	case cascade.Deleted == 0 || limit.LiftsAll():
		return nil
	case !limit.IsShare && limit.IsPassedBy(total, 0):
		return fmt.Errorf("its deletes cascade to %s of %s, which makes %s in all, %s; check the source and the key, or pass --max-deletes 100%%",
			display.Counted(cascade.Deleted, "row"), cascade.Table, display.Count(total), r.Excess(total, 0, true))
	case r.Excess(cascade.Deleted, 0, false) == "":
		// A table of any size may lose so few.
		return nil
	}
	size, err := cascade.Size(ctx)
	if err != nil {
		return err
	}
	reason := r.Excess(cascade.Deleted, size, false)
	if reason == "" {
		return nil
	}
	return fmt.Errorf("its deletes cascade to %s of the %s of %s, %s; check the source and the key, or pass --max-deletes 100%%",
		display.Count(cascade.Deleted), display.Counted(size, "row"), cascade.Table, reason)
}
