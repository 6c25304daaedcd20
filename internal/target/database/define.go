package database

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/state"
)

// prepare runs the DDL that must precede the rows. In some engines that commits.
func (w *tableWrite) prepare(ctx context.Context) (err error) {
	if w.preloaded != nil {
		w.afterRows = w.preloaded.createIndexes
		return nil
	}
	if w.plan.LacksColumns() {
		if w.afterRows, err = w.define(ctx, w.plan); err != nil {
			return err
		}
	}
	if w.plan.Actions.Count(plan.Update, plan.Revise) == 0 {
		return nil
	}
	restoring, err := w.overrideIdentities(ctx, w.plan)
	w.afterRows = append(w.afterRows, restoring...)
	return err
}

// overrideIdentities lets the updates set the identity columns that they change. It returns the statements that undo this.
func (t *lockedTable) overrideIdentities(ctx context.Context, p *plan.Plan) (restoring []string, err error) {
	overrider := t.writer.WriteAbilities().IdentityOverrider
	for i := range p.Columns {
		column := &p.Columns[i]
		if !column.IdentityAlways || !slices.Contains(p.Updated, i) && !slices.Contains(p.Revised, i) || overrider == nil {
			continue
		}
		restore, err := overrider.OverrideIdentity(ctx, t.from, &column.Column)
		if err != nil {
			return nil, fmt.Errorf("column %q is GENERATED ALWAYS, which has to be lifted to update it: %w", column.Name, err)
		}
		restoring = append(restoring, restore)
	}
	return restoring, nil
}

// finish builds the indexes, verifies the rows and saves the state. Only the commit is left after it.
func (w *tableWrite) finish(ctx context.Context, savesState bool) (err error) {
	if err := engine.ExecAll(ctx, w.writer, w.afterRows...); err != nil {
		return err
	}
	if err := w.readBack(ctx, w.plan); err != nil || !savesState {
		return err
	}
	if err := w.saveObservations(ctx); err != nil {
		return err
	}
	next := w.plan.State
	if next.History.IsIndexed, err = w.indexCurrent(ctx, w.plan); err != nil {
		return err
	}
	next.History.LastSurrogate = max(next.History.LastSurrogate, w.givenSurrogate)
	if next.Capture.By == state.ByLog {
		if next.Capture.HasRows, err = w.hasRowsAfter(ctx, w.plan); err != nil {
			return err
		}
	}
	next.Last = w.plan.Counts()
	at := w.plan.Now.Format(time.RFC3339)
	if w.State == nil {
		return next.Save(ctx, w.writer, w.Name, at)
	}
	return next.Replace(ctx, w.writer, w.Name, at)
}

// stateWithoutRows is the state to store before DDL that commits by itself. If the run then fails, the new columns
// exist, and the next run must know what they are for. No row has been written at that point, so what earlier runs
// stored about their input and their deletes stays as it was.
func stateWithoutRows(p *plan.Plan) state.State {
	early := p.Target.Stored()
	remembered := early.Settings
	early.Settings = p.Settings
	early.Deletes = cmp.Or(remembered.Deletes, p.Settings.Deletes)
	early.MaxDeletes = remembered.MaxDeletes
	early.CreatedOn = p.State.CreatedOn
	early.Applied = ""
	early.Capture = early.Capture.Void()
	early.Last = state.Counts{}
	if p.Target.Exists {
		early.Hash.Version = 0
	}
	return early
}

// define creates the table or adds its missing columns. It returns the
// CREATE INDEX statements that are faster once the rows are in.
func (t *lockedTable) define(ctx context.Context, p *plan.Plan) (createIndexes []string, err error) {
	if t.dialect.Traits().DDLCommits {
		early := stateWithoutRows(p)
		if err := early.Save(ctx, t.writer, t.Name, p.Now.Format(time.RFC3339)); err != nil {
			return nil, err
		}
	}
	if t.New != nil {
		return p.Creation.AfterRows, engine.ExecAll(ctx, t.writer, p.Creation.SQL...)
	}
	if !t.Exists {
		return t.create(ctx, p)
	}
	for _, definition := range engine.Definitions(t.dialect, p.MissingColumns()) {
		if err := t.writer.Alter(ctx, t.from, t.Syntax.AddColumn(t.from, definition)); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (t *lockedTable) create(ctx context.Context, p *plan.Plan) (createIndexes []string, err error) {
	definitions := t.definitionsOf(p)
	primary, unique := constraints(p)
	if primary != nil {
		definitions = append(definitions, "PRIMARY KEY "+t.listSQL(p, primary))
	}
	switch {
	case unique == nil:
	case t.dialect.Traits().DDLCommits:
		// A CREATE INDEX after the rows would commit them without the state.
		definitions = append(definitions, "UNIQUE "+t.listSQL(p, unique))
	default:
		createIndexes = []string{t.uniqueIndexSQL(p, unique)}
	}
	return createIndexes, t.writer.Exec(ctx, t.writer.CreateTableSQL(t.from, definitions))
}

// definitionsOf returns one for each column of a new table.
func (t *lockedTable) definitionsOf(p *plan.Plan) []string {
	definitions := engine.Definitions(t.dialect, p.MissingColumns())
	for index := range definitions {
		if isAlwaysFilled(p, index) {
			definitions[index] += " NOT NULL"
		}
	}
	return definitions
}

func isAlwaysFilled(p *plan.Plan, index int) bool {
	return slices.Contains([]int{p.From, p.Current, p.Version, p.Surrogate}, index)
}

func (t *lockedTable) listSQL(p *plan.Plan, indexes []int) string {
	return "(" + strings.Join(engine.Quoted(t.dialect, p.EngineColumns(indexes)), ", ") + ")"
}

func (t *lockedTable) uniqueIndexSQL(p *plan.Plan, indexes []int) string {
	// The name must be new in the schema, also after a table of this name was renamed.
	name := sha256.Sum256([]byte(t.from + p.Now.String()))
	return fmt.Sprintf("CREATE UNIQUE INDEX rowdrift_key_%x ON %s %s", name[:6], t.from, t.listSQL(p, indexes))
}

// constraints returns a new table's primary key and unique index, either of which
// may be nil. Only a key that is primary in the source is sure never to be NULL.
func constraints(p *plan.Plan) (primary, unique []int) {
	if p.IsKeyless() {
		return nil, nil
	}
	unique = p.Key
	if p.Settings.SCD == 2 {
		unique = append(slices.Clone(p.Key), p.Version)
	}
	switch {
	case p.Surrogate != mapping.None:
		return []int{p.Surrogate}, unique
	case p.KeyIsPrimary && !hasNullKeys(p.Actions):
		return unique, nil
	}
	return nil, unique
}
