// Package decide holds the SCD policies. They turn each key's changes into actions, which
// are whole rows as the target will hold them.
package decide

import (
	"errors"
	"sync"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// Decisions is all that a run is going to write, and its counts.
type Decisions struct {
	*layout.Layout
	Actions *Actions
	// Journal is nil unless the options ask for one. journaled gives the layout's column for each of its own.
	Journal   *stream.Journal
	journaled []int
	// Omitted counts the rows that were unchanged without a policy seeing them.
	Omitted int64
	// OnDelete, if set, is given the target's row for each delete of a sync, from any goroutine.
	OnDelete func(stored []byte) error
	// Order is set before any policy takes a stated change.
	Order Order

	fit     fitter
	mutex   sync.Mutex
	tallies []*Tally
	// written has an entry for each column.
	written []writtenStyle
}

// fitter is engine.Writer's Fit.
type fitter func(dst []byte, column *engine.Column, text []byte) ([]byte, error)

// New returns none yet. It must be closed.
func New(l *layout.Layout, fit fitter) *Decisions {
	d := &Decisions{Layout: l, fit: fit, Actions: NewActions(l.Limits.TempDir)}
	d.written = d.newWrittenStyles()
	if l.Record != nil {
		d.startJournal()
	}
	return d
}

// Close releases the disk space.
func (d *Decisions) Close() {
	d.Actions.Close()
	if d.Journal != nil {
		d.Journal.Close()
	}
}

// Collect adds what a policy's End gave.
func (d *Decisions) Collect(encoded []byte) error {
	err := d.Actions.Add(encoded, !d.Found.IsFile)
	if row, ok := errors.AsType[errRow](err); ok {
		return d.Info.ErrorAt(0, row.error)
	}
	return err
}

// ChangesTarget reports whether there are rows, columns or settings to write.
func (d *Decisions) ChangesTarget() bool {
	if d.Actions.Changes() > 0 || d.Stored == nil || d.Journal != nil {
		return true
	}
	d.Settings.Applied = d.Stored.Applied
	// A source that is followed has each pass on record, to tell a quiet one from a sync that has stopped.
	return d.LacksColumns() || d.Capture.By != "" || d.Settings.String() != d.Stored.String()
}
