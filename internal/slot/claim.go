package slot

import (
	"context"
	"fmt"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
)

// Reader is a run that wants to read a source's log.
type Reader struct {
	From open.Request
	// Table is what is read there, as SQL.
	Table string
	// Continues is set if the log goes on there from the target's position.
	Continues bool
	// Moved and Copied say what has become of a target whose slot was made elsewhere.
	Moved, Copied, DryRun bool
	Notify                func(string)
}

// claim is a call of Claim.
type claim struct {
	*Record
	Reader
	at  address.Database
	log engine.Log
}

// Claim decides which slots on record are this target's, and names the one that the reader is to use, which need
// not exist yet. That is empty for an engine without slots. session and log are the source's.
//
// If that changes the record, Claim commits, which gives up the target's lock. The record cannot wait for the first
// copy: a kill would lose it, and a new slot waits for every transaction that has written on its server, which may be the target's too.
func (r *Record) Claim(ctx context.Context, reader Reader, session engine.Session, log engine.Log) (name string, err error) {
	manager := session.Abilities().SlotManager
	if manager == nil && len(r.all) == 0 {
		return "", nil
	}
	c := claim{Record: r, Reader: reader, log: log}
	if c.at, _, err = address.ParseDatabase(reader.From.Address); err != nil {
		return "", c.sourceFailed(err)
	}
	if err := c.locateTarget(ctx); err != nil {
		return "", c.targetFailed(err)
	}
	c.updateOwners(ctx)
	if err := c.checkOwner(ctx); err != nil {
		return "", err
	}
	if manager != nil {
		if name, err = c.chooseSlot(ctx, manager); err != nil {
			return "", c.sourceFailed(err)
		}
	}
	if reader.DryRun || !r.changed() {
		return name, nil
	}
	if err := r.commit(ctx); err != nil {
		return "", c.targetFailed(err)
	}
	return name, nil
}

func (c claim) sourceFailed(err error) error { return c.From.ErrorAt(err) }

func (c claim) targetFailed(err error) error {
	return c.named.ErrorAt(0, err)
}

func (c claim) locateTarget(ctx context.Context) error {
	if !c.DryRun && len(c.stored) == 0 {
		if err := c.ledger.Prepare(ctx); err != nil {
			return err
		}
	}
	return c.locate(ctx)
}

// updateOwners records the target's present location in the slots that it owns, and in those that --moved gives it.
func (c claim) updateOwners(ctx context.Context) {
	for i := range c.all {
		slot := &c.all[i]
		switch {
		case c.owns(slot) || c.isNamedAfter(slot, c.at, c.Table):
			slot.Owner = c.here
		case c.Moved && slot.Owner.Name != unknownOwner:
			slot.Owner = c.here
			slot.Inherited = true
			c.reserveSlot(ctx, slot.Name)
		}
	}
}

// checkOwner gives up a slot that another target is reading. It fails where only the user can
// say whether the target was moved or copied, since either guess could lose versions.
func (c claim) checkOwner(ctx context.Context) error {
	if unfinished := c.unfinishedElsewhere(); unfinished != nil {
		return c.requireCopied(unfinished)
	}
	slot := c.find(c.inUse)
	if slot == nil || c.created(slot) {
		return nil
	}
	gap, err := engine.GapAfter(ctx, c.log, c.position)
	if err != nil {
		return c.sourceFailed(err)
	}
	if gap != nil && gap.SlotContended {
		c.disown(slot)
		return nil
	}
	if c.owns(slot) {
		return nil
	}
	return c.requireCopied(slot)
}

// requireCopied fails unless the user has said that a slot belongs to another target.
func (c claim) requireCopied(slot *state.Slot) error {
	if c.Copied {
		return nil
	}
	return c.targetFailed(movedOrCopied(slot, "keep the slot", "give it its own"))
}

// reserveSlot keeps a new target in a moved one's old place from taking its slot, whose name it would choose too.
func (c claim) reserveSlot(ctx context.Context, name string) {
	if c.DryRun {
		return
	}
	session, err := open.Session(ctx, c.From)
	if err == nil {
		defer session.Close()
		if manager := session.Abilities().SlotManager; manager != nil {
			err = manager.ReserveSlot(ctx, name)
		}
	}
	if err != nil {
		c.Notify(fmt.Sprintf("a new target in this one's old place would take replication slot %s, which cannot be marked as in use: %v", name, err))
	}
}

// chooseSlot returns the target's slot for this source. If it has none, one is put on record.
func (c claim) chooseSlot(ctx context.Context, manager engine.SlotManager) (string, error) {
	server, _ := address.WithoutSecrets(*c.at.URL)
	from := server + "#" + c.at.Table
	if slot := c.findOwnedSlot(); slot != nil {
		slot.Source = from
		return slot.Name, nil
	}
	name, err := c.freeSlotName(ctx, manager)
	if err != nil {
		return "", err
	}
	c.all = append(c.all, state.Slot{Name: name, Source: from, Owner: c.here})
	return name, nil
}

// findOwnedSlot returns nil if the target owns no slot on this source.
func (c claim) findOwnedSlot() *state.Slot {
	for i := range c.all {
		slot := &c.all[i]
		// If the log goes on from the stored position, this is the same source, even at another address.
		isOnSource := SourceOf(*slot) == c.at.String() || c.Continues && !c.isUnused(*slot)
		if c.owns(slot) && isOnSource {
			return slot
		}
	}
	return nil
}

// freeSlotName returns the first name in a fixed sequence that is neither on record nor reserved by a target that has moved.
func (c claim) freeSlotName(ctx context.Context, manager engine.SlotManager) (string, error) {
	var salt []string
	if c.server != "" {
		salt = append(salt, c.server)
	}
	for {
		name := c.slotName(c.at, c.Table, salt...)
		status, err := manager.FindSlot(ctx, name)
		if err != nil {
			return "", err
		}
		if !status.Reserved && c.find(name) == nil {
			return name, nil
		}
		salt = append(salt, strconv.Itoa(len(salt)))
	}
}
