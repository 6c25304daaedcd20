package slot

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Detacher ends the following of targets. It touches only their state, and what their sources keep for them.
type Detacher struct {
	// Wait bounds the waits for the source.
	Wait wait.Limit
	// Source, if set, is tried before the address on record, which has no password.
	Source string
	// Force forgets a slot that cannot be dropped.
	Force, DryRun bool
	// Moved drops a slot that was made for a target in another place, and Copied leaves it to that target.
	Moved, Copied bool
}

// Detached is what became of a target's position and slots.
type Detached struct {
	// By and Source are empty if the target followed nothing.
	By, Source string
	// Slots and Publications name what was dropped.
	Slots, Publications []string
	// Left has a sentence for each slot that stays on its source.
	Left []string
}

// Detach is Release for a table in a database, whose lock the writer holds.
func (d Detacher) Detach(ctx context.Context, writer engine.Writer, table address.TableName) (Detached, error) {
	stored, err := state.Load(ctx, writer, table)
	if err != nil {
		return Detached{}, err
	}
	followed := cmp.Or(stored, &state.State{}).Capture
	result, err := d.Release(ctx, state.TableLedger{Writer: writer, Table: table, HasState: stored != nil}, followed)
	if err != nil || followed.By == "" || d.DryRun {
		return result, err
	}
	ranges, err := state.LoadRanges(ctx, writer, table)
	if err != nil {
		return Detached{}, err
	}
	return result, state.ReplaceRanges(ctx, writer, table.Schema, ranges, nil)
}

// Release drops a target's slots and forgets its position, which is followed. The caller commits.
func (d Detacher) Release(ctx context.Context, ledger state.Ledger, followed state.Capture) (Detached, error) {
	if d.Moved && d.Copied {
		return Detached{}, ErrMovedAndCopied
	}
	record, err := Load(ctx, ledger, source.Info{}, followed)
	if err != nil {
		return Detached{}, err
	}
	result := Detached{By: followed.By, Source: followed.Source}
	if len(record.all) > 0 {
		if followed.By != state.ByLog {
			result = Detached{By: state.ByLog, Source: SourceOf(record.all[0])}
		}
		if err := d.releaseSlots(ctx, record, &result); err != nil {
			return Detached{}, err
		}
	}
	if followed.By == "" || d.DryRun {
		return result, nil
	}
	return result, ledger.UpdateCapture(ctx, func(stored *state.Capture) { *stored = state.Capture{} })
}

// DetachStream drops a stream's slots and forgets it. The writer holds its run lock, and the caller detaches its tables and commits.
func (d Detacher) DetachStream(ctx context.Context, writer engine.Writer, name address.TableName) (Detached, error) {
	stream, err := state.LoadStream(ctx, writer, name)
	if err != nil {
		return Detached{}, err
	}
	stream = cmp.Or(stream, &state.Stream{Name: name.Name})
	record, err := Load(ctx, state.TableLedger{Writer: writer, Table: name, HasState: true}, source.Info{}, stream.Capture())
	if err != nil {
		return Detached{}, err
	}
	result := Detached{By: state.ByLog, Source: stream.Source}
	if err := d.releaseSlots(ctx, record, &result); err != nil || d.DryRun {
		return result, err
	}
	return result, stream.Delete(ctx, writer, name.Schema)
}

