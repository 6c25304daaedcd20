package dblog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
)

// errRelock starts a pass over. It has committed the target's record of its slots, and so given up the lock.
// The record cannot wait for the pass's own commit: a kill would lose it, and a new slot
// waits for every transaction that has written on its server, which may be the target's too.
var errRelock = errors.New("the target must be locked again")

// claimSlot decides which slots on record are this target's, and names the one for a new position.
func (r *reader) claimSlot(ctx context.Context, a *attempt, at address.Database) error {
	record := a.slots
	manager := r.table.Session.Abilities().SlotManager
	if manager == nil && len(record.all) == 0 {
		return nil
	}
	info := &a.Target.Info
	if !a.Options.Run.DryRun && a.Target.State == nil {
		if err := state.Create(ctx, record.writer, record.table); err != nil {
			return info.ErrorAt(0, err)
		}
	}
	if err := record.locate(ctx); err != nil {
		return info.ErrorAt(0, err)
	}
	if err := r.recogniseSlots(ctx, a, at); err != nil {
		return err
	}
	if manager != nil {
		if err := r.chooseSlot(ctx, record, manager, at); err != nil {
			return err
		}
	}
	// Signs that differ on each connection must not start the pass over for ever.
	isNew := len(record.all) > len(record.stored)
	if a.Options.Run.DryRun || !record.changed() || a.relocked && !isNew {
		return nil
	}
	if err := record.save(ctx); err != nil {
		return info.ErrorAt(0, err)
	}
	if err := record.writer.Commit(ctx); err != nil {
		return info.ErrorAt(0, err)
	}
	return errRelock
}

// recogniseSlots brings the owner of each of the target's own slots up to date. It fails where only
// the user can say whether the target was moved or copied, since either guess would lose versions.
func (r *reader) recogniseSlots(ctx context.Context, a *attempt, at address.Database) error {
	record := a.slots
	for i := range record.all {
		slot := &record.all[i]
		switch {
		case record.owns(slot) || record.isNamedAfter(slot, at, r.table.From):
			slot.Owner = record.here
		case a.moved && slot.Owner.Name != unknownOwner:
			slot.Owner = record.here
			slot.Inherited = true
			a.reserveSlot(ctx, slot.Name)
		}
	}
	slot := record.find(record.inUse)
	if unfinished := record.unfinishedElsewhere(); unfinished != nil && !a.copied {
		return a.Target.Info.ErrorAt(0, movedOrCopied(unfinished, "keep the slot", "give it its own"))
	}
	if slot == nil || record.owns(slot) && !slot.Inherited {
		return nil
	}
	gap, err := r.gapAfter(ctx, record.position)
	switch {
	case err != nil:
		return err
	case gap != nil && gap.SlotContended:
		// Another target is reading the slot, so there is nothing in it to keep.
		if record.owns(slot) {
			slot.Owner = state.Owner{Name: unknownOwner}
		}
	case !record.owns(slot) && !a.copied:
		return a.Target.Info.ErrorAt(0, movedOrCopied(slot, "keep the slot", "give it its own"))
	}
	return nil
}

// reserveSlot keeps a new target in a moved one's old place from taking its slot, whose name it would choose too.
func (a *attempt) reserveSlot(ctx context.Context, name string) {
	if a.Options.Run.DryRun {
		return
	}
	session, err := open.Session(ctx, a.From)
	if err == nil {
		defer session.Close()
		if manager := session.Abilities().SlotManager; manager != nil {
			err = manager.ReserveSlot(ctx, name)
		}
	}
	if err != nil {
		a.Options.Run.Notify(fmt.Sprintf("a new target in this one's old place would take replication slot %s, which cannot be marked as in use: %v", name, err))
	}
}

// chooseSlot sets r.slot to the target's own slot for this source, which it adds to the record if need be.
func (r *reader) chooseSlot(ctx context.Context, record *slotRecord, manager engine.SlotManager, at address.Database) error {
	server, _ := address.WithoutSecrets(*at.URL)
	source := server + "#" + at.Table
	for i := range record.all {
		slot := &record.all[i]
		if !record.owns(slot) {
			continue
		}
		isSame := SourceOf(*slot) == at.String()
		if !isSame && slot.Name == record.inUse {
			// A source whose log goes on from the stored position only has another address.
			gap, err := r.gapAfter(ctx, record.position)
			if err != nil {
				return err
			}
			isSame = gap == nil
		}
		if isSame {
			slot.Source = source
			r.slot = slot.Name
			return nil
		}
	}
	var distinctions []string
	if record.server != "" {
		distinctions = append(distinctions, record.server)
	}
	for {
		r.slot = record.slotName(at, r.table.From, distinctions...)
		status, err := manager.FindSlot(ctx, r.slot)
		if err != nil {
			return r.failed(err)
		}
		if !status.Reserved && record.find(r.slot) == nil {
			record.all = append(record.all, state.Slot{Name: r.slot, Source: source, Owner: record.here})
			return nil
		}
		distinctions = append(distinctions, strconv.Itoa(len(distinctions)))
	}
}

// dropUnusedSlots follows a pass, once that has let go of the target. A failed first copy
// leaves such a slot, and so does a change of source. It would hold the log back for nobody.
func (a *attempt) dropUnusedSlots(ctx context.Context, lock target.Locker) {
	const patience = 15 * time.Second
	if a.slots == nil || a.Options.Run.DryRun || !slices.ContainsFunc(a.slots.stored, a.slots.isUnused) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := a.relockAndDropUnused(ctx, lock); err != nil {
		a.Options.Run.Notify(fmt.Sprintf("an unused replication slot may be left on the source, and stays on record for the next run: %v", err))
	}
}

func (r *slotRecord) isUnused(slot state.Slot) bool { return slot.Name != r.inUse }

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
		switch {
		case !record.isUnused(slot):
		case record.owns(&slot):
			if err := a.dropSlot(ctx, slot); err != nil {
				return err
			}
		case !a.copied:
			a.Options.Run.Notify(leftToOwner(slot))
		}
	}
	record.all = slices.DeleteFunc(record.all, record.isUnused)
	if err := record.save(ctx); err != nil {
		return err
	}
	return record.writer.Commit(ctx)
}

// dropSlot looks for a slot on the pass's source.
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
