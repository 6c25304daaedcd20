package replicate

import (
	"context"
	"errors"
	"sync"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/guard"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
)

// planBatch reads a batch, which it closes. A table without changes has no plan. The plans must be closed, also after an error.
func (l *Loop) planBatch(ctx context.Context, batch *capture.Batch, tables []capture.Table) (plans []*plan.Plan, results []Result, err error) {
	defer batch.Close()
	for i, t := range tables {
		changes := batch.Changes[i]
		batch.Changes[i] = nil
		p, result, err := l.planTable(ctx, changes, t)
		plans = append(plans, p)
		if err == nil && p != nil && len(tables) > 1 && p.Actions.Buffer.Len() > p.Run.Limits.Memory/8/int64(len(tables)) {
			// The next table gets the memory.
			err = p.Actions.Buffer.Shrink()
		}
		if err != nil {
			return plans, nil, errorOf(tables, i, err)
		}
		results = append(results, result)
	}
	return plans, results, nil
}

// planTable closes the changes.
func (l *Loop) planTable(ctx context.Context, changes capture.Changes, t capture.Table) (*plan.Plan, Result, error) {
	closeChanges := sync.OnceValue(changes.Close)
	defer closeChanges() //nolint:errcheck // a table that gets that far reports it
	input := changes.Input()
	if input.Table == nil {
		summary, err := changes.Read(ctx, nil)
		return nil, emptyResult(t.Target, summary), err
	}
	findings, err := guard.Inspect(ctx, input, t.Target, t.Options.Run)
	if err != nil {
		return nil, Result{}, err
	}
	input.Reconcile = input.Reconcile || findings.NeedsReconcile
	m, err := mapColumns(ctx, input, t)
	if err != nil {
		return nil, Result{}, err
	}
	p, summary, err := l.readChanges(ctx, changes, closeChanges, m, t.Target)
	if err != nil {
		return p, Result{}, err
	}
	notes, err := guard.Check(ctx, p, t.Target, findings)
	if err != nil {
		return p, Result{}, err
	}
	if t.Target.New != nil {
		p.Creation = t.Target.New.Creation(m)
	}
	p.State = stateAfter(p, summary.Checkpoint, notes, t.Options.Table.Reset)
	if t.Target.Database != nil {
		if p.Cascades, err = t.Target.Database.Cascades(ctx, p); err != nil {
			return p, Result{}, m.Info.ErrorAt(0, err)
		}
	}
	return p, resultOf(p, t.Target, summary), guard.CheckCascades(ctx, p)
}

// readChanges makes the plan. A target that can gets its rows meanwhile.
func (l *Loop) readChanges(ctx context.Context, changes capture.Changes, closeChanges func() error, m *mapping.Mapping, t *target.Table) (*plan.Plan, capture.Summary, error) {
	planner := plan.NewPlanner(m)
	var preload target.Preload
	if t.Database != nil {
		preload = t.Database.Preload(ctx, m)
	}
	if preload != nil {
		defer preload.Close()
		planner.OnCollect = func(actions []byte) error {
			areAllTaken, err := preload.Add(actions)
			if areAllTaken && l.forgetsLoadedRows {
				planner.ForgetInserts()
			}
			return err
		}
	}
	summary, err := changes.Read(ctx, planner)
	if err == nil {
		// The source may be reading from what is to be written.
		err = errors.Join(ctx.Err(), closeChanges())
	}
	if err != nil {
		planner.Close()
		return nil, summary, err
	}
	p := planner.Finish(summary.Order, summary.Statements)
	if preload != nil {
		err = preload.Finish(p)
	}
	return p, summary, err
}

func mapColumns(ctx context.Context, input mapping.Input, t capture.Table) (*mapping.Mapping, error) {
	if creator := t.Options.Creator; creator != nil && !t.Target.Exists {
		created, err := creator.NewTable(ctx, source.Names(input.Table.Info().Columns), t.Target.Target, t.From.Private)
		if err != nil {
			return nil, err
		}
		t.Target.New = created
	}
	m, err := mapping.New(input, t.Target.Target, t.Options)
	if err != nil || m.Settings.SCD != 2 {
		return m, err
	}
	stored := t.Target.State
	if t.Target.Exists && (stored == nil || stored.Upgraded || t.Options.Table.Reset) {
		if m, err = target.AdoptOpenEnd(ctx, m, t.Target); err != nil {
			return nil, t.Target.Info.ErrorAt(0, err)
		}
	}
	if m, err = guard.CheckHistory(ctx, m, t.Target.History); err != nil {
		return nil, t.Target.Info.ErrorAt(0, err)
	}
	return m, nil
}

// stateAfter returns what the target is to store together with a plan's rows.
func stateAfter(p *plan.Plan, checkpoint state.Checkpoint, notes guard.Notes, resets bool) state.State {
	stored := p.Target.Stored().ForRules(p.Settings.Private)
	next := state.State{Settings: p.Settings, Checkpoint: checkpoint, Inputs: notes.Inputs, Observed: p.ObservedAfter()}
	next.MaxDeletes = notes.MaxDeletes
	next.Currencies = p.Currencies()
	if !resets {
		next.Last = stored.Last
	}
	writesRows := p.Actions.Changes() > 0
	isApply := p.Input.Kind.IsApply()
	// A sync that writes takes the target to a state that no feed's position describes, so the record of applied
	// windows goes. Likewise an apply that writes leaves the target unlike its source at the stored position, so
	// that goes, and the next sync compares everything. A run that writes no row spoils neither.
	if writesRows && !isApply && !p.IsBackfill {
		next.Windows = nil
	}
	if !writesRows && isApply && !resets {
		next.Capture = stored.Capture
	}
	if !writesRows && p.Target.State != nil {
		next.Applied = stored.Applied
	}
	return next
}

func checkpointsOf(plans []*plan.Plan) []state.Checkpoint {
	checkpoints := make([]state.Checkpoint, len(plans))
	for i, p := range plans {
		if p != nil {
			checkpoints[i] = p.State.Checkpoint
		}
	}
	return checkpoints
}

func closePlans(plans []*plan.Plan) {
	for _, p := range plans {
		if p != nil {
			p.Close()
		}
	}
}
