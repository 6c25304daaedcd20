package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// ledger is a table's state.Ledger. The slots are in a file of their own, since they go on record before the table exists.
type ledger struct {
	target *Target
	// condition is that the file is as Slots has found it.
	condition storage.Condition
	// slots and property are what Commit is to write, if anything.
	slots    *slotsFile
	property *state.Property
}

// slotsFile is the JSON of that file.
type slotsFile struct {
	Version int          `json:"version"`
	Slots   []state.Slot `json:"slots"`
}

const slotsVersion = 1

func (l *ledger) fileName() string { return path.Join(l.target.root, ownFolder, "slots.json") }

func (*ledger) Name() address.TableName { return address.TableName{} }

// Prepare also makes the table's folder, by which it is located.
func (l *ledger) Prepare(ctx context.Context) error { return l.target.head.Prepare(ctx) }

// Locate goes by the address in a bucket. On a disk it also takes the signs that a SQLite file has.
func (l *ledger) Locate(context.Context) (engine.Location, error) {
	place := l.target.request.At.Location()
	if address.IsRemote(place) {
		return engine.Location{Database: place, Identifiers: []string{place}}, nil
	}
	return engine.LocateOnDisk(place), nil
}

func (l *ledger) Identity() string {
	place := l.target.request.At.Location()
	if address.IsRemote(place) {
		return place
	}
	host, _ := os.Hostname() // a path alone must then do
	return fmt.Sprintf("%q %q", host, place)
}

func (l *ledger) Slots(ctx context.Context) ([]state.Slot, error) {
	const largest = 1 << 20
	object, err := l.target.store.Stat(ctx, l.fileName())
	l.condition = storage.Condition{IsAbsent: err != nil, Version: object.Version}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var text []byte
	if err == nil && object.Size <= largest {
		text, err = storage.ReadAll(ctx, l.target.store, object)
	}
	if errors.Is(err, storage.ErrChanged) {
		return nil, overtakenError{err}
	}
	if err != nil {
		return nil, storage.Explain("read "+l.fileName(), err)
	}
	var stored slotsFile
	err = json.Unmarshal(text, &stored)
	if stored.Version > slotsVersion {
		return nil, fmt.Errorf("its file %s has version %d, which is newer than this rowdrift; upgrade rowdrift", l.fileName(), stored.Version)
	}
	if err != nil || slices.ContainsFunc(stored.Slots, func(slot state.Slot) bool { return !state.IsSlotName(slot.Name) }) {
		return nil, fmt.Errorf("its file %s is damaged; delete that", l.fileName())
	}
	return stored.Slots, nil
}

// SaveSlots follows Slots.
func (l *ledger) SaveSlots(_ context.Context, slots []state.Slot) error {
	l.slots = &slotsFile{Version: slotsVersion, Slots: slots}
	return nil
}

func (l *ledger) UpdateCapture(_ context.Context, update func(*state.Capture)) error {
	t := l.target
	if t.State == nil {
		return nil
	}
	next := t.property
	next.State = new(*t.State)
	// The state has been held to all commits so far.
	next.Commit = t.head.Version() + 1
	update(&next.State.Capture)
	l.property = &next
	return nil
}

// Commit writes the slots last. A kill in between leaves one on record that no position is in, which the next run sees to.
func (l *ledger) Commit(ctx context.Context) error {
	t := l.target
	if l.property != nil {
		if err := t.head.Prepare(ctx); err != nil {
			return err
		}
		c := &delta.Commit{Operation: "SET TBLPROPERTIES", Properties: map[string]string{state.PropertyName: l.property.String()}}
		if err := t.commit(ctx, c); err != nil {
			return err
		}
	}
	if l.slots == nil {
		return nil
	}
	text, _ := json.Marshal(l.slots) // it holds only strings, numbers and booleans
	err := storage.Write(ctx, t.store, l.fileName(), l.condition, text)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, storage.ErrChanged) {
		return overtakenError{err}
	}
	if err != nil {
		return storage.Explain("write "+l.fileName(), err)
	}
	return nil
}
