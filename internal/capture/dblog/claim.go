package dblog

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
)

// errRelock starts a pass over. It has committed the target's record of its slots, and so given up the lock.
// The record cannot wait for the pass's own commit: a kill would lose it, and a new slot
// waits for every transaction that has written on its server, which may be the target's too.
var errRelock = errors.New("the target must be locked again")

// claimSlot decides which slots on record are this target's, and names the one for a new position.
// It returns errRelock if that has changed the record.
func (r *reader) claimSlot(ctx context.Context, a *attempt, at address.Database) error {
	record := a.slots
	manager := r.table.Session.Abilities().SlotManager
	if manager == nil && len(record.all) == 0 {
		return nil
	}
	if err := a.locateTarget(ctx); err != nil {
		return a.Target.Info.ErrorAt(0, err)
	}
	r.updateOwners(ctx, a, at)
	if err := r.checkOwner(ctx, a); err != nil {
		return err
	}
	if manager != nil {
		if err := r.chooseSlot(ctx, record, manager, at); err != nil {
			return err
		}
	}
	if !a.mustCommitRecord() {
		return nil
	}
	if err := record.commit(ctx); err != nil {
		return a.Target.Info.ErrorAt(0, err)
	}
	return errRelock
}

// locateTarget first creates the state table if need be, since the target is located by that.
func (a *attempt) locateTarget(ctx context.Context) error {
	if !a.Options.Run.DryRun && a.Target.State == nil {
		if err := state.Create(ctx, a.slots.writer, a.slots.table); err != nil {
			return err
		}
	}
	return a.slots.locate(ctx)
}

func (a *attempt) mustCommitRecord() bool {
	if a.Options.Run.DryRun || !a.slots.changed() {
		return false
	}
	// An owner's signs may differ on each connection, which must not start the pass over for ever.
	hasNewSlot := len(a.slots.all) > len(a.slots.stored)
	return hasNewSlot || !a.relocked
}

// updateOwners records the target's present location in the slots that it owns, and in those that --moved gives it.
func (r *reader) updateOwners(ctx context.Context, a *attempt, at address.Database) {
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
}

// checkOwner gives up a slot that another target is reading. It fails where only the user can
// say whether the target was moved or copied, since either guess could lose versions.
func (r *reader) checkOwner(ctx context.Context, a *attempt) error {
	record := a.slots
	if unfinished := record.unfinishedElsewhere(); unfinished != nil {
		return a.requireCopied(unfinished)
	}
	slot := record.find(record.inUse)
	if slot == nil || record.created(slot) {
		return nil
	}
	gap, err := r.gapAfter(ctx, record.position)
	if err != nil {
		return err
	}
	if gap != nil && gap.SlotContended {
		record.disown(slot)
		return nil
	}
	if record.owns(slot) {
		return nil
	}
	return a.requireCopied(slot)
}

// requireCopied fails unless the user has said that a slot belongs to another target.
func (a *attempt) requireCopied(slot *state.Slot) error {
	if a.copied {
		return nil
	}
	return a.Target.Info.ErrorAt(0, movedOrCopied(slot, "keep the slot", "give it its own"))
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

// chooseSlot sets r.slot to the target's slot for this source. If it has none, one is put on record.
func (r *reader) chooseSlot(ctx context.Context, record *slotRecord, manager engine.SlotManager, at address.Database) error {
	server, _ := address.WithoutSecrets(*at.URL)
	source := server + "#" + at.Table
	slot, err := r.findOwnedSlot(ctx, record, at)
	if err != nil {
		return err
	}
	if slot != nil {
		slot.Source = source
		r.slot = slot.Name
		return nil
	}
	if r.slot, err = r.freeSlotName(ctx, record, manager, at); err != nil {
		return err
	}
	record.all = append(record.all, state.Slot{Name: r.slot, Source: source, Owner: record.here})
	return nil
}

// findOwnedSlot returns nil if the target owns no slot on this source.
func (r *reader) findOwnedSlot(ctx context.Context, record *slotRecord, at address.Database) (*state.Slot, error) {
	for i := range record.all {
		slot := &record.all[i]
		if !record.owns(slot) {
			continue
		}
		if SourceOf(*slot) == at.String() {
			return slot, nil
		}
		if record.isUnused(*slot) {
			continue
		}
		// If the log goes on from the stored position, this is the same source at another address.
		gap, err := r.gapAfter(ctx, record.position)
		if err != nil {
			return nil, err
		}
		if gap == nil {
			return slot, nil
		}
	}
	return nil, nil
}

// freeSlotName returns the first name in a fixed sequence that is neither on record nor reserved by a target that has moved.
func (r *reader) freeSlotName(ctx context.Context, record *slotRecord, manager engine.SlotManager, at address.Database) (string, error) {
	var salt []string
	if record.server != "" {
		salt = append(salt, record.server)
	}
	for {
		name := record.slotName(at, r.table.From, salt...)
		status, err := manager.FindSlot(ctx, name)
		if err != nil {
			return "", r.failed(err)
		}
		if !status.Reserved && record.find(name) == nil {
			return name, nil
		}
		salt = append(salt, strconv.Itoa(len(salt)))
	}
}
