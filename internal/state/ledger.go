package state

import (
	"context"
	"fmt"
	"os"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// Ledger is the ability of a target to store what following a log needs, apart from any rows. The target
// need not exist. Its writes count once Commit has returned, after which the target is only to be closed.
type Ledger interface {
	// Name is empty outside a database.
	Name() address.TableName
	// Prepare comes before the first slot is saved. It may commit.
	Prepare(ctx context.Context) error
	// Locate follows Prepare, unless it is a dry run.
	Locate(ctx context.Context) (engine.Location, error)
	// Identity is the same for a target that is deleted and made again. The names of slots depend on it, so it must not change.
	Identity() string
	Slots(ctx context.Context) ([]Slot, error)
	SaveSlots(ctx context.Context, slots []Slot) error
	// UpdateCapture does nothing for a target without a state.
	UpdateCapture(ctx context.Context, update func(*Capture)) error
	Commit(ctx context.Context) error
}

// TableLedger is the Ledger of a table or a stream in a database, whose run lock the Writer holds.
type TableLedger struct {
	Writer engine.Writer
	Table  address.TableName
	// HasState saves asking whether the state table exists.
	HasState bool
}

// Name fulfils Ledger.
func (l TableLedger) Name() address.TableName { return l.Table }

// Prepare creates the state table.
func (l TableLedger) Prepare(ctx context.Context) error { return Create(ctx, l.Writer, l.Table) }

// Locate goes by the state table.
func (l TableLedger) Locate(ctx context.Context) (engine.Location, error) {
	return engine.Locate(ctx, l.Writer, address.TableName{Schema: l.Table.Schema, Name: TableName})
}

// Identity fulfils Ledger.
func (l TableLedger) Identity() string {
	var host string
	if l.Writer.Dialect().Traits().Embedded {
		host, _ = os.Hostname() // a path alone must then do
	}
	return fmt.Sprintf("%q %q %q", host, l.Writer.Scope(), l.Table)
}

// Slots fulfils Ledger.
func (l TableLedger) Slots(ctx context.Context) ([]Slot, error) {
	return LoadSlots(ctx, l.Writer, l.Table, l.HasState)
}

// SaveSlots fulfils Ledger.
func (l TableLedger) SaveSlots(ctx context.Context, slots []Slot) error {
	return SaveSlots(ctx, l.Writer, l.Table, slots)
}

// UpdateCapture fulfils Ledger.
func (l TableLedger) UpdateCapture(ctx context.Context, update func(*Capture)) error {
	return UpdateCapture(ctx, l.Writer, l.Table, update)
}

// Commit ends the transaction.
func (l TableLedger) Commit(ctx context.Context) error { return l.Writer.Commit(ctx) }
