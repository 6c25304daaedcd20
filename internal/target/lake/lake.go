// Package lake is a Delta table as a target.
//
// A commit replaces the files that hold changed rows, and stores the state as a table property:
//
//	edits     the plan's actions, indexed by the stored row that each is about
//	find      reads only the keys of the files whose statistics allow a match, and picks those to replace
//	rewrite   copies their rows through the edits into new files, and adds the new rows
//	commit    names the old and the new files in the log's next version, unless another writer has taken that
//
// Nothing is locked. A pass that has lost the race starts over, so that it never commits what it planned on older rows.
// Closed versions get files of their own, which a run in order neither reads whole nor writes again.
package lake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
)

// Request names a table.
type Request struct {
	// Connect returns the store, and the table's folder in it.
	Connect func(context.Context) (_ storage.Store, root string, _ error)
	At      address.File
	Info    source.Info
	Limits  spill.Limits
	Notify  func(string)
	// Kept, if set, saves a later pass from reading the whole log again.
	Kept *Kept
}

// Kept is what a run keeps of a table between its passes. The zero value has nothing.
type Kept struct{ opened atomic.Pointer[opened] }

// opened is a table as it was last seen.
type opened struct {
	store storage.Store
	root  string
	head  *delta.Head
}

// Target is a target.Target.
type Target struct {
	mapping.Target
	*opened
	request  Request
	property state.Property
	// partitionBy is the table's or, for a new one, as the address has it.
	partitionBy []string
	// isStale is set once the head has failed.
	isStale  bool
	wasBegun bool
}

// Open reads the table's log, if it has one. It writes nothing.
func Open(ctx context.Context, request Request) (*Target, error) {
	t := &Target{request: request, Target: mapping.Target{Info: request.Info, Engine: "Delta", KeepsObservations: true}}
	t.Info.Layout = source.TypedLayout(0)
	t.Info.FirstLine = 1
	err := t.readLog(ctx)
	if err == nil {
		err = t.describe(ctx)
	}
	if err != nil {
		return nil, request.Info.ErrorAt(0, err)
	}
	return t, nil
}

func (t *Target) readLog(ctx context.Context) (err error) {
	if t.request.Kept != nil {
		t.opened = t.request.Kept.opened.Swap(nil)
	}
	if t.opened != nil {
		return t.head.Refresh(ctx)
	}
	t.opened = &opened{}
	if t.store, t.root, err = t.request.Connect(ctx); err != nil {
		return err
	}
	t.head, err = delta.OpenHead(ctx, t.store, t.root, t.request.Limits)
	return err
}

func (t *Target) describe(ctx context.Context) (err error) {
	t.Exists = t.head.Exists()
	t.partitionBy = t.request.At.PartitionBy
	t.Storage = types{t}
	if !t.Exists {
		t.wasBegun, err = delta.CheckNewFolder(ctx, t.store, t.root)
		return err
	}
	t.partitionBy = t.head.PartitionColumns()
	if given := t.request.At.PartitionBy; len(given) > 0 && !slices.EqualFunc(given, t.partitionBy, source.NamesAlike) {
		return fmt.Errorf("its partition columns are %q, which cannot be changed; leave out partition-by, or name a new table", t.partitionBy)
	}
	if t.property, err = state.ParseProperty(t.head.Property(state.PropertyName)); err != nil {
		return err
	}
	t.State = t.property.State
	for _, column := range t.head.Columns() {
		described := describeColumn(column)
		if kind, isHidden := value.KindNamed(t.Stored().Kinds[column.Name]); isHidden {
			state.RestoreKind(&described, kind)
		}
		t.Columns = append(t.Columns, described)
	}
	if t.State == nil {
		return nil
	}
	if !slices.ContainsFunc(t.State.Key, func(name string) bool { return !t.Has(name) }) {
		t.Key = t.State.Key
	}
	return t.voidWhatRowsLack(ctx)
}

// voidWhatRowsLack keeps a run from going on at a position whose rows another program has taken away.
func (t *Target) voidWhatRowsLack(ctx context.Context) error {
	stored := t.State
	if stored.Capture.HasRows && len(t.head.Files()) == 0 {
		stored.Capture = stored.Capture.Void()
	}
	restored, err := t.head.RestoredBetween(ctx, t.property.Commit, t.head.Version())
	if restored == nil {
		return err
	}
	earlier, err := t.propertyOf(ctx, restored)
	if err != nil {
		return err
	}
	stored.Checkpoint = state.Checkpoint{Capture: stored.Capture.Void()}
	if stored.Capture.By != "" {
		stored.Capture.Reason = "the target was restored to an earlier version"
	}
	then := cmp.Or(earlier.State, &state.State{})
	then.Times.Clock = stored.Times.Clock
	stored.Times = then.Times
	stored.Observed = then.Observed
	t.property.Segments = earlier.Segments
	stored.Hash.Version = 0
	return nil
}

// propertyOf returns the one that was written with a restore's rows. That has no State if it is not known.
func (t *Target) propertyOf(ctx context.Context, restored *delta.Restored) (property state.Property, err error) {
	// The version that was put back may itself follow a restore.
	for restored != nil && err == nil {
		// One that is damaged is as good as none.
		property, _ = state.ParseProperty(restored.Properties[state.PropertyName])
		if property.State == nil {
			break
		}
		restored, err = t.head.RestoredBetween(ctx, property.Commit, restored.Version)
	}
	return property, err
}

// AddColumns fulfils target.Lake.
func (t *Target) AddColumns(m *mapping.Mapping) {
	t.SetColumns(slices.Concat(t.Columns, missingIn(m)))
	if t.State != nil {
		t.State.Kinds = m.Settings.Kinds
	}
}

// Tables returns the one table.
func (t *Target) Tables() []*target.Table {
	return []*target.Table{{Target: &t.Target, Rows: t, History: t, Past: t, Ledger: &ledger{target: t}, Lake: t}}
}

// WasBegun reports whether a table that does not exist has a folder for its log, as after a first run that was killed.
func (t *Target) WasBegun() bool { return t.wasBegun }

// Entry returns what is on record of the runs into the table, if anything.
func (t *Target) Entry(ctx context.Context) (_ state.Entry, found bool, _ error) {
	slots, err := (&ledger{target: t}).Slots(ctx)
	entry := state.Entry{State: new(t.Stored()), Name: address.TableName{Name: t.Info.Name}, WrittenAt: t.property.WrittenAt, Slots: slots}
	return entry, t.State != nil || len(slots) > 0, err
}

// Close has nothing to release.
func (t *Target) Close() {
	if t.request.Kept != nil && !t.isStale {
		t.request.Kept.opened.Store(t.opened)
	}
}
