package database

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// knot is steps on tied tables, each of which is rejected until another has run.
type resolver struct {
	*transaction
	waiting  []task
	used     map[attempted]bool
	deferred bool
	derived  []*plan.Actions
}

// attempted is a remedy, by its place in the list, that the rows of a run have had.
type attempted struct {
	remedy int
	of     *plan.Plan
}

// loosen makes one change that may let a step pass. Without any left, it names the row at fault.
func (r *resolver) applyRemedy(ctx context.Context) (*tableWrite, error) {
	if err := r.findSelfReferences(ctx); err != nil {
		return r.writes[0], err
	}
	const parkings = 3
	remedies := []func(context.Context, *task) (bool, error){r.freeUpdatedValues, r.freeDeletedValues, r.freeEachColumn, r.insertWithoutReferences, r.clearDeletedReferences}
	rounds := []bool{false}
	if len(r.keys) > 0 || slices.ContainsFunc(r.waiting, func(blocked task) bool { return blocked.Op == plan.Update }) {
		// A step shows only its first fault, so in the end values are parked though none was seen to repeat.
		rounds = append(rounds, true)
	}
	for _, blindly := range rounds {
		for number, remedy := range remedies {
			for i := range r.waiting {
				blocked := &r.waiting[i]
				tried := attempted{number, blocked.of}
				if r.used[tried] || (number < parkings && !r.hasDuplicate(blocked.write)) != blindly {
					continue
				}
				var err error
				if r.used[tried], err = remedy(ctx, blocked); err != nil || r.used[tried] {
					return blocked.write, err
				}
			}
		}
	}
	if deferrer := r.writer.WriteAbilities().ConstraintDeferrer; deferrer != nil && !r.deferred && len(r.keys) > 0 {
		r.deferred = true
		return nil, deferrer.DeferConstraints(ctx)
	}
	refersToItself := len(r.writes) == 1 && len(r.keys) > 0
	if refersToItself || slices.ContainsFunc(r.waiting, task.isDuplicateUpdate) {
		return r.runInParts(ctx)
	}
	first := r.waiting[0]
	return first.write, r.explainCycle(first.write, first.findRejectedRow(ctx))
}

// findOwnKeys gives a table that is written by itself the foreign keys by which it refers to itself.
func (r *resolver) findSelfReferences(ctx context.Context) error {
	alone := r.writes[0]
	if alone.stages != nil {
		return nil
	}
	// A remedy may need a stage of the same kind again.
	alone.stages = &r.stages
	keys, err := alone.referringKeys(ctx)
	r.keys = slices.DeleteFunc(keys, func(key engine.ForeignKey) bool { return key.Child != alone.Name })
	return err
}

func (r *resolver) hasDuplicate(w *tableWrite) bool {
	return slices.ContainsFunc(r.waiting, func(blocked task) bool { return blocked.write == w && isDuplicate(blocked.rejection) })
}

// parkUpdated lets unique values swap between rows.
func (*resolver) freeUpdatedValues(ctx context.Context, blocked *task) (bool, error) {
	if blocked.Op != plan.Update {
		return false, nil
	}
	return true, blocked.write.park(ctx, blocked.of)
}

// parkEach is for values that swap under a rule whose columns are unknown, as that of an index on an
// expression is. It parks one column after another, until the update passes.
func (r *resolver) freeEachColumn(ctx context.Context, blocked *task) (bool, error) {
	if blocked.Op != plan.Update || !r.hasDuplicate(blocked.write) {
		return false, nil
	}
	w := blocked.write
	for _, index := range blocked.of.Updated {
		if blocked.of.Columns[index].SourceIndex == mapping.None {
			continue
		}
		if err := w.freeColumns(ctx, blocked.of, []int{index}, 0); err != nil {
			return false, err
		}
		if err := w.attempt(ctx, blocked.step, blocked.Span); !isRejection(err) {
			blocked.run = func(context.Context, plan.Span) error { return nil }
			return true, err
		}
	}
	return true, nil
}

