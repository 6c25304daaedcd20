// Package slot owns what following a log keeps on the source, a replication slot, from the first copy to a detach.
package slot

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// Record is the replication slots that a locked target has on record. A target is a table, or a stream of several.
//
// A slot goes on record before it is made, and comes off after it is dropped, so that no kill
// can leave one that nobody knows of.
//
// A target reads and drops only the slots that it owns. The record travels with the target, so a copy has it too, and
// two readers of one slot would each discard changes that the other needs. So each slot on record has an owner, which is
// where the target was when the slot was made: its database and name, and signs of its server or file. A target that
// finds itself somewhere else cannot tell whether the original still exists, so the user has to say:
//
//	mv dw.db new.db; rowdrift sync … 'new.db#t' --by log --moved    it becomes the owner, and reads on
//	cp dw.db new.db; rowdrift sync … 'new.db#t' --by log --copied   it gets a new slot, and compares the table
//
// A slot that has been read past the target's position proves that there is another reader. The target then gives the
// slot up, whatever the user has said.
type Record struct {
	ledger state.Ledger
	// named has the target's name in messages.
	named source.Info
	// stored is as it was loaded, and all has the changes since.
	stored, all []state.Slot
	// position is the stored one, even under --reset.
	position engine.Position
	// inUse names the slot that the committed position is in, if any.
	inUse string
	// here and server are set by locate.
	here   state.Owner
	server string
}

// Load reads the record of a target. named has its name in messages, and followed is its committed position.
func Load(ctx context.Context, ledger state.Ledger, named source.Info, followed state.Capture) (*Record, error) {
	stored, err := ledger.Slots(ctx)
	if err != nil {
		return nil, err
	}
	r := &Record{ledger: ledger, named: named, stored: stored, all: slices.Clone(stored)}
	// A table of a stream has a position in the stream's slot, and none of its own.
	if followed.Stream == "" {
		r.position, _ = ParsePosition(followed)
	}
	r.inUse = r.position.Slot
	if r.inUse != "" && r.find(r.inUse) == nil {
		r.all = append(r.all, state.Slot{Name: r.inUse, Source: followed.Source})
	}
	return r, nil
}

// ParsePosition takes no slot but one that rowdrift could have made, since that may be dropped.
func ParsePosition(followed state.Capture) (engine.Position, bool) {
	position, ok := engine.ParsePosition(followed.Position)
	if !ok || followed.By != state.ByLog || position.Slot != "" && !state.IsSlotName(position.Slot) {
		return engine.Position{}, false
	}
	return position, true
}

// Owns reports whether the target may read a slot. It follows Claim.
func (r *Record) Owns(name string) bool {
	slot := r.find(name)
	return slot == nil || r.owns(slot)
}

// HasUnused reports whether a slot is on record that the committed position is not in.
func (r *Record) HasUnused() bool { return slices.ContainsFunc(r.all, r.isUnused) }

func (r *Record) changed() bool { return !reflect.DeepEqual(r.all, r.stored) }

func (r *Record) save(ctx context.Context) error {
	return r.ledger.SaveSlots(ctx, r.all)
}

// commit saves the record and ends the transaction, which releases the target's lock.
func (r *Record) commit(ctx context.Context) error {
	if err := r.save(ctx); err != nil {
		return err
	}
	return r.ledger.Commit(ctx)
}

func (r *Record) find(name string) *state.Slot {
	for i := range r.all {
		if r.all[i].Name == name {
			return &r.all[i]
		}
	}
	return nil
}

// locate finds out where the target is now.
func (r *Record) locate(ctx context.Context) error {
	location, err := r.ledger.Locate(ctx)
	if err != nil {
		return err
	}
	r.server = location.Server
	table := r.ledger.Name()
	r.here = state.Owner{Name: r.named.Name, Place: engine.Fingerprint([]string{location.Database, table.Schema, table.Name})}
	for _, sign := range location.Identifiers {
		r.here.Signs = append(r.here.Signs, engine.Fingerprint([]string{sign}))
	}
	return nil
}