// releaseSlots drops the slots that the target owns, and takes all of them off its record.
func (d Detacher) releaseSlots(ctx context.Context, record *Record, result *Detached) error {
	if err := record.locate(ctx); err != nil {
		return err
	}
	overtaken, checkErr := d.isOvertaken(ctx, record)
	if overtaken {
		// Another target is reading the slot, whatever the user believes.
		d.Moved = false
		d.Copied = true
		record.disown(record.find(record.inUse))
	}
	// Force is for a source that is gone, and does not say what became of the target.
	mayLeave := d.Copied || d.Force && checkErr != nil
	for _, slot := range record.all {
		failure := d.releaseSlot(ctx, record, slot, result)
		if failure == nil {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		note, err := d.leaveSlot(record, slot, failure, mayLeave)
		if err != nil {
			return err
		}
		result.Left = append(result.Left, note)
	}
	if d.DryRun {
		return nil
	}
	record.all = nil
	return record.save(ctx)
}

// leaveSlot returns what to tell the user of a slot that was not dropped. It fails if the target must not forget that slot.
func (d Detacher) leaveSlot(record *Record, slot state.Slot, failure error, mayLeave bool) (note string, err error) {
	if errors.Is(failure, errNotOwner) {
		// A target that has since got a slot of its own is already known to be a copy.
		isKnownCopy := slot.Owner.Name == unknownOwner || record.isUnused(slot) && record.ownsAny()
		if !mayLeave && !isKnownCopy {
			return "", movedOrCopied(&slot, "drop the slot", "leave the slot to the original")
		}
		return leftToOwner(slot), nil
	}
	if !d.Force {
		return "", fmt.Errorf("cannot drop replication slot %s: %w; give the source's password or new address with --source URL, "+
			"or pass --force if it is gone for good", slot.Name, failure)
	}
	return fmt.Sprintf("replication slot %s could not be dropped (%v); if that server still exists, %s", slot.Name, failure, dropByHand(slot)), nil
}

// isOvertaken reports whether a slot that was made in another place has moved past the target's position, which proves the target a copy.
func (d Detacher) isOvertaken(ctx context.Context, record *Record) (bool, error) {
	slot := record.find(record.inUse)
	if slot == nil || record.created(slot) {
		return false, nil
	}
	if d.Copied && !record.owns(slot) {
		// The user has said so already.
		return false, nil
	}
	session, err := d.connect(ctx, cmp.Or(d.Source, slot.Source))
	if err != nil {
		return false, err
	}
	defer session.Close()
	manager := session.Abilities().SlotManager
	if manager == nil {
		return false, nil
	}
	return manager.SlotIsPast(ctx, record.position)
}

var errNotOwner = errors.New("the slot is another target's")

// releaseSlot drops one slot, and adds it to the result. It returns errNotOwner for one that is not this target's to drop.
func (d Detacher) releaseSlot(ctx context.Context, record *Record, slot state.Slot, result *Detached) error {
	isOwnedElsewhere := hasOwner(&slot) && !record.owns(&slot)
	if slot.Owner.Name == unknownOwner || isOwnedElsewhere && !d.Moved {
		return errNotOwner
	}
	sources := []string{cmp.Or(d.Source, slot.Source)}
	// That another server lacks the slot does not show that it is gone.
	if !sameDatabase(sources[0], slot.Source) {
		sources = append(sources, slot.Source)
	}
	for _, source := range sources {
		status, err := d.dropOn(ctx, source, record, slot)
		if err != nil {
			return err
		}
		if status.Publication {
			result.Publications = append(result.Publications, slot.Name)
		}
		if status.Slot {
			result.Slots = append(result.Slots, slot.Name)
			return nil
		}
	}
	if slot.Name == record.inUse {
		result.Left = append(result.Left, fmt.Sprintf("replication slot %s was not found; if the address has since passed to another server, drop it on the old one: %s",
			slot.Name, dropStatements(slot)))
	}
	return nil
}

// dropOn drops a slot at one address. If it has no owner on record, its name must show that it was made for this target.
func (d Detacher) dropOn(ctx context.Context, source string, record *Record, slot state.Slot) (engine.SlotStatus, error) {
	session, err := d.connect(ctx, source)
	if err != nil {
		return engine.SlotStatus{}, err
	}
	defer session.Close()
	if !hasOwner(&slot) && !d.Moved {
		at, _, _ := address.ParseDatabase(slot.Source)
		from, err := tableAsSQL(ctx, session, at)
		if err != nil {
			return engine.SlotStatus{}, err
		}
		if !record.isNamedAfter(&slot, at, from) {
			return engine.SlotStatus{}, errNotOwner
		}
	}
	return dropNamedSlot(ctx, session, slot.Name, d.DryRun)
}

// tableAsSQL names a source's table as engine.Table.From does. It guesses the schema of one that was dropped.
func tableAsSQL(ctx context.Context, session engine.Session, at address.Database) (string, error) {
	name, err := engine.Resolve(ctx, session, at)
	if errors.Is(err, engine.ErrNoTable) {
		name = at.CandidateNames()[0]
		name.Schema = cmp.Or(name.Schema, "public")
	} else if err != nil {
		return "", err
	}
	return session.Dialect().Quote(name.Schema) + "." + session.Dialect().Quote(name.Name), nil
}

// dropNamedSlot returns what the server had under that name.
func dropNamedSlot(ctx context.Context, session engine.Session, name string, dryRun bool) (engine.SlotStatus, error) {
	manager := session.Abilities().SlotManager
	if manager == nil {
		return engine.SlotStatus{}, nil
	}
	status, err := manager.FindSlot(ctx, name)
	if err != nil || dryRun {
		return status, err
	}
	return status, manager.DropSlot(ctx, name)
}

// sameDatabase reports whether two addresses name one host and database, for whatever user and table.
func sameDatabase(first, second string) bool {
	a, _, _ := address.ParseDatabase(first)
	b, _, _ := address.ParseDatabase(second)
	return a.URL != nil && b.URL != nil && a.URL.Host == b.URL.Host && a.URL.Path == b.URL.Path
}

func (d Detacher) connect(ctx context.Context, source string) (engine.Session, error) {
	return open.Session(ctx, open.Request{Address: source, Side: "source", Wait: d.Wait})
}
