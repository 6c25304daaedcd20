// Package guard refuses a run that looks like a mistake, such as one whose input is cut short or whose arguments are swapped.
//
// Most guards compare the input with what the target has noted of earlier ones. So beside
// its error each returns a new note, which the target stores if the run commits.
package guard

import (
	"cmp"
	"context"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
)

// Findings is what Inspect has learnt from the servers.
type Findings struct {
	origin     source.Origin
	visibility string
	createdOn  string
	// NeedsReconcile is set if rows may have come into view without being written, so that no position or digest holds.
	NeedsReconcile bool
}

// Inspect comes before any row is read.
func Inspect(ctx context.Context, input mapping.Input, t *target.Table, run mapping.RunOptions) (found Findings, err error) {
	found.origin = t.Stored().Origin
	if input.Kind == mapping.Comparison {
		if found.origin, err = checkDirection(ctx, input.Table, t.Target, run.Force); err != nil {
			return found, err
		}
	}
	if found.createdOn, err = checkReplication(ctx, t, run); err != nil {
		return found, t.Info.ErrorAt(0, err)
	}
	// Change files and logs list their deletes, so a hidden row is not taken for one.
	if input.Kind != mapping.Comparison {
		return found, nil
	}
	if found.visibility, found.NeedsReconcile, err = checkVisibility(ctx, input.Table, t.Stored().Visibility, run.Force); err != nil {
		return found, input.Table.Info().ErrorAt(0, err)
	}
	return found, nil
}

// Notes is what a target stores to hold later runs to.
type Notes struct {
	Inputs     state.Inputs
	MaxDeletes string
}

// Check comes once a plan is made.
func Check(ctx context.Context, p *plan.Plan, t *target.Table, found Findings) (notes Notes, err error) {
	inputs := p.Inputs
	inputs.Origin = found.origin
	inputs.CreatedOn = found.createdOn
	inputs.Visibility = cmp.Or(found.visibility, inputs.Visibility)
	isComparison := p.Input.Kind == mapping.Comparison
	if isComparison {
		if err := checkHiddenRows(p, found.visibility); err != nil {
			return notes, err
		}
		if inputs.KeyOnly, err = checkKeyOnly(p); err != nil {
			return notes, err
		}
	}
	ending, err := checkEnding(p)
	if err != nil {
		return notes, err
	}
	if p.Input.Kind.IsApply() {
		inputs.ChangesEnding = ending
	} else {
		inputs.ExtractEnding = ending
	}
	if isComparison {
		if err := checkUnknownOriginal(p); err != nil {
			return notes, err
		}
		if inputs.Shared, err = checkScope(p, found.origin); err != nil {
			return notes, err
		}
	}
	if err := checkAsOf(p); err != nil {
		return notes, err
	}
	inputs.Times = timesAfter(p)
	maxDeletes, err := checkDeletes(ctx, p, t)
	return Notes{Inputs: inputs, MaxDeletes: maxDeletes}, err
}
