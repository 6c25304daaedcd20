package database

import (
	"context"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/target"
)

const (
	// longestLoad is how long one statement goes on taking rows. The server counts its waits for the
	// source as that statement's time, and takes no heartbeat until it has ended.
	longestLoad = 250 * time.Millisecond
	// longestHandOver is how long the source is held up for a batch. A source may end a read that stalls.
	longestHandOver = 2 * time.Second
)

// preload creates a table, fills it while its plan is being made, and then builds its primary key by one sort.
//
// All of that runs under one savepoint. If the server rejects a row, the table is
// undone, and Commit starts anew and finds that row as it always does. If the plan has forgotten its rows,
// Commit fails with plan.ErrForgotten instead, and the pass is made again.
type preload struct {
	table *lockedTable
	// outline is the plan as it is known before any row.
	outline *plan.Plan
	cancel  context.CancelFunc
	start   func()

	// These belong to the planner's goroutine. batches has no buffer, so the
	// loader is done with spare once it has taken the next batch.
	batch, spare []byte
	hasStarted   bool
	// isBehind is set once a batch was not taken. The remaining rows are then read from the plan.
	isBehind bool
	batches  chan []byte
	// finished is set before batches is closed.
	finished *plan.Plan

	// These belong to the loader's goroutine, until done is closed.
	loaded        int64
	createIndexes []string
	err           error
	done          chan struct{}
}

// Preload fulfils target.Database.
func (t *lockedTable) Preload(ctx context.Context, m *mapping.Mapping) target.Preload {
	outline := &plan.Plan{Mapping: m, Actions: plan.NewActions("")}
	if !t.suitsPreload(outline) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	l := &preload{table: t, outline: outline, cancel: cancel, batches: make(chan []byte), done: make(chan struct{})}
	l.start = func() {
		defer close(l.done)
		whole := step{run: func(ctx context.Context, _ plan.Span) error { return l.run(ctx) }}
		l.err = pipeline.Guard(func() error { return t.attempt(ctx, whole, whole.Span) })
	}
	return l
}

// suitsPreload reports whether the plan will be nothing but inserts that one pass can
// load, and whether the session is free while it is made.
func (t *lockedTable) suitsPreload(outline *plan.Plan) bool {
	if t.Exists || t.New != nil || t.dryRun || t.IsScoped || t.writer.WriteAbilities().PrimaryKeyAdder == nil {
		return false
	}
	isPlainCopy := outline.Input.Kind == mapping.Comparison && outline.Run.AsOfColumn == "" && !outline.IsBackfill
	return isPlainCopy && (outline.IsKeyless() || len(outline.Carried()) == 0)
}

// Add fulfils target.Preload. A table of less than one batch is left to Commit.
func (l *preload) Add(actions []byte) (areAllTaken bool, err error) {
	if l.isBehind {
		return false, nil
	}
	l.batch = append(l.batch, actions...)
	if len(l.batch) < l.outline.Run.Limits.BlockSize {
		return false, nil
	}
	if !l.hasStarted {
		l.hasStarted = true
		go l.start()
	}
	err = l.handOver()
	return !l.isBehind, err
}

func (l *preload) handOver() error {
	select {
	case l.batches <- l.batch:
		l.batch, l.spare = l.spare[:0], l.batch
		return nil
	case <-time.After(longestHandOver):
		l.isBehind = true
		return nil
	case <-l.done:
		l.isBehind = true
		return l.failure()
	}
}

// failure follows the loader's end. A rejection is none, since Commit meets it again.
func (l *preload) failure() error {
	if l.err == nil || engine.IsRejection(l.err) {
		return nil
	}
	return l.outline.Info.ErrorAt(0, l.err)
}

// Finish fulfils target.Preload.
func (l *preload) Finish(p *plan.Plan) error {
	if !l.hasStarted {
		return nil
	}
	if !l.isBehind {
		if err := l.handOver(); err != nil {
			return err
		}
	}
	l.finished = p
	close(l.batches)
	<-l.done
	if l.err == nil {
		l.table.preloaded = l
	}
	return l.failure()
}

// Close fulfils target.Preload.
func (l *preload) Close() {
	l.cancel()
	if l.hasStarted {
		<-l.done
	}
}

// run is the loader's goroutine.
func (l *preload) run(ctx context.Context) error {
	t := l.table
	primary, unique := constraints(l.outline)
	definitions := t.definitionsOf(l.outline)
	for _, index := range primary {
		// That saves the key a scan for NULL.
		if !isAlwaysFilled(l.outline, index) {
			definitions[index] += " NOT NULL"
		}
	}
	if err := t.writer.Exec(ctx, t.writer.CreateTableSQL(t.from, definitions)); err != nil {
		return err
	}
	if err := l.loadRows(ctx); err != nil {
		return err
	}
	if unique != nil {
		l.createIndexes = []string{t.uniqueIndexSQL(l.outline, unique)}
	}
	if primary == nil {
		return nil
	}
	return t.writer.WriteAbilities().PrimaryKeyAdder.AddPrimaryKey(ctx, t.from, l.outline.EngineColumns(primary))
}

// loadRows loads the batches as they come, and then any rows that only the finished plan has.
func (l *preload) loadRows(ctx context.Context) error {
	ins, err := (&tableWrite{lockedTable: l.table}).newInserter(ctx, l.outline)
	if err != nil {
		return err
	}
	for {
		var first []byte
		var isOpen bool
		select {
		case first, isOpen = <-l.batches:
		case <-ctx.Done():
			return ctx.Err()
		}
		if !isOpen {
			break
		}
		ins.each = func(ctx context.Context, _ plan.Span, visit func(int64, plan.Action) error) error {
			return l.eachFrom(ctx, first, visit)
		}
		if err := ins.load(ctx, plan.Span{Op: plan.Insert}); err != nil {
			return err
		}
	}
	actions := l.finished.Actions
	rest := plan.Span{Op: plan.Insert, From: l.loaded, To: actions.Counts[plan.Insert]}
	if actions.Changes() != rest.To {
		return engine.Rejection("only inserts can be loaded ahead", false, nil)
	}
	if rest.From == rest.To {
		return nil
	}
	ins.each = actions.Each
	return ins.load(ctx, rest)
}

// eachFrom visits the inserts of a batch, and of those that follow within longestLoad.
func (l *preload) eachFrom(ctx context.Context, batch []byte, visit func(int64, plan.Action) error) error {
	visitInsert := func(a plan.Action) error {
		if a.Op != plan.Insert {
			return nil
		}
		l.loaded++
		return visit(l.loaded-1, a)
	}
	end := time.After(longestLoad)
	for isOpen := true; isOpen; {
		if err := plan.EachAction(batch, visitInsert); err != nil {
			return err
		}
		select {
		case batch, isOpen = <-l.batches:
		case <-end:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
