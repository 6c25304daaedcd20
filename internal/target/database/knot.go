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
type knot struct {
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
func (k *knot) loosen(ctx context.Context) (*tableWrite, error) {
	if err := k.findOwnKeys(ctx); err != nil {
		return k.writes[0], err
	}
	const parkings = 3
	remedies := []func(context.Context, *task) (bool, error){k.parkUpdated, k.parkDeleted, k.parkEach, k.insertUnlinked, k.unlinkDeleted}
	rounds := []bool{false}
	if len(k.keys) > 0 || slices.ContainsFunc(k.waiting, func(stuck task) bool { return stuck.Op == plan.Update }) {
		// A step shows only its first fault, so in the end values are parked though none was seen to repeat.
		rounds = append(rounds, true)
	}
	for _, blindly := range rounds {
		for number, remedy := range remedies {
			for i := range k.waiting {
				stuck := &k.waiting[i]
				tried := attempted{number, stuck.of}
				if k.used[tried] || (number < parkings && !k.repeatsIn(stuck.write)) != blindly {
					continue
				}
				var err error
				if k.used[tried], err = remedy(ctx, stuck); err != nil || k.used[tried] {
					return stuck.write, err
				}
			}
		}
	}
	if deferrer := k.writer.WriteAbilities().ConstraintDeferrer; deferrer != nil && !k.deferred && len(k.keys) > 0 {
		k.deferred = true
		return nil, deferrer.DeferConstraints(ctx)
	}
	refersToItself := len(k.writes) == 1 && len(k.keys) > 0
	if refersToItself || slices.ContainsFunc(k.waiting, task.isRepeatingUpdate) {
		return k.runPiecemeal(ctx)
	}
	first := k.waiting[0]
	return first.write, k.explainCycle(first.write, first.blame(ctx))
}

// findOwnKeys gives a table that is written by itself the foreign keys by which it refers to itself.
func (k *knot) findOwnKeys(ctx context.Context) error {
	alone := k.writes[0]
	if alone.stages != nil {
		return nil
	}
	// A remedy may need a stage of the same kind again.
	alone.stages = &k.stages
	keys, err := alone.referringKeys(ctx)
	k.keys = slices.DeleteFunc(keys, func(key engine.ForeignKey) bool { return key.Child != alone.Name })
	return err
}

func (k *knot) repeatsIn(m *tableWrite) bool {
	return slices.ContainsFunc(k.waiting, func(stuck task) bool { return stuck.write == m && isRepeat(stuck.rejection) })
}

// parkUpdated lets unique values swap between rows.
func (*knot) parkUpdated(ctx context.Context, stuck *task) (bool, error) {
	if stuck.Op != plan.Update {
		return false, nil
	}
	return true, stuck.write.park(ctx, stuck.of)
}

// parkEach is for values that swap under a rule whose columns are unknown, as that of an index on an
// expression is. It parks one column after another, until the update passes.
func (k *knot) parkEach(ctx context.Context, stuck *task) (bool, error) {
	if stuck.Op != plan.Update || !k.repeatsIn(stuck.write) {
		return false, nil
	}
	m := stuck.write
	for _, place := range stuck.of.Updated {
		if stuck.of.Columns[place].SourceIndex == mapping.None {
			continue
		}
		if err := m.parkColumns(ctx, stuck.of, []int{place}, 0); err != nil {
			return false, err
		}
		if err := m.attempt(ctx, stuck.step, stuck.Span); !isRejection(err) {
			stuck.run = func(context.Context, plan.Span) error { return nil }
			return true, err
		}
	}
	return true, nil
}

// parkDeleted frees the unique values of rows that can go only once their children
// have moved to the rows that take those values.
func (k *knot) parkDeleted(ctx context.Context, stuck *task) (bool, error) {
	m := stuck.write
	if stuck.Op != plan.Remove || len(k.keys) == 0 {
		return false, nil
	}
	doomed, err := k.derive(ctx, stuck, plan.Update, func(own *mapping.Column) bool {
		return !slices.ContainsFunc(k.keys, func(key engine.ForeignKey) bool { return key.Parent == m.Name && names(key.Referenced, own) })
	})
	if err != nil {
		return false, err
	}
	return true, m.parkFrom(ctx, doomed, stuck.of.Actions.Counts[plan.Update])
}

// insertUnlinked inserts rows with NULL for their references, and leaves an update that sets those.
func (k *knot) insertUnlinked(ctx context.Context, stuck *task) (bool, error) {
	if stuck.Op != plan.Insert || isRepeat(stuck.rejection) {
		return false, nil
	}
	refers := k.refersToWaiting(stuck.write, false)
	unlinked, err := k.derive(ctx, stuck, plan.Insert, refers)
	if err != nil {
		return false, err
	}
	if passed, err := stuck.write.try(ctx, unlinked); !passed {
		return false, err
	}
	links, err := k.derive(ctx, stuck, plan.Update, refers)
	if err != nil {
		return false, err
	}
	steps, err := stuck.write.steps(ctx, links)
	if err == nil {
		stuck.step = steps[0]
		stuck.of = links
	}
	return true, err
}

// unlinkDeleted sets the references of rows that are to go to NULL, which is all that their actions hold.
func (k *knot) unlinkDeleted(ctx context.Context, stuck *task) (bool, error) {
	if stuck.Op != plan.Remove {
		return false, nil
	}
	doomed, err := k.derive(ctx, stuck, plan.Update, k.refersToWaiting(stuck.write, true))
	if err != nil {
		return false, err
	}
	return stuck.write.try(ctx, doomed)
}

// refersToWaiting picks the columns that may be NULL and refer to a table with a delete waiting, or with another step.
func (k *knot) refersToWaiting(m *tableWrite, deletes bool) func(*mapping.Column) bool {
	return func(own *mapping.Column) bool {
		return !own.NotNull && slices.ContainsFunc(k.keys, func(key engine.ForeignKey) bool {
			return key.Child == m.Name && names(key.Columns, own) && slices.ContainsFunc(k.waiting, func(other task) bool {
				return other.write.Name == key.Parent && (other.Op == plan.Remove) == deletes
			})
		})
	}
}

func names(list []string, own *mapping.Column) bool {
	return source.FindName(own.Name, list) != mapping.None
}

// derive returns a run with a step's rows under another operation: an update writes
// only the picked columns, and an insert has NULL in them. Keys are never picked.
func (k *knot) derive(ctx context.Context, from *task, op plan.Operation, picks func(*mapping.Column) bool) (*plan.Plan, error) {
	l := from.of.Mapping
	derived := &plan.Plan{Mapping: l, Actions: plan.NewActions(l.Run.Limits.TempDir)}
	k.derived = append(k.derived, derived.Actions)
	isPicked := make([]bool, len(l.Columns))
	for i := range l.Columns {
		isPicked[i] = !l.Columns[i].IsKey && l.Settings.SCD != 2 && picks(&l.Columns[i])
		if isPicked[i] {
			derived.Updated = append(derived.Updated, i)
		}
	}
	if len(derived.Updated) == 0 {
		return derived, nil
	}
	row := record.New(&l.Info.Layout)
	var line, encoded []byte
	return derived, from.of.Actions.Each(ctx, from.Span, func(_ int64, a plan.Action) error {
		row.Load(a.Row)
		line = line[:0]
		for place := range l.Columns {
			line = append(line, ',')
			if op != plan.Insert || !isPicked[place] {
				line = append(line, row.Fields(place, place+1)...)
			}
		}
		encoded = plan.AppendAction(encoded[:0], op, a.Detail, line[1:])
		return derived.Actions.Add(encoded, true)
	})
}

// try carries out a run of one operation, and reports whether it had rows and the target took them.
func (d *tableWrite) try(ctx context.Context, r *plan.Plan) (bool, error) {
	steps, err := d.steps(ctx, r)
	if err != nil || len(steps) == 0 {
		return false, err
	}
	if err = d.attempt(ctx, steps[0], steps[0].Span); isRejection(err) {
		return false, nil
	}
	return err == nil, err
}

func (k *knot) close() {
	for _, made := range k.derived {
		made.Close()
	}
}
