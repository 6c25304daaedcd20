package dblog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
)

// dropUnusedSlots follows a pass, once that has let go of the target. A failed first copy
// leaves such a slot, and so does a change of source. It would hold the log back for nobody.
func (a *attempt) dropUnusedSlots(ctx context.Context, lock target.Locker) {
	const timeout = 15 * time.Second
	if a.slots == nil || a.Options.Run.DryRun || !slices.ContainsFunc(a.slots.stored, a.slots.isUnused) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if err := a.relockAndDropUnused(ctx, lock); err != nil {
		a.Options.Run.Notify(fmt.Sprintf("an unused replication slot may be left on the source, and stays on record for the next run: %v", err))
	}
}

// relockAndDropUnused goes by what the target has committed, whatever the pass believes.
func (a *attempt) relockAndDropUnused(ctx context.Context, lock target.Locker) error {
	locked, err := lock(ctx)
	if err != nil {
		return err
	}
	defer locked.Close()
	_, record, err := loadRecord(ctx, locked.Tables()[0])
	if err != nil {
		return err
	}
	if err := record.locate(ctx); err != nil {
		return err
	}
	for _, slot := range record.all {
		if !record.isUnused(slot) {
			continue
		}
		if record.owns(&slot) {
			if err := a.dropSlot(ctx, slot); err != nil {
				return err
			}
		} else if !a.copied {
			a.Options.Run.Notify(leftToOwner(slot))
		}
	}
	record.all = slices.DeleteFunc(record.all, record.isUnused)
	return record.commit(ctx)
}

// dropSlot drops a slot on the pass's source. One that may be on an earlier source is left to the user.
func (a *attempt) dropSlot(ctx context.Context, slot state.Slot) error {
	if !a.From.InDatabase() {
		return errors.New("the source is no database")
	}
	session, err := open.Session(ctx, a.From)
	if err != nil {
		return err
	}
	defer session.Close()
	status, err := dropNamedSlot(ctx, session, slot.Name, false)
	if err == nil && !status.Slot && !sameDatabase(a.From.Address, slot.Source) {
		a.Options.Run.Notify("the earlier source may still keep a replication slot for the target; " + dropByHand(slot))
	}
	return err
}
