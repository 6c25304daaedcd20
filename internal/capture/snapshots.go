package capture

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
)

// Finder is a way to find a table's changes in a snapshot of it.
type Finder interface {
	Find(ctx context.Context, t Table) (Changes, error)
}

// Snapshots is a Source that takes a new snapshot for each batch, and so keeps nothing. Several tables must be in one database.
type Snapshots struct{ Finder Finder }

// Next reads all the tables from one snapshot. With several, its error is a *target.TableError.
func (s Snapshots) Next(ctx context.Context, tables []Table) (*Batch, error) {
	if len(tables) == 1 {
		changes, err := s.Finder.Find(ctx, tables[0])
		if err != nil {
			return nil, err
		}
		return &Batch{Changes: []Changes{changes}}, nil
	}
	snapshot, err := open.Session(ctx, tables[0].From)
	if err != nil {
		return nil, &target.TableError{Index: 0, Err: err}
	}
	batch := &Batch{Release: snapshot.Close}
	for i, t := range tables {
		t.From.Session = snapshot
		changes, err := s.Finder.Find(ctx, t)
		if err != nil {
			batch.Close()
			return nil, &target.TableError{Index: i, Err: err}
		}
		batch.Changes = append(batch.Changes, changes)
	}
	return batch, nil
}

// Ack does nothing.
func (Snapshots) Ack(context.Context, []state.Checkpoint) {}

// Cleanup does nothing.
func (Snapshots) Cleanup(context.Context, target.Locker, error) error { return nil }

// Close does nothing.
func (Snapshots) Close() {}
