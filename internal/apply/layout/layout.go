// Package layout says which of a target's columns a run reads or writes, and the part of each.
package layout

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

// None is the place of a column that a layout lacks.
const None = -1

// Layout is the target's columns that a run reads or writes, and their parts.
type Layout struct {
	// Options use the target's names for the columns.
	Options
	Found *Found
	// Plan has the target as its old table and the source as its new one.
	Plan *equality.Plan
	// Now is the one reading of the clock.
	Now time.Time

	Columns []Column
	// Info describes records of those columns.
	Info source.Info
	// Stored is what earlier runs left, and Settings what this one will.
	Stored   *state.State
	Settings state.State

	Key []int
	// KeyIsPrimary is set when the source's own primary key is the key.
	KeyIsPrimary                                           bool
	From, To, Current, Version, Surrogate, DeletedAt, Hash int
	// Watermark is the place of Options.ByColumn, or None if there is none or the target generates it.
	Watermark int
	// OldFlag is the place of deleted_at in a file, if the run was given no --deletes. A file cannot remember that it flags its rows.
	OldFlag int
	// Covered are the columns of the digest. DigestsHold is set when the stored digests are of those.
	Covered     []int
	DigestsHold bool
	// PlaceOf gives the column for each of the plan's schema, or None.
	PlaceOf []int
	// TimeUnit is the finest that all the columns for times can hold.
	TimeUnit time.Duration
}

// Column is one of the target's, and its part in the run.
type Column struct {
	engine.Column
	// Missing is set for one that has yet to be added.
	Missing bool
	// Fed is the column's place in the plan's schema, or None if the source lacks it.
	Fed                      int
	IsKey, Compared, Tracked bool
	Previous, ChangedAt      int
	// IsSpare is set for a column that the source lacks, and whose cell is copied from the row's previous version.
	IsSpare bool
	// Copies is the source's cell, if its spelling goes into text, or else None.
	Copies int
	// GivenKind is what --type says, if HasGivenKind.
	GivenKind    table.Kind
	HasGivenKind bool
	// Touched is set once an update needs this column written.
	Touched *atomic.Bool
}

// TimeColumns returns the places of the times that a run fills in.
func (l *Layout) TimeColumns() []int {
	places := []int{l.From, l.To, l.DeletedAt}
	for _, column := range l.Columns {
		places = append(places, column.ChangedAt)
	}
	return slices.DeleteFunc(places, func(place int) bool { return place == None })
}

// Described returns the engine's view of some columns.
func (l *Layout) Described(places []int) []*engine.Column {
	columns := make([]*engine.Column, len(places))
	for i, place := range places {
		columns[i] = &l.Columns[place].Column
	}
	return columns
}

// All returns the place of every column.
func (l *Layout) All() []int {
	places := make([]int, len(l.Columns))
	for i := range places {
		places[i] = i
	}
	return places
}

// LacksColumns reports whether any has yet to be added.
func (l *Layout) LacksColumns() bool {
	return slices.ContainsFunc(l.Columns, func(own Column) bool { return own.Missing })
}

// Touched returns the places that an update has to write.
func (l *Layout) Touched() []int {
	return slices.DeleteFunc(l.All(), func(place int) bool { return !l.Columns[place].Touched.Load() })
}

// TimeOf returns when a change took effect, given its commit time if it has one.
func (l *Layout) TimeOf(committed time.Time) time.Time {
	if !l.AsOf.IsZero() {
		return l.AsOf.UTC()
	}
	return cmp.Or(committed, l.Now).UTC().Truncate(l.TimeUnit)
}