// parkDeleted frees the unique values of rows that can go only once their children
// have moved to the rows that take those values.
func (r *resolver) freeDeletedValues(ctx context.Context, blocked *task) (bool, error) {
	w := blocked.write
	if blocked.Op != plan.Remove || len(r.keys) == 0 {
		return false, nil
	}
	update, err := r.derive(ctx, blocked, plan.Update, func(column *mapping.Column) bool {
		return !slices.ContainsFunc(r.keys, func(key engine.ForeignKey) bool { return key.Parent == w.Name && includes(key.Referenced, column) })
	})
	if err != nil {
		return false, err
	}
	return true, w.freeUniqueValues(ctx, update, blocked.of.Actions.Counts[plan.Update])
}

// insertUnlinked inserts rows with NULL for their references, and leaves an update that sets those.
func (r *resolver) insertWithoutReferences(ctx context.Context, blocked *task) (bool, error) {
	if blocked.Op != plan.Insert || isDuplicate(blocked.rejection) {
		return false, nil
	}
	refers := r.refersToWaiting(blocked.write, false)
	unlinked, err := r.derive(ctx, blocked, plan.Insert, refers)
	if err != nil {
		return false, err
	}
	if passed, err := blocked.write.try(ctx, unlinked); !passed {
		return false, err
	}
	links, err := r.derive(ctx, blocked, plan.Update, refers)
	if err != nil {
		return false, err
	}
	steps, err := blocked.write.steps(ctx, links)
	if err == nil {
		blocked.step = steps[0]
		blocked.of = links
	}
	return true, err
}

// unlinkDeleted sets the references of rows that are to go to NULL, which is all that their actions hold.
func (r *resolver) clearDeletedReferences(ctx context.Context, blocked *task) (bool, error) {
	if blocked.Op != plan.Remove {
		return false, nil
	}
	update, err := r.derive(ctx, blocked, plan.Update, r.refersToWaiting(blocked.write, true))
	if err != nil {
		return false, err
	}
	return blocked.write.try(ctx, update)
}

// refersToWaiting picks the columns that may be NULL and refer to a table with a delete waiting, or with another step.
func (r *resolver) refersToWaiting(w *tableWrite, deletes bool) func(*mapping.Column) bool {
	return func(column *mapping.Column) bool {
		return !column.NotNull && slices.ContainsFunc(r.keys, func(key engine.ForeignKey) bool {
			return key.Child == w.Name && includes(key.Columns, column) && slices.ContainsFunc(r.waiting, func(other task) bool {
				return other.write.Name == key.Parent && (other.Op == plan.Remove) == deletes
			})
		})
	}
}

func includes(list []string, column *mapping.Column) bool {
	return source.FindName(column.Name, list) != mapping.None
}

// derive returns a run with a step's rows under another operation: an update writes
// only the picked columns, and an insert has NULL in them. Keys are never picked.
func (r *resolver) derive(ctx context.Context, from *task, op plan.Operation, picks func(*mapping.Column) bool) (*plan.Plan, error) {
	m := from.of.Mapping
	derived := &plan.Plan{Mapping: m, Actions: plan.NewActions(m.Run.Limits.TempDir)}
	r.derived = append(r.derived, derived.Actions)
	isPicked := make([]bool, len(m.Columns))
	for i := range m.Columns {
		isPicked[i] = !m.Columns[i].IsKey && m.Settings.SCD != 2 && picks(&m.Columns[i])
		if isPicked[i] {
			derived.Updated = append(derived.Updated, i)
		}
	}
	if len(derived.Updated) == 0 {
		return derived, nil
	}
	row := record.New(&m.Info.Layout)
	var line, encoded []byte
	return derived, from.of.Actions.Each(ctx, from.Span, func(_ int64, a plan.Action) error {
		row.Load(a.Row)
		line = line[:0]
		for index := range m.Columns {
			line = append(line, ',')
			if op != plan.Insert || !isPicked[index] {
				line = append(line, row.Fields(index, index+1)...)
			}
		}
		encoded = plan.AppendAction(encoded[:0], op, a.Detail, line[1:])
		return derived.Actions.Add(encoded, true)
	})
}

// try carries out a run of one operation, and reports whether it had rows and the target took them.
func (w *tableWrite) try(ctx context.Context, p *plan.Plan) (bool, error) {
	steps, err := w.steps(ctx, p)
	if err != nil || len(steps) == 0 {
		return false, err
	}
	if err = w.attempt(ctx, steps[0], steps[0].Span); isRejection(err) {
		return false, nil
	}
	return err == nil, err
}

func (r *resolver) close() {
	for _, made := range r.derived {
		made.Close()
	}
}