func (r *Record) owns(slot *state.Slot) bool { return slot.Owner.Is(r.here) }

// created reports whether the target owns a slot without having taken it over with --moved, so that no other can be reading it.
func (r *Record) created(slot *state.Slot) bool { return r.owns(slot) && !slot.Inherited }

// disown gives up a slot that another target has been found to read.
func (r *Record) disown(slot *state.Slot) {
	if r.owns(slot) {
		slot.Owner = state.Owner{Name: unknownOwner}
	}
}

// unfinishedElsewhere returns the slot of a first copy that began in another place, unless the target has one of its own.
func (r *Record) unfinishedElsewhere() *state.Slot {
	if r.inUse != "" || len(r.all) == 0 || r.ownsAny() {
		return nil
	}
	return &r.all[0]
}

// isUnused reports whether the committed position is in another slot, or in none.
func (r *Record) isUnused(slot state.Slot) bool { return slot.Name != r.inUse }

func (r *Record) ownsAny() bool {
	return slices.ContainsFunc(r.all, func(slot state.Slot) bool { return r.owns(&slot) })
}

// isNamedAfter reports whether a slot without an owner on record was made for this target. Its
// name is then a digest of the two tables, of which from is the source's, as SQL.
func (r *Record) isNamedAfter(slot *state.Slot, source address.Database, from string) bool {
	return !hasOwner(slot) && source.URL != nil && slot.Name == r.slotName(source, from)
}

// slotName is the same for the same two tables, so that their owner can make the publication
// beforehand, and a target that is deleted and made again takes the place of its old slot.
// Stored positions depend on this digest, so it must not change.
func (r *Record) slotName(source address.Database, from string, more ...string) string {
	return "rowdrift_" + engine.Fingerprint(append([]string{source.URL.Path, from, r.ledger.Identity()}, more...))
}

func hasOwner(slot *state.Slot) bool { return slot.Owner.Name != "" }

// unknownOwner is the name of an owner without a location, which therefore matches no target.
const unknownOwner = "another target"

func ownerOf(slot *state.Slot) string {
	switch slot.Owner.Name {
	case "":
		return "the original"
	case unknownOwner:
		return unknownOwner
	}
	return "the original (" + slot.Owner.Name + ")"
}

// ErrMovedAndCopied is for a run that is given both flags.
var ErrMovedAndCopied = errors.New("--moved and --copied contradict each other; pass one")

// movedOrCopied asks what only the user knows, and says what each answer does.
func movedOrCopied(slot *state.Slot, ifMoved, ifCopied string) error {
	return fmt.Errorf("it was moved or copied here, and replication slot %s belongs to %s; "+
		"if it was moved, pass --moved to %s; if it is a copy, pass --copied to %s", slot.Name, ownerOf(slot), ifMoved, ifCopied)
}

// leftToOwner says that a target has forgotten a slot that is not its own.
func leftToOwner(slot state.Slot) string {
	return fmt.Sprintf("replication slot %s is left to %s; if that no longer exists, %s", slot.Name, ownerOf(&slot), dropByHand(slot))
}

// SourceOf returns the address of a slot's table, as messages give it.
func SourceOf(slot state.Slot) string {
	at, _, _ := address.ParseDatabase(slot.Source)
	return at.String()
}

// dropByHand says how to drop a slot without rowdrift.
func dropByHand(slot state.Slot) string {
	at, _, _ := address.ParseDatabase(slot.Source)
	at.Table = ""
	return "run on " + at.String() + ": " + dropStatements(slot)
}

func dropStatements(slot state.Slot) string {
	return fmt.Sprintf("SELECT pg_drop_replication_slot('%[1]s'); DROP PUBLICATION IF EXISTS %[1]s;", slot.Name)
}
